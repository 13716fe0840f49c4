"""Feeds jobs, one after another, to a worker process, and records those that fail.

Lanes side by side get the same list, and share it out by the jobs' locks. So do lanes of
different commands.
"""

import contextlib
import json
import logging
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gbench.files import Json, write_json
from gbench.runner.order import Order
from gbench.runner.store import FAILURE, JobFolder

log = logging.getLogger(__name__)

# glibc would hand each step's tensors back to the system, and then fault them in again.
HEAP_SETTINGS = {f"MALLOC_{name}_THRESHOLD_": str(2**30) for name in ("MMAP", "TRIM")}


@dataclass
class Lane:
    root: Path
    launch_id: str  # a job that failed under this id is not tried again
    threads: int
    slot: int = 0
    may_train: bool = True
    should_stop: Callable[[], bool] = lambda: False
    _worker: "subprocess.Popen[bytes] | None" = None

    def run(self, orders: Sequence[Order]) -> bool:
        """Returns False if it was stopped before the end."""
        try:
            while orders:
                busy = []
                for order in orders:
                    state = "stopped" if self.should_stop() else self._attempt(order)
                    if state == "stopped":
                        return False
                    if state == "busy":
                        busy.append(order)
                # Whoever has these may yet be killed, and then they fall to this lane.
                orders = busy
                time.sleep(0.05 * bool(busy))
            return True
        finally:
            self._close()

    def _attempt(self, order: Order) -> str:
        folder = JobFolder.of(self.root, order)
        if folder.inspect(order.score_id)[0]:
            return "done"
        if failure_in_launch(folder, order, self.launch_id):
            return "failed"
        if folder.is_running():
            return "busy"
        answer = self._ask(order)
        if answer["state"] == "failed":
            record = {"launch": self.launch_id, "score_id": order.score_id}
            try:
                write_json(folder.path / FAILURE, record | {"message": answer["message"]})
            except OSError:
                log.error("failed %s: %s", order.label, answer["message"])
        return str(answer["state"])

    def _ask(self, order: Order) -> Json:
        worker = self._worker = self._worker or self._start()
        assert worker.stdin is not None and worker.stdout is not None
        request = {"order": vars(order), "root": str(self.root), "may_train": self.may_train}
        request |= {"threads": self.threads, "slot": self.slot}
        with contextlib.suppress(BrokenPipeError):
            worker.stdin.write(json.dumps(request).encode() + b"\n")
        while not select.select([worker.stdout], [], [], 0.1)[0]:
            if self.should_stop():
                worker.stdin.close()
        if line := worker.stdout.readline():
            answer: Json = json.loads(line)
            if answer["state"] == "failed":
                self._close()  # a CUDA error, for one, spoils its process
            return answer
        status = worker.wait()
        self._close()
        if self.should_stop() or status in (-signal.SIGINT, -signal.SIGTERM, -signal.SIGUSR2):
            return {"state": "stopped"}
        return {"state": "failed", "message": _cause_of_death(status)}

    def _start(self) -> "subprocess.Popen[bytes]":
        limits = {f"{name}_NUM_THREADS": str(self.threads) for name in ("OMP", "MKL", "OPENBLAS")}
        return subprocess.Popen(
            # -P: a user's own random.py in the working directory must not shadow a library.
            [sys.executable, "-P", "-u", "-m", "gbench.runner.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=HEAP_SETTINGS | dict(os.environ) | limits,
            # Out of the terminal's reach: Ctrl-C goes to the lane, which asks it to stop.
            process_group=0,
        )

    def _close(self) -> None:
        if self._worker is not None:
            with self._worker:
                self._worker = None


def failure_in_launch(folder: JobFolder, order: Order, launch_id: str) -> str | None:
    failure = folder.note(FAILURE)
    is_ours = (failure.get("launch"), failure.get("score_id")) == (launch_id, order.score_id)
    return failure["message"] if is_ours else None


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGKILL:
        return (
            "The job was killed (SIGKILL), most likely for lack of memory. Make it smaller, or "
            "run fewer jobs at once."
        )
    cause = signal.Signals(-status).name if status < 0 else f"exit status {status}"
    return f"The job's process died ({cause})."
