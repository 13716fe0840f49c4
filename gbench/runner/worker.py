"""The process that jobs run in: one JSON request a line in, one JSON answer a line out.

It stops, after a checkpoint, on a signal or when its input closes. So it never outlives the
process that started it, and if it is killed only its current job is harmed.
"""

import contextlib
import errno
import faulthandler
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

from filelock import Timeout

from gbench.errors import InputError, StopRequested
from gbench.files import Json
from gbench.runner.execute import execute
from gbench.runner.order import Order
from gbench.runner.store import FAILURE, PROGRESS, JobFolder
from gbench.tasks.contract import Session

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2, signal.SIGHUP)

log = logging.getLogger("gbench")


def main() -> None:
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
    with contextlib.suppress(BrokenPipeError):
        while line := requests.get():
            print(json.dumps(_serve(json.loads(line), stopping.is_set)), file=answers)
    os._exit(0)  # all is written; tearing torch down would only take time


def _serve(request: Json, should_stop: Callable[[], bool]) -> Json:
    order = Order(**request["order"])
    folder = JobFolder.of(Path(request["root"]), order)
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        with folder.lock().acquire(timeout=0.1):
            if folder.inspect(order.score_id)[0]:
                return {"state": "done"}
            with _job_log(folder.path / "log") as notices, _progress(folder) as on_progress:
                threads, slot = request["threads"], request["slot"]
                session = Session(folder.path, threads, slot, should_stop, on_progress)
                session.stop_if_asked()
                execute(order, session, notices, request["may_train"])
    except Timeout:
        return {"state": "busy"}
    except StopRequested:
        return {"state": "stopped"}
    except Exception as error:
        return {"state": "failed", "message": explain(error)}
    return {"state": "done"}


def explain(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"No room to write {error.filename}: {error.strerror}. Free some space and run again."
        )
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Mend that, or set another root."
    text = " ".join(str(error).split())[:300]
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return f"Out of memory. Make the job smaller or give it more. ({text})"
    return f"{type(error).__name__}: {text}"


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextlib.contextmanager
def _job_log(path: Path) -> Iterator[list[str]]:
    """Sends all output to the job's log, a library's and a crash's too, and collects warnings."""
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
def _progress(folder: JobFolder) -> Iterator[Callable[[float], None]]:
    path, written = folder.path / PROGRESS, time.monotonic()

    def report(fraction: float) -> None:
        nonlocal written
        if time.monotonic() - written > 1:
            written = time.monotonic()
            with contextlib.suppress(OSError):  # not worth a job
                path.write_text(f"{fraction:.0%}")

    for leftover in [folder.path / FAILURE, *folder.path.rglob(".*.partial")]:
        leftover.unlink(missing_ok=True)
    path.touch()
    try:
        yield report
    finally:
        path.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
