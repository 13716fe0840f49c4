"""Feeds jobs, one after another, to one worker process, and records those that fail.

Slots side by side get the same list, and share it out by the jobs' locks. So do slots of
different commands.
"""

import contextlib
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gbench.core.files import Json, write_json
from gbench.runner.failures import cause_of_death
from gbench.runner.workers import STOP_SIGNALS, Worker
from gbench.store.folder import FAILURE, JobFolder
from gbench.store.job_spec import JobSpec

log = logging.getLogger(__name__)


@contextlib.contextmanager
def caught_signals() -> Iterator[list[int]]:
    """Yields a list that collects the stop signals which arrive, in place of acting on them."""
    caught: list[int] = []
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):  # under nohup, say
                previous[number] = signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@dataclass
class WorkerSlot:
    """Runs jobs one at a time in a worker process, which it starts again after a crash."""

    root: Path
    launch_id: str  # a job that failed under this id is not tried again
    threads: int
    gpu: int | None = 0
    needs_gpu: bool = False
    should_stop: Callable[[], bool] = lambda: False
    _worker: Worker | None = None

    def run(self, specs: Sequence[JobSpec]) -> bool:
        """Runs each incomplete job, and returns False only if it was stopped before the end.

        A failure is recorded in the job's folder, and the others still run. It waits for jobs that
        another process is running, and takes them over if that process dies.
        """
        try:
            while specs:
                busy = []
                for spec in specs:
                    state = "stopped" if self.should_stop() else self._attempt(spec)
                    if state == "stopped":
                        return False
                    if state == "busy":
                        busy.append(spec)
                # Whoever has these may yet be killed, and then they fall to this slot.
                specs = busy
                if busy:
                    time.sleep(0.05)
            return True
        finally:
            self._close()

    def _attempt(self, spec: JobSpec) -> str:
        folder = JobFolder.of(self.root, spec)
        if folder.is_running():
            return "busy"
        if folder.inspect(spec).is_complete:
            return "done"
        if failure_in_launch(folder, spec, self.launch_id):
            return "failed"
        answer = self._ask(spec)
        if answer["state"] == "failed":
            failure = {"launch": self.launch_id, "message": answer["message"]}
            try:
                write_json(folder.path / FAILURE, folder.failures() | {spec.score_id: failure})
            except OSError:
                log.error("failed %s: %s", spec.label, answer["message"])
        return str(answer["state"])

    def _ask(self, spec: JobSpec) -> Json:
        self._worker = self._worker or Worker(self.threads)
        placement = {"threads": self.threads, "gpu": self.gpu, "needs_gpu": self.needs_gpu}
        request = {"spec": vars(spec), "root": str(self.root), "placement": placement}
        answer = self._worker.ask(request, self.should_stop)
        if answer["state"] == "ended" or "CUDA" in answer.get("message", ""):
            self._close()  # an error of CUDA's spoils its process
        if answer["state"] != "ended":
            return answer
        if self.should_stop() or -answer["status"] in STOP_SIGNALS:
            return {"state": "stopped"}
        return {"state": "failed", "message": cause_of_death(answer["status"])}

    def _close(self) -> None:
        if self._worker is not None:
            self._worker.close()
            self._worker = None


def failure_in_launch(folder: JobFolder, spec: JobSpec, launch_id: str) -> str | None:
    """Returns why the job failed in this launch, or None if it did not."""
    failure = folder.failures().get(spec.score_id, {})
    return failure["message"] if failure.get("launch") == launch_id else None


def forget_failure(folder: JobFolder, spec: JobSpec) -> None:
    """Deletes a job's recorded failure. Other rows that share its folder keep theirs."""
    if others := {key: x for key, x in folder.failures().items() if key != spec.score_id}:
        write_json(folder.path / FAILURE, others)
    else:
        (folder.path / FAILURE).unlink(missing_ok=True)
