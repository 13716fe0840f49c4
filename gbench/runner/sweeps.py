"""Sees a sweep through: registers it, runs what is missing, and writes its tables and report."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from gbench.core.files import Json
from gbench.core.shell import command_for
from gbench.core.words import counted
from gbench.job.config import Work
from gbench.runner.estimate import forecast
from gbench.runner.launchers import slurm
from gbench.runner.monitor import Display
from gbench.runner.planning.plan import SweepPlan
from gbench.runner.run import run_jobs
from gbench.store.folder import Inspection, JobFolder
from gbench.store.gather import gather, write_history, write_results
from gbench.store.job_spec import JobSpec
from gbench.store.sweep import RESULTS, Sweep, locate, name_locked, register


@dataclass(frozen=True)
class Outputs:
    """What is made of a sweep's rows at its end, besides its tables."""

    report: Callable[[Sweep, Path, list[Json], list[Json]], Path]  # of rows and history
    show: Callable[[Sweep, list[Json]], None] = lambda sweep, rows: None


@dataclass(frozen=True)
class Outcome:
    """How a command ended."""

    status: int  # the exit status
    folder: Path


def inspect_all(plan: SweepPlan) -> list[Inspection]:
    """Inspects the folder of each job of the plan."""
    return [JobFolder.of(plan.root, spec).inspect(spec) for spec in plan.sweep.jobs]


def forecast_for(plan: SweepPlan, inspections: list[Inspection]) -> list[str]:
    """The time that the jobs which still need training will take."""
    pairs = zip(plan.sweep.jobs, inspections, strict=True)
    specs = list({spec.job_id: spec for spec, found in pairs if found.trained is None}.values())
    return list(forecast(specs, [work_of(plan.root, spec) for spec in specs], plan.launch))


def work_of(root: Path, spec: JobSpec) -> Work:
    """What is left of a job's training and scoring."""
    return spec.typed_config().work(JobFolder.of(root, spec).path)


def run_sweep(plan: SweepPlan, display: Display, outputs: Outputs) -> Outcome:
    """Runs the jobs that are not complete, and says how that went."""
    if plan.launch.is_slurm:
        slurm.check_available()
    open_sweep(plan, display)
    sweep, inspections = plan.sweep, inspect_all(plan)
    pending, total = _pending(plan, inspections, display), len(plan.sweep.jobs)
    if not pending:
        return Outcome(0, close_sweep(plan, display, outputs, plan.report, inspections))

    for line in forecast_for(plan, inspections):
        display.say(line)
    ending = run_jobs(
        plan.root, pending, total, plan.launch, display, [sweep.running_lock(plan.root)]
    )
    if plan.launch.is_slurm and ending != "ended":
        folder = locate(sweep, plan.root, plan.name)
        display.say(f"  To look:   {command_for('status', folder)}")
        return Outcome(130 if ending == "interrupted" else 0, folder)
    folder = close_sweep(plan, display, outputs, plan.report and ending == "ended")
    if ending == "interrupted":
        display.say("Interrupted. The same command goes on from here.")
        return Outcome(130, folder)
    if failed := incomplete(plan.root, pending):
        display.say(
            f"{len(failed)} of {total} jobs failed, and the same command tries them again. "
            f"This says why: {command_for('status', folder)}"
        )
    return Outcome(int(bool(failed)), folder)


def incomplete(root: Path, specs: Iterable[JobSpec]) -> list[JobSpec]:
    """Those of the jobs that still lack something."""
    return [spec for spec in specs if not JobFolder.of(root, spec).inspect(spec).is_complete]


def _pending(plan: SweepPlan, inspections: list[Inspection], display: Display) -> list[JobSpec]:
    for found in inspections:
        if found.damage:
            display.say(f"{found.damage} Its job makes it again.")
    total, finished = len(inspections), sum(found.is_finished for found in inspections)
    jobs = counted(total, "job")
    display.say(f"{plan.name}: {jobs}, {finished} finished, {total - finished} to run.")
    for line in outdated_notice(inspections):
        display.say(line)
    return [
        s for s, found in zip(plan.sweep.jobs, inspections, strict=True) if not found.is_complete
    ]


def outdated_notice(inspections: list[Inspection]) -> list[str]:
    """A line if finished jobs lack results that a newer release added or mended."""
    outdated = [found.outdated for found in inspections if found.is_finished and found.outdated]
    names = ", ".join(dict.fromkeys(name for each in outdated for name in each))
    return [f"{len(outdated)} of them get {names} from their stored weights."] if outdated else []


def open_sweep(plan: SweepPlan, display: Display) -> None:
    """Gives the sweep its folder."""
    for notice in (*plan.notices, *plan.notes):
        display.say(notice)
    if moved := register(plan.sweep, plan.root, plan.name):
        display.say(
            f"The earlier table of {plan.root / plan.name} differs, and is kept in {moved}."
        )


def close_sweep(
    plan: SweepPlan,
    display: Display,
    outputs: Outputs | None = None,
    with_report: bool = False,
    inspections: list[Inspection] | None = None,
) -> Path:
    """Writes the tables. The name stays locked until their place has been told."""
    with name_locked(plan.root, plan.name):
        folder = locate(plan.sweep, plan.root, plan.name)
        sweep = Sweep.read(folder)
        is_ours = [spec.wanted for spec in sweep.jobs] == [s.wanted for s in plan.sweep.jobs]
        is_ours = is_ours and [s.key for s in sweep.jobs] == [s.key for s in plan.sweep.jobs]
        rows = gather(sweep, folder, inspections if inspections and is_ours else ())
        write_results(sweep, folder, rows)
        history = write_history(folder, rows)
        if outputs:
            outputs.show(sweep, rows)
        if folder.name != plan.name:
            display.say(f"\nAnother command took the name {plan.name}, so this is {folder.name}.")
        if outputs and with_report and rows:
            display.say(f"\nReport:  {outputs.report(sweep, folder, rows, history)}")
        display.say(f"Results: {folder / RESULTS}")
    return folder
