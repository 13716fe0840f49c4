"""The processes that jobs run in, and the server that forks them.

A worker reads one JSON request a line from its socket, and writes one JSON answer. An answer's
"state" is "done", "busy" (another process has the job), "stopped", "failed" with a "message", or
"ended" with the process's exit "status". A worker stops, after a checkpoint, on a signal or when
its socket closes. So it never outlives the command, and if it is killed only its job is harmed.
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
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

from threadpoolctl import threadpool_limits

from gbench.core import progress
from gbench.core.files import Json
from gbench.core.locks import leased
from gbench.errors import StopRequested
from gbench.runner.failures import explain
from gbench.runner.provenance import software
from gbench.runner.worker_slot import forget_failure
from gbench.runner.workers import STOP_SIGNALS
from gbench.store.folder import LOCK, PROGRESS, JobFolder
from gbench.store.job_spec import JobSpec

log = logging.getLogger("gbench")

_GRACE_S = 120  # for a job that is asked to stop, after which it is taken to be stuck


def main() -> None:
    """Imports all that jobs need, and forks a worker for each socket that arrives on stdin."""
    _handle_stop_signals(lambda *_: None)  # Slurm sends them to every process of a job
    faulthandler.enable()
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk must not turn each log line into a traceback
    _import_jobs()
    line = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that none has to be waited for
    while received := socket.recv_fds(line, 1, 1)[1]:
        with socket.socket(fileno=received[0]) as own:
            if not os.fork():
                line.close()
                _watch_worker(own)
    os._exit(0)  # tearing torch down would only take time


def _import_jobs() -> None:
    """Imports what runs jobs, and keeps the garbage collector from its many lasting objects."""
    gc.disable()
    for module in ("runner.execute", "decoding.job", "networks.job"):
        importlib.import_module(f"gbench.{module}")
    # Numba would load its implementations in each worker, before the first kernel.
    importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()
    software()
    gc.freeze()
    gc.enable()


def _watch_worker(line: socket.socket) -> NoReturn:
    """Forks a worker and writes how it ended, since only a process's parent can learn that."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    line.set_inheritable(False)
    status = 1
    try:
        with contextlib.suppress(ConnectionError):
            if worker := os.fork():
                ending = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
                _answer(line, {"state": "ended", "status": ending})
            else:
                _work(line)
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)  # or it would wait for any thread that a job has left


def _work(line: socket.socket) -> None:
    stopping = threading.Event()

    def stop(*_: object) -> None:
        stopping.set()
        signal.alarm(_GRACE_S)

    _handle_stop_signals(stop)
    # A job's own pool of processes ends them by a signal.
    os.register_at_fork(after_in_child=lambda: _handle_stop_signals(signal.SIG_DFL))
    messages: queue.SimpleQueue[Json | None] = queue.SimpleQueue()

    def listen() -> None:
        with contextlib.suppress(ConnectionError, ValueError):  # the command was killed
            for text in line.makefile("rb"):
                messages.put(json.loads(text))
        stop()
        messages.put(None)

    threading.Thread(target=listen, daemon=True).start()
    if setting := messages.get():
        os.chdir(setting["directory"])
        os.environ.clear()
        os.environ.update(setting["variables"])
        threadpool_limits(setting["threads"])
        while request := messages.get():
            _answer(line, _serve(request, stopping.is_set))


def _handle_stop_signals(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, handler)


def _answer(line: socket.socket, answer: Json) -> None:
    line.sendall(json.dumps(answer).encode() + b"\n")


def _serve(request: Json, should_stop: Callable[[], bool]) -> Json:
    from gbench.job.config import Placement
    from gbench.runner.execute import execute

    spec = JobSpec.read(request["spec"])
    folder = JobFolder.of(Path(request["root"]), spec)
    try:
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(leased(folder.path / LOCK, wait_s=0.1))
            except BlockingIOError:
                return {"state": "busy"}
            if folder.inspect(spec).is_complete:
                return {"state": "done"}
            notices = stack.enter_context(_job_log(folder.path / "log"))
            show = stack.enter_context(_progress(folder))
            stack.enter_context(progress.watched(should_stop, show))
            forget_failure(folder, spec)
            progress.advance()
            execute(spec, Placement(folder.path, **request["placement"]), notices)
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
