"""What each job of a sweep is doing, as seen from any shell."""

import getpass
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gbench.runner.order import Order
from gbench.runner.store import FAILURE, PROGRESS, SUBMISSION, JobFolder
from gbench.tasks.contract import CHECKPOINT

StateName = Literal["done", "running", "queued", "failed", "interrupted", "new"]


@dataclass(frozen=True)
class JobState:
    name: StateName
    detail: str = ""
    slurm_id: str | None = None  # while Slurm has the job


def slurm_queue() -> dict[str, str] | None:
    """The state of each of the user's Slurm jobs, or None if Slurm cannot be asked."""
    if not shutil.which("squeue"):
        return None
    command = ["squeue", "--noheader", "--array", "--format=%i %T", f"--user={getpass.getuser()}"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        return None
    return {line.split()[0]: line.split()[-1] for line in answer.stdout.splitlines() if line}


def job_states(root: Path, orders: Sequence[Order]) -> list[JobState]:
    folders = [JobFolder.of(root, order) for order in orders]
    submissions = [
        folder.note(SUBMISSION).get(order.score_id)
        for folder, order in zip(folders, orders, strict=True)
    ]
    # The queue is read before the folders, so that a job that ends meanwhile is seen as done.
    queue = slurm_queue() if any(submissions) else {}
    return [_state(*parts, queue) for parts in zip(folders, orders, submissions, strict=True)]


def _state(
    folder: JobFolder, order: Order, submission: dict[str, str] | None, queue: dict[str, str] | None
) -> JobState:
    finished, damage = folder.inspect(order.score_id)
    if finished:
        return JobState("done")
    slurm_id = submission and submission["id"]
    in_queue = slurm_id if queue and slurm_id in queue else None
    if folder.is_running() or (queue and queue.get(slurm_id or "") == "RUNNING"):
        return JobState("running", progress_of(folder), in_queue)
    if in_queue:
        return JobState("queued", f"Slurm job {in_queue}", in_queue)
    failure = folder.note(FAILURE)
    if failure.get("score_id") == order.score_id:
        return JobState("failed", failure["message"])
    if damage:
        return JobState("failed", damage)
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
    try:
        return (folder.path / PROGRESS).read_text()
    except FileNotFoundError:
        return ""
