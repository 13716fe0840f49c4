"""What each job of a sweep is doing, as seen from any shell."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from gbench.job.files import CHECKPOINT
from gbench.store.folder import PROGRESS, SUBMISSION, Inspection, JobFolder
from gbench.store.job_spec import JobSpec

StateName = Literal["done", "running", "queued", "failed", "interrupted", "new"]


@dataclass(frozen=True)
class JobState:
    """A job's state, with a detail to show beside it and what its folder holds."""

    name: StateName
    detail: str = ""
    slurm_id: str | None = None  # while Slurm has the job
    found: Inspection = field(default_factory=Inspection)


def slurm_queue() -> dict[str, str] | None:
    """Returns the state of each of the user's Slurm jobs by id, such as "RUNNING" or "PENDING".

    It is None if squeue is not installed, or fails.
    """
    if not shutil.which("squeue"):
        return None
    # Without --all it leaves out hidden partitions, and SQUEUE_ variables would filter the rest.
    command = [
        "squeue",
        "--all",
        "--noheader",
        "--array",
        "--format=%i %T",
        f"--user={os.getuid()}",
    ]
    environment = {name: x for name, x in os.environ.items() if not name.startswith("SQUEUE_")}
    answer = subprocess.run(command, capture_output=True, text=True, env=environment)
    if answer.returncode:
        return None
    return {line.split()[0]: line.split()[-1] for line in answer.stdout.splitlines() if line}


def job_states(root: Path, specs: Sequence[JobSpec]) -> list[JobState]:
    """Returns each job's state, in the order of `specs`, from its folder in the store `root`.

    Slurm's queue is also read if any of them was submitted there.
    """
    submissions = [JobFolder.of(root, x).note(SUBMISSION).get(x.score_id) for x in specs]
    # The queue is read before the folders, so that a job that ends meanwhile is seen as done.
    queue = slurm_queue() if any(submissions) else {}
    states = []
    for spec, submission in zip(specs, submissions, strict=True):
        folder = JobFolder.of(root, spec)
        found = folder.inspect(spec)
        states.append(replace(_state(folder, spec, found, submission, queue), found=found))
    return states


def _state(
    folder: JobFolder,
    spec: JobSpec,
    found: Inspection,
    submission: dict[str, str] | None,
    queue: dict[str, str] | None,
) -> JobState:
    slurm_id = submission and submission["id"]
    in_queue = slurm_id if queue and slurm_id in queue else None
    if found.is_complete or (found.is_finished and not in_queue and not folder.is_running()):
        return JobState("done")
    if folder.is_running() or (queue and queue.get(slurm_id or "") == "RUNNING"):
        return JobState("running", progress_of(folder), in_queue)
    if in_queue:
        return JobState("queued", f"Slurm job {in_queue}", in_queue)
    if own := folder.failures().get(spec.score_id):
        return JobState("failed", own["message"])
    if found.damage:
        return JobState("failed", found.damage)
    if submission and queue is None:
        return JobState("queued", f"Slurm job {slurm_id}; squeue does not answer here")
    if submission:
        return JobState(
            "failed",
            f"Slurm job {slurm_id} ended early: cancelled, or out of time or memory. "
            f"Its output is in {submission['logs']}.",
        )
    if (folder.path / CHECKPOINT).exists():
        return JobState("interrupted", "it resumes from its checkpoint")
    return JobState("interrupted" if (folder.path / "log").exists() else "new")


def progress_of(folder: JobFolder) -> str:
    """Returns a running job's stage and share done, such as "training 40%", or else ""."""
    try:
        return (folder.path / PROGRESS).read_text()
    except FileNotFoundError:
        return ""
