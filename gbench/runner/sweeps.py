"""Sees a sweep through: registers it, runs what is missing, and writes its tables and report."""

import contextlib
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gbench.core.files import Json
from gbench.core.locks import locked
from gbench.core.shell import command_for
from gbench.core.words import counted
from gbench.runner.estimate import forecast, job_seconds, work_of
from gbench.runner.launchers import local, slurm
from gbench.runner.launchers.settings import Launch
from gbench.runner.monitor import Display, Monitor
from gbench.runner.planning.plan import SweepPlan, launch_of
from gbench.store.folder import Inspection, JobFolder
from gbench.store.gather import gather, write_history, write_results
from gbench.store.job_spec import JobSpec
from gbench.store.sweep import RESULTS, Sweep, locate, name_locked, register

# "queued" means that the command has stopped waiting, and Slurm still has the jobs.
Ending = Literal["ended", "interrupted", "queued"]


@dataclass(frozen=True)
class Outputs:
    """What is done with a sweep's rows at its end, besides writing its tables.

    Attributes:
        report: Takes the sweep, its folder, its rows and its training history, writes the report,
            and returns its path.
        show: Prints a summary of the sweep's rows.
    """

    report: Callable[[Sweep, Path, list[Json], list[Json]], Path]
    show: Callable[[Sweep, list[Json]], None] = lambda sweep, rows: None


@dataclass(frozen=True)
class Outcome:
    """How a command's sweeps ended."""

    ending: Ending
    folders: list[Path]  # of each sweep
    lacking: list[int]  # how many jobs of each are not complete

    @property
    def status(self) -> int:
        """The exit status: 130 if interrupted, 1 if it ended with incomplete jobs, or else 0."""
        return {"ended": int(any(self.lacking)), "interrupted": 130, "queued": 0}[self.ending]


