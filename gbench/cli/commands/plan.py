"""Checks the settings as a run would, lists the jobs, and estimates their time. It trains nothing.

Example: gbench plan decoder=nnms sweep=T scale=paper"""

from gbench.core.words import counted
from gbench.runner.planning.plan import plan_sweep
from gbench.runner.sweeps import forecast_for, inspect_all, outdated_notice


def main(argv: list[str]) -> int:
    plan = plan_sweep(argv)
    inspections = inspect_all(plan)
    for spec, found in zip(plan.sweep.jobs, inspections, strict=True):
        print(f"{spec.job_id}  {'finished' if found.is_finished else 'new':<8}  {spec.label}")
    total, finished = len(inspections), sum(found.is_finished for found in inspections)
    print(f"{plan.name}: {counted(total, 'job')}, {finished} finished, {total - finished} new.")
    untrained = (
        x for x, found in zip(plan.sweep.jobs, inspections, strict=True) if not found.trained
    )
    for line in (
        *plan.notices,
        *plan.notes,
        *outdated_notice(inspections),
        *forecast_for(plan.root, plan.launch, untrained),
    ):
        print(line)
    return 0
