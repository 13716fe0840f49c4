"""Checks the settings as a run would, lists the jobs, and estimates their time. It trains nothing.

Example: gbench plan decoder=nnms sweep=T scale=paper"""

from gbench.core.words import counted
from gbench.runner.estimate import forecast
from gbench.runner.planning.plan import plan_sweep
from gbench.runner.sweeps import outdated_notice
from gbench.store.folder import JobFolder


def main(argv: list[str]) -> int:
    plan = plan_sweep(argv)
    jobs = plan.sweep.jobs
    found = {spec.key: JobFolder.of(plan.root, spec).inspect(spec) for spec in jobs}
    for spec in jobs:
        state = "finished" if found[spec.key].is_finished else "new"
        print(f"{spec.job_id}  {state:<8}  {spec.label}")
    total, finished = len(jobs), sum(each.is_finished for each in found.values())
    print(f"{plan.name}: {counted(total, 'job')}, {finished} finished, {total - finished} new.")
    estimate = forecast(plan.root, plan.launch, (x for x in jobs if not found[x.key].trained))
    for line in (*plan.notices, *plan.notes, *outdated_notice(found.values()), *estimate):
        print(line)
    return 0