def run_sweeps(
    plans: Sequence[SweepPlan],
    display: Display,
    outputs: Outputs | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> Outcome:
    """Runs the jobs that the sweeps lack, as one pool, and returns how that ended.

    The plans must share one root and one launcher. Each sweep takes its named folder, where a
    differing earlier sweep is moved aside. Its results.csv and history.csv are then written, unless
    its jobs are left with Slurm. With `outputs` it also gets its summary and, if the plan asks for
    one and the run was not cut short, its report. A thread calls `meanwhile` while any jobs run.
    """
    root, launch = plans[0].root, launch_of(plans)
    if launch.is_slurm:
        slurm.check_available()
    for line in dict.fromkeys(line for plan in plans for line in _open(plan)):
        display.say(line)
    trained = [plan for plan in plans if not plan.sweep.computed]
    specs = {spec.key: spec for plan in trained for spec in plan.sweep.jobs}
    found = {key: JobFolder.of(root, spec).inspect(spec) for key, spec in specs.items()}
    name = plans[0].name if len(plans) == 1 else counted(len(trained), "sweep")
    for line in _state(name, found.values()) if found else ():
        display.say(line)

    ending: Ending = "ended"
    if pending := [spec for key, spec in specs.items() if not found[key].is_complete]:
        untrained = [spec for spec in pending if not found[spec.key].trained]
        for line in forecast(root, launch, untrained):
            display.say(line)
        pending = longest_first(root, untrained) + [x for x in pending if found[x.key].trained]
        locks = [plan.sweep.running_lock(root) for plan in trained]
        with ThreadPoolExecutor(1) as pool:
            pool.submit(meanwhile)
            ending = run_jobs(root, pending, len(specs), launch, display, locks)
        found |= {spec.key: JobFolder.of(root, spec).inspect(spec) for spec in pending}

    outcome = Outcome(ending, [], [])
    for plan in plans:
        own = [] if plan.sweep.computed else [found[spec.key] for spec in plan.sweep.jobs]
        if launch.is_slurm and ending != "ended":
            folder = locate(plan.sweep, root, plan.name)
            display.say(f"  To look:   {command_for('status', folder)}")
        else:
            folder = _close(plan, display, outputs, plan.report and ending == "ended", own)
        outcome.folders.append(folder)
        outcome.lacking.append(failed := sum(not each.is_complete for each in own))
        if failed and ending == "ended":
            display.say(
                f"{failed} of {len(own)} jobs failed, and the same command tries them again. "
                f"This says why: {command_for('status', folder)}"
            )
    if ending == "interrupted" and not launch.is_slurm:
        display.say("Interrupted. The same command goes on from here.")
    return outcome


def longest_first(root: Path, specs: Iterable[JobSpec]) -> list[JobSpec]:
    """Returns the jobs by falling estimated time, so that no long one runs alone at the end."""
    return sorted(specs, key=lambda spec: -job_seconds(work_of(root, spec), 1))


def run_jobs(
    root: Path,
    pending: Sequence[JobSpec],
    total: int,
    launch: Launch,
    display: Display,
    running_locks: Sequence[Path] = (),
) -> Ending:
    """Runs the `pending` jobs with the launcher, in the store `root`, and shows them on `display`.

    Returns "ended" once all have finished or failed, "interrupted" after a signal, or "queued" if
    it leaves them with Slurm without waiting. `total` counts the finished jobs too. A local run
    holds `running_locks`, by which `gbench status` sees it.
    """
    monitor = Monitor(root, pending, total, uuid.uuid4().hex[:12], display)
    if launch.is_slurm:
        return slurm.run(root, launch, monitor)
    with contextlib.ExitStack() as stack:
        for lock in running_locks:
            with contextlib.suppress(BlockingIOError):  # the same sweep runs in another shell too
                stack.enter_context(locked(lock, wait_s=0.1))
        return "ended" if local.run(root, launch, monitor) else "interrupted"


def _state(name: str, inspections: Collection[Inspection]) -> Iterator[str]:
    yield from (f"{x.damage} Its job makes it again." for x in inspections if x.damage)
    total, finished = len(inspections), sum(found.is_finished for found in inspections)
    yield f"{name}: {counted(total, 'job')}, {finished} finished, {total - finished} to run."
    yield from outdated_notice(inspections)


def outdated_notice(inspections: Iterable[Inspection]) -> list[str]:
    """Returns one line on the finished jobs that lack results which a release added or corrected.

    The line is in a list, which is empty if there are no such jobs.
    """
    outdated = [found.outdated for found in inspections if found.is_finished and found.outdated]
    names = ", ".join(dict.fromkeys(name for each in outdated for name in each))
    return [f"{len(outdated)} of them get {names} from their stored weights."] if outdated else []


def _open(plan: SweepPlan) -> Iterator[str]:
    """Registers the sweep in its folder, and yields what the user should know before it runs.

    An earlier sweep there with other rows moves to a numbered folder.
    """
    yield from (*plan.notices, *plan.notes)
    if moved := register(plan.sweep, plan.root, plan.name):
        yield f"The earlier table of {plan.root / plan.name} differs, and is kept in {moved}."


def _close(
    plan: SweepPlan,
    display: Display,
    outputs: Outputs | None,
    with_report: bool,
    inspections: list[Inspection],
) -> Path:
    """Writes a sweep's tables and outputs under its name's lock, and returns its folder."""
    jobs = plan.sweep.jobs
    with name_locked(plan.root, plan.name):
        folder = locate(plan.sweep, plan.root, plan.name)
        sweep = Sweep.read(folder)
        # Another command may have registered other jobs or evaluators here meanwhile.
        is_ours = [(x.key, x.wanted) for x in sweep.jobs] == [(x.key, x.wanted) for x in jobs]
        rows = gather(sweep, folder, inspections if is_ours else ())
        write_results(sweep, folder, rows)
        history = write_history(folder, rows)
        if outputs:
            outputs.show(sweep, rows)
        if folder.name != plan.name:
            display.say(f"\nAnother command took the name {plan.name}, so this is {folder.name}.")
        if outputs and with_report and rows:
            display.say(f"\nReport:  {outputs.report(sweep, folder, rows, history)}")
        if outputs:
            display.say(f"Results: {folder / RESULTS}")
    return folder
