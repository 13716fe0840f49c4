"""Starts worker processes, as copies of a server that has imported torch once for all of them.

This module imports nothing slow, so a command can start the server first, and plan meanwhile.
"""

import atexit
import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2, signal.SIGHUP)
# glibc would hand each step's tensors back to the system, and then fault them in again. Up to
# 2.34 it ignores an mmap threshold above 32 MiB, so mmap is turned off instead.
HEAP_SETTINGS = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**30)}

_lock = threading.Lock()
_servers: list["_Server"] = []  # only the last one is in use


def variables() -> dict[str, str]:
    """Returns the environment variables that a library may read when it is imported: all."""
    return dict(os.environ)


def _thread_variables(threads: int) -> dict[str, str]:
    return {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "MKL", "OPENBLAS")}


class _Server:
    def __init__(self) -> None:
        self.variables = variables()
        self.line, its_end = socket.socketpair()
        with its_end:
            self.process = subprocess.Popen(
                # -P: a user's own random.py in the working directory must not shadow a library.
                [sys.executable, "-P", "-u", "-m", "gbench.runner.worker"],
                stdin=its_end.fileno(),
                # Threads do not survive a fork, so each worker starts its own.
                env=HEAP_SETTINGS | dict(os.environ) | _thread_variables(1),
                # Out of the terminal's reach: Ctrl-C goes to the slots, which ask workers to stop.
                process_group=0,
            )
        atexit.register(self.close)

    def close(self) -> None:
        self.line.close()
        self.process.kill()  # its workers go on until their own lines close
        self.process.wait()


def start_server() -> _Server:
    """Returns the server from which workers are forked, without waiting for it to be ready.

    It starts one if none runs, or if `variables()` has changed. A server ends with this process.
    """
    with _lock:
        last = _servers[-1] if _servers else None
        if not last or last.process.poll() is not None or last.variables != variables():
            if last:
                last.line.close()  # it serves those who have asked already, and then ends
            _servers.append(_Server())
        return _servers[-1]


class Worker:
    """A new process that runs jobs on this many threads, in the current directory."""

    def __init__(self, threads: int) -> None:
        self._server = start_server()
        self._line, its_end = socket.socketpair()
        self._answers = self._line.makefile("rb")
        with its_end, contextlib.suppress(ConnectionError):
            socket.send_fds(self._server.line, [b"w"], [its_end.fileno()])
        environment = dict(os.environ) | _thread_variables(threads)
        self._send({"directory": str(Path.cwd()), "variables": environment, "threads": threads})

    def ask(self, request: dict[str, Any], should_stop: Callable[[], bool]) -> dict[str, Any]:
        """Sends a job, and returns the answer that `gbench.runner.worker` describes.

        Once `should_stop()` holds, it tells the worker to save a checkpoint and end.
        """
        self._send(request)
        while not select.select([self._line], [], [], 0.1)[0]:
            if should_stop():
                self._line.shutdown(socket.SHUT_WR)
        with contextlib.suppress(ConnectionError):
            if line := self._answers.readline():
                return dict(json.loads(line))
        with contextlib.suppress(subprocess.TimeoutExpired):  # it may have failed to start
            return {"state": "ended", "status": self._server.process.wait(1)}
        return {"state": "ended", "status": -signal.SIGKILL}

    def close(self) -> None:
        """Tells the worker to end, which it does at once if it has no job."""
        self._answers.close()
        self._line.close()

    def _send(self, message: dict[str, Any]) -> None:
        with contextlib.suppress(ConnectionError):
            self._line.sendall(json.dumps(message).encode() + b"\n")
