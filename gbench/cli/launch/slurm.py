"""Submits a batch to Slurm as job arrays, and follows it."""

import logging
import shutil
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from gbench.cli.launch.batch import Batch
from gbench.cli.launch.plugin import launch_numbered
from gbench.cli.launch.settings import Launch
from gbench.cli.progress import Monitor
from gbench.errors import InputError, require
from gbench.files import write_json
from gbench.runner.order import Order
from gbench.runner.states import job_states
from gbench.runner.store import FAILURE, SUBMISSION, JobFolder

_QUEUE_INTERVAL_S = 10


def check_available() -> None:
    require(shutil.which("sbatch"), "launcher=slurm needs sbatch. Run this on a login node.")


def submit(batch: Batch, launch: Launch) -> list[str]:
    """Returns the arrays' Slurm ids. Each job's folder records its own."""
    logging.getLogger("submitit").disabled = True
    orders, size, arrays = batch.orders(), launch.config.max_array, []
    for start in range(0, len(orders), size):
        numbers = range(start, min(start + size, len(orders)))
        folder = batch.folder / f"array-{start // size}"
        ids = _submit_array(batch, launch, numbers, folder)
        for number, slurm_id in zip(numbers, ids, strict=True):
            job, score_id = JobFolder.of(batch.root, orders[number]), orders[number].score_id
            submission = {score_id: {"id": slurm_id, "logs": str(folder)}}
            write_json(job.path / SUBMISSION, job.note(SUBMISSION) | submission)
            if job.note(FAILURE).get("launch") not in (None, batch.id):
                (job.path / FAILURE).unlink(missing_ok=True)
        arrays.append(ids[0].partition("_")[0])
    return arrays


def _submit_array(batch: Batch, launch: Launch, numbers: range, folder: Path) -> list[str]:
    # Hydra's launcher returns only when its jobs end, and gives no ids. So it runs in a thread
    # that nobody waits for, and the ids are read off the files that submitit names after them.
    errors: list[Exception] = []
    gpus = launch.hydra.launcher.gpus_per_node or None

    def launch_array() -> None:
        try:
            launch_numbered(launch.hydra, batch.run_on_slurm, numbers, folder, gpus_per_node=gpus)
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=launch_array, daemon=True)
    thread.start()
    while True:
        thread.join(0.1)
        alive = thread.is_alive()
        ids = [path.name.removesuffix("_submitted.pkl") for path in folder.glob("*_submitted.pkl")]
        if len(ids) == len(numbers):
            return sorted(ids, key=lambda slurm_id: int(slurm_id.rpartition("_")[2]))
        if not alive:
            raise InputError(f"Slurm refused the jobs: {' '.join(str(errors[0]).split())}")


def follow(root: Path, monitor: Monitor) -> None:
    """Returns when Slurm has none of the jobs any more."""
    asked = time.monotonic()
    with monitor:
        while monitor.pending:
            time.sleep(max(1.0, monitor.interval_s))
            monitor.poll()
            if time.monotonic() - asked > _QUEUE_INTERVAL_S:
                asked, orders = time.monotonic(), list(monitor.pending)
                for order, state in zip(orders, job_states(root, orders), strict=True):
                    if state.name in ("failed", "interrupted", "new"):
                        monitor.fail(order, state.detail or "It left Slurm's queue unfinished.")


def arrays_in_queue(root: Path, orders: Sequence[Order]) -> tuple[int, list[str]]:
    """How many of the jobs Slurm still has, and the ids that cancel them."""
    ids = [state.slurm_id for state in job_states(root, orders) if state.slurm_id]
    return len(ids), sorted({slurm_id.partition("_")[0] for slurm_id in ids})
