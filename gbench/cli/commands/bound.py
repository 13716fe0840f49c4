"""Computes decoder bounds with no data or training, so any m costs nothing.

The rows go to runs/<name>/results.csv with the measured columns empty. The default name ends
in -bound.

Example: gbench bound decoder=nnms,nbp m=1e4,1e6,1e9"""

import dataclasses

from gbench.cli.conduct import close_sweep, open_sweep
from gbench.cli.expand import expand
from gbench.errors import InputError
from gbench.tasks.decoder import plan


def main(argv: list[str]) -> int:
    request = expand(argv, bounds_only=True)
    computed = []
    for order in request.sweep.orders:
        config = order.typed_config()
        if not isinstance(config, plan.Config):
            raise InputError("A network's bounds depend on its weights. Drop `bound` to train one.")
        version = {"gbench_version": request.sweep.software["gbench"]}
        computed.append(plan.bound_score(config, plan.job_code(config)).columns | version)
    request = dataclasses.replace(
        request, sweep=dataclasses.replace(request.sweep, computed=computed)
    )
    open_sweep(request)
    close_sweep(request, request.report)
    return 0
