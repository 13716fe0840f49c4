"""Checks the settings as a run would, and lists the jobs as new or finished. Writes nothing.

Example: gbench plan decoder=nnms sweep=T scale=paper"""

from gbench.cli.expand import expand
from gbench.runner.store import JobFolder


def main(argv: list[str]) -> int:
    request = expand(argv)
    orders, finished = request.sweep.orders, 0
    for order in orders:
        is_finished, _ = JobFolder.of(request.root, order).inspect(order.score_id)
        finished += is_finished
        print(f"{order.job_id}  {'finished' if is_finished else 'new':<8}  {order.label}")
    print(f"{request.name}: {len(orders)} jobs, {finished} finished, {len(orders) - finished} new.")
    return 0
