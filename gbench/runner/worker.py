"""The process that jobs run in: one JSON request a line in, one JSON answer a line out.

It stops, after a checkpoint, on a signal or when its input closes. So it never outlives the
process that started it, and if it is killed only its current job is harmed.
"""

import contextlib
import faulthandler
import gc
import importlib
import json
import logging
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from gbench.core import progress
from gbench.core.files import Json
from gbench.core.locks import leased
from gbench.errors import StopRequested
from gbench.runner.failures import explain
from gbench.runner.worker_slot import STOP_SIGNALS, forget_failure
from gbench.store.folder import LOCK, PROGRESS, JobFolder
from gbench.store.job_spec import JobSpec

log = logging.getLogger("gbench")


def main() -> None:
    """Runs the job of each JSON line on stdin, and answers with a JSON line on stdout.

    An answer's "state" is "done", "busy" (another process has the job), "stopped" or "failed",
    which comes with a "message". The process exits once its input closes.
    """
    stopping = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stopping.set())
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    requests: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            requests.put(line)
        stopping.set()
        requests.put(None)

    threading.Thread(target=listen, daemon=True).start()
    faulthandler.enable()
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk must not turn each log line into a traceback
    _import_torch()  # only now, since it takes seconds in which signals must be heard
    with contextlib.suppress(BrokenPipeError):
        while line := requests.get():
            print(json.dumps(_serve(json.loads(line), stopping.is_set)), file=answers)
    os._exit(0)  # all is written; tearing torch down would only take time


def _import_torch() -> None:
    """Imports what runs jobs, and keeps the garbage collector from its many lasting objects."""
    gc.disable()
    importlib.import_module("gbench.runner.execute")
    gc.freeze()
    gc.enable()


def _serve(request: Json, should_stop: Callable[[], bool]) -> Json:
    from gbench.job.config import Placement
    from gbench.runner.execute import execute

    spec = JobSpec.read(request["spec"])
    folder = JobFolder.of(Path(request["root"]), spec)
    try:
        with leased(folder.path / LOCK, wait_s=0.1):
            if folder.inspect(spec).is_complete:
                return {"state": "done"}
            with (
                _job_log(folder.path / "log") as notices,
                _progress(folder) as show,
                progress.watched(should_stop, show),
            ):
                forget_failure(folder, spec)
                progress.advance()
                execute(spec, Placement(folder.path, **request["placement"]), notices)
    except BlockingIOError:
        return {"state": "busy"}
    except StopRequested:
        return {"state": "stopped"}
    except Exception as error:
        return {"state": "failed", "message": explain(error)}
    return {"state": "done"}


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextlib.contextmanager
def _job_log(path: Path) -> Iterator[list[str]]:
    """Appends all output to the log at `path`, and yields a list that collects gbench's warnings.

    That includes a library's output and a crash's. Stdout and stderr stay redirected afterwards.
    """
    with path.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    lines, notices = logging.StreamHandler(sys.stderr), _Notices()
    lines.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.handlers = [lines, notices]
    try:
        yield notices.messages
    except StopRequested:
        log.info("Stopped on request.")
        raise
    except Exception:
        log.exception("Failed.")
        raise


@contextlib.contextmanager
def _progress(folder: JobFolder) -> Iterator[Callable[[str, float], None]]:
    """Yields a function that writes a stage and its share done (0 to 1) to the job's progress file.

    It writes at most once a second, and the file is deleted at the end. Partly written files that
    an earlier run left in the folder are deleted first.
    """
    path, written = folder.path / PROGRESS, time.monotonic()

    def report(stage: str, done: float) -> None:
        nonlocal written
        if time.monotonic() - written > 1:
            written = time.monotonic()
            with contextlib.suppress(OSError):  # no reason to fail the job
                path.write_text(f"{stage} {done:.0%}")

    for leftover in list(folder.path.rglob(".*.partial")):
        leftover.unlink(missing_ok=True)
    path.touch()
    try:
        yield report
    finally:
        path.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
