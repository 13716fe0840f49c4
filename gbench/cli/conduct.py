"""Sees a sweep through: registers it, runs what is missing, and shows the result."""

import contextlib
import signal
from pathlib import Path

from filelock import FileLock, Timeout

from gbench.cli.arguments import command_line
from gbench.cli.expand import Request
from gbench.cli.launch import slurm
from gbench.cli.launch.batch import Batch, caught_signals
from gbench.cli.launch.local import run_here
from gbench.cli.output import say, show_means
from gbench.cli.progress import Monitor
from gbench.runner.gather import write_history, write_results
from gbench.runner.order import Order
from gbench.runner.states import job_states
from gbench.runner.store import JobFolder
from gbench.runner.sweep import RESULTS, locate, register, sweeps_locked


def conduct(request: Request, may_train: bool = True) -> int:
    sweep, root = request.sweep, request.root
    if request.launch.kind == "slurm":
        slurm.check_available()
    open_sweep(request)
    pending = []
    for order in sweep.orders:
        finished, damage = JobFolder.of(root, order).inspect(order.score_id)
        if damage:
            say(f"{damage} Its job runs again.")
        if not finished:
            pending.append(order)
    total = len(sweep.orders)
    say(f"{request.name}: {total} jobs, {total - len(pending)} finished, {len(pending)} to run.")

    if pending and request.launch.kind == "slurm":
        if (status := _run_on_slurm(request, pending, may_train)) is not None:
            return status
    elif pending and not _run_locally(request, pending, may_train):
        close_sweep(request, with_report=False)
        say("Interrupted. The same command goes on from here.")
        return 130

    close_sweep(request, request.report)
    failed = [o for o in pending if not JobFolder.of(root, o).inspect(o.score_id)[0]]
    if failed:
        say(f"{len(failed)} of {total} jobs failed. `{_status_command(request)}` says why; the "
            "same command tries them again.")  # fmt: skip
    return int(bool(failed))


def open_sweep(request: Request) -> None:
    if moved := register(request.sweep, request.root, request.name):
        say(f"{request.root / request.name} held other results. They are now in {moved}.")


def close_sweep(request: Request, with_report: bool) -> None:
    with sweeps_locked(request.root):
        folder = locate(request.sweep, request.root, request.name)
        rows = write_results(folder)
        write_history(folder, rows)
    show_means(request.sweep, rows)
    if with_report and rows:
        say(f"\nReport:  {_write_report(folder)}")
    say(f"Results: {folder / RESULTS}")


def _write_report(folder: Path) -> Path:
    from gbench.report import write_report

    return write_report([folder], folder)


def _run_locally(request: Request, pending: list[Order], may_train: bool) -> bool:
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(Timeout):  # the same sweep runs in another shell too
            stack.enter_context(FileLock(request.sweep.running_lock(request.root), timeout=0.1))
        batch = Batch.create(request.root, pending, may_train)
        monitor = Monitor(request.root, pending, len(request.sweep.orders), batch.id)
        return run_here(batch, request.launch, monitor)


def _run_on_slurm(request: Request, pending: list[Order], may_train: bool) -> int | None:
    """An exit status if the command ends while Slurm still has jobs."""
    root, launch_id = request.root, ""
    # Signals wait, so that no job is submitted without its record.
    with FileLock(root / ".launches" / "submit.lock"), caught_signals() as caught:
        states = job_states(root, pending)
        new = [
            o for o, s in zip(pending, states, strict=True) if not s.slurm_id and s.name != "done"
        ]
        if new:
            batch = Batch.create(root, new, may_train)
            launch_id, arrays = batch.id, slurm.submit(batch, request.launch)
            say(f"Submitted {len(new)} jobs to Slurm as {' '.join(arrays)}.")
    interrupted = bool(caught)
    if request.launch.config.wait and not interrupted:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            slurm.follow(root, Monitor(root, pending, len(request.sweep.orders), launch_id))
            return None
        except KeyboardInterrupt:
            interrupted = True
    count, arrays = slurm.arrays_in_queue(root, pending)
    say(f"{count} jobs are queued or running on Slurm, and go on if you log out.")
    say(f"  To look:   {_status_command(request)}")
    if arrays:
        say(f"  To cancel: scancel {' '.join(arrays)}")
    return 130 if interrupted else 0


def _status_command(request: Request) -> str:
    root = [] if request.root == Path("runs") else [f"root={request.root}"]
    return command_line("status", request.name, *root)
