"""Submits jobs to Slurm as arrays, and follows them."""

import contextlib
import logging
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import platformdirs

from gbench.core.files import write_json
from gbench.core.locks import locked
from gbench.core.words import counted
from gbench.errors import InputError, require
from gbench.runner.launchers.settings import Launch
from gbench.runner.monitor import Monitor
from gbench.runner.states import job_states
from gbench.runner.worker_slot import caught_signals, forget_failure
from gbench.store.folder import SUBMISSION, JobFolder
from gbench.store.job_spec import JobSpec

_QUEUE_INTERVAL_S = 10
# These say how to reach Slurm. All other SLURM_ variables describe an allocation.
_KEPT = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")


def check_available() -> None:
    """Raises InputError unless this machine has Slurm's commands."""
    for program in ("sbatch", "srun"):
        require(shutil.which(program), f"launcher=slurm needs {program}. Run this on a login node.")


def run(root: Path, launch: Launch, monitor: Monitor) -> Literal["ended", "interrupted", "queued"]:
    """Submits the monitor's pending jobs that Slurm does not have yet, and follows them all.

    Returns "ended" once all have finished or failed, "queued" at once with launcher.wait=false, or
    "interrupted" after a signal. In the last two cases the jobs go on in Slurm.
    """
    pending, say = list(monitor.pending.values()), monitor.display.say
    # Signals wait, so that no job is submitted without its record.
    with locked(root / ".launches" / "submit.lock"), caught_signals() as caught:
        states = zip(pending, job_states(root, pending), strict=True)
        new = [s for s, state in states if not (state.slurm_id or state.found.is_complete)]
        if new:
            arrays = _submit(root.absolute(), new, launch, monitor.launch_id)
            say(f"Submitted {counted(len(new), 'job')} to Slurm as {' '.join(arrays)}.")
    if launch.settings.wait and not caught:
        with caught_signals() as caught:
            _follow(root, monitor, caught)
        if not monitor.pending:
            return "ended"
    ids = [state.slurm_id for state in job_states(root, pending) if state.slurm_id]
    say(f"Slurm has {counted(len(ids), 'job')} queued or running. You can log out.")
    if ids:
        say(f"  To cancel: scancel {' '.join(sorted({each.partition('_')[0] for each in ids}))}")
    return "interrupted" if caught else "queued"


def _submit(root: Path, specs: Sequence[JobSpec], launch: Launch, launch_id: str) -> list[str]:
    """Submits the jobs, records each one's Slurm id in its folder, and returns the arrays' ids."""
    from submitit.core.utils import FailedJobError

    from gbench.runner.launchers.slurm_task import SlurmTask

    task = SlurmTask()  # type: ignore[no-untyped-call]
    size, arrays = launch.settings.max_array, list[str]()
    for start in range(0, len(specs), size):
        part, folder = specs[start : start + size], _output_folder(root, launch_id, start // size)
        executor = _executor(launch, folder)
        for spec in part:
            forget_failure(JobFolder.of(root, spec), spec)
        try:
            with _outside_any_allocation(), executor.batch():
                jobs = [
                    executor.submit(task, str(root), launch_id, vars(s), launch.reserves_gpu)
                    for s in part
                ]
        except FailedJobError as error:
            raise InputError(_refusal(error, start, len(specs), arrays)) from error
        for spec, job in zip(part, jobs, strict=True):
            record, own = JobFolder.of(root, spec), {"id": job.job_id, "logs": str(folder)}
            write_json(record.path / SUBMISSION, record.note(SUBMISSION) | {spec.score_id: own})
        arrays.append(jobs[0].job_id.partition("_")[0])
    return arrays


def _refusal(error: Exception, submitted: int, total: int, arrays: list[str]) -> str:
    reason = " ".join(str(error).split())
    if not submitted:
        return f"Slurm refused the jobs: {reason}"
    return (
        f"Submitted {submitted} of {total} jobs to Slurm as {' '.join(arrays)}, and those go on. "
        f"The same command submits the other {total - submitted}, which Slurm refused: {reason}"
    )


def _output_folder(root: Path, launch_id: str, array: int) -> Path:
    """Returns an array's log folder, under <root>/.launches.

    If the root's path has a %, which Slurm takes for a pattern, it is in the user's cache instead.
    """
    base = root / ".launches" if "%" not in str(root) else platformdirs.user_cache_path("gbench")
    return base / launch_id / f"array-{array}"


def _executor(launch: Launch, folder: Path) -> Any:
    import submitit

    logging.getLogger("submitit").disabled = True
    given = {k: v for k, v in launch.hydra.items() if k not in ("_target_", "submitit_folder")}
    executor = submitit.AutoExecutor(
        folder, cluster="slurm", slurm_max_num_timeout=given.pop("max_num_timeout")
    )
    # submitit leaves out a None, but would ask Slurm for a 0.
    given |= {key: given[key] or None for key in ("gpus_per_node", "mem_gb")}
    # Some sites requeue only the jobs that ask for it.
    given["additional_parameters"] = {"requeue": True} | given["additional_parameters"]
    if cpus := given["cpus_per_task"]:  # from Slurm 22.05 to 23.02, srun does not inherit it
        given["srun_args"] = [f"--cpus-per-task={cpus}", *(given.get("srun_args") or ())]
    executor.update_parameters(**{f"slurm_{key}": value for key, value in given.items()})
    return executor


@contextlib.contextmanager
def _outside_any_allocation() -> Iterator[None]:
    """Hides the current allocation's variables, which a submitted job would inherit."""
    prefixes = ("SLURM_", "SLURMD_", "SRUN_", "SUBMITIT_") if "SLURM_JOB_ID" in os.environ else ()
    names = [name for name in os.environ if name.startswith(prefixes) and name not in _KEPT]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _follow(root: Path, monitor: Monitor, caught: list[int]) -> None:
    """Shows the jobs' progress until all have ended, or a signal has come into `caught`.

    A job that leaves Slurm's queue unfinished is shown as failed.
    """
    asked = time.monotonic()
    with monitor.display:
        while monitor.pending and not caught:
            time.sleep(max(1.0, monitor.interval_s))
            monitor.poll()
            if time.monotonic() - asked > _QUEUE_INTERVAL_S:
                asked, specs = time.monotonic(), list(monitor.pending.values())
                states = job_states(root, specs)
                monitor.poll()
                for spec, state in zip(specs, states, strict=True):
                    if spec.key in monitor.pending and state.name not in ("running", "queued"):
                        monitor.fail(spec, state.detail or "It left Slurm's queue unfinished.")
