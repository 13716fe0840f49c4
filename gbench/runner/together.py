"""Runs several sweeps as one pool of jobs, so that no core waits for the end of a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gbench.core.shell import command_for
from gbench.core.words import counted
from gbench.runner.estimate import forecast, job_seconds
from gbench.runner.launchers import slurm
from gbench.runner.monitor import Display
from gbench.runner.planning.plan import SweepPlan
from gbench.runner.run import Ending, run_jobs
from gbench.runner.sweeps import close_sweep, incomplete, open_sweep, work_of


@dataclass(frozen=True)
class Outcomes:
    """How the sweeps ended."""

    ending: Ending
    folders: list[Path]  # of the sweeps that have rows
    has_failures: bool


def run_together(plans: Sequence[SweepPlan], display: Display) -> Outcomes:
    """The plans have one root and one launcher. A job that two of them share runs once."""
    root, launch = plans[0].root, max((plan.launch for plan in plans), key=lambda x: x.largest_job)
    launch = replace(launch, devices={k: x for p in plans for k, x in p.launch.devices.items()})
    if launch.is_slurm:
        slurm.check_available()
    lines: list[str] = []
    for plan in plans:
        open_sweep(plan, Display(lines.append))
    for line in dict.fromkeys(lines):
        display.say(line)

    trained = [plan for plan in plans if not plan.sweep.computed]
    specs = {spec.key: spec for plan in trained for spec in plan.sweep.jobs}
    pending = incomplete(root, specs.values())
    counts = f"{counted(len(specs), 'job')}, {len(specs) - len(pending)} finished"
    display.say(f"{counted(len(trained), 'sweep')}: {counts}, {len(pending)} to run.")
    ending: Ending = "ended"
    if pending:
        works = {spec.key: work_of(root, spec) for spec in pending}
        # The longest go first, or the last of them would run alone.
        pending.sort(key=lambda spec: -job_seconds(works[spec.key], 1))
        for line in forecast(pending, [works[spec.key] for spec in pending], launch):
            display.say(line)
        locks = [plan.sweep.running_lock(root) for plan in trained]
        ending = run_jobs(root, pending, len(specs), launch, display, locks)

    folders, has_failures = [], False
    left = {spec.key for spec in incomplete(root, pending)}
    for plan in plans:
        folder = close_sweep(plan, Display(lambda _: None))
        lacking = 0 if plan.sweep.computed else sum(spec.key in left for spec in plan.sweep.jobs)
        folders += [folder] if lacking < len(plan.sweep.jobs) else []
        if lacking and ending == "ended":
            has_failures, status = True, command_for("status", folder)
            display.say(f"{counted(lacking, 'job')} of {plan.name} failed. This says why: {status}")
    return Outcomes(ending, folders, has_failures)
