"""What Slurm runs for each job."""

import os
import signal
import sys
from pathlib import Path

from submitit.helpers import Checkpointable

from gbench.core.files import Json
from gbench.core.limits import usable_cores
from gbench.runner.worker_slot import WorkerSlot, caught_signals
from gbench.store.job_spec import JobSpec


class SlurmTask(Checkpointable):
    """One job on Slurm. After a time-out submitit calls it again, and the job resumes."""

    def __call__(self, root: str, launch_id: str, spec: Json, needs_gpu: bool) -> None:
        """Runs the job whose `vars` are `spec` in a worker process, and returns even if it failed.

        If a signal stops it, it has submitit requeue a job that is out of time, or exits with 1.
        """
        threads = int(os.environ.get("SLURM_CPUS_PER_TASK") or usable_cores())
        with caught_signals() as caught:
            slot = WorkerSlot(Path(root), launch_id, threads, 0, needs_gpu, lambda: bool(caught))
            if slot.run([JobSpec.read(spec)]):
                return
        # The checkpoint is saved. submitit's handler requeues a job that is out of time;
        # Slurm itself requeues one that it pre-empted.
        if signal.SIGUSR2 in caught:
            signal.raise_signal(signal.SIGUSR2)
        sys.exit(1)
