"""Forks the workers of in-process commands from a server that has imported torch already.

A new interpreter takes several seconds to be ready, and the suite needs well over a hundred.
Commands that run as processes of their own still start their workers as users' commands do, and
so does a test that changes a variable which a library might read on import.
"""

import multiprocessing
import os
import sys
from multiprocessing import forkserver
from unittest import mock

from gbench.runner import worker
from gbench.runner.worker_slot import WorkerSlot

CONTEXT = multiprocessing.get_context("forkserver")
COLD_START = WorkerSlot._start


def library_variables():
    read = ("PYTHON", "NUMBA_", "TRITON_", "CUDA_", "XDG_CACHE", "XDG_CONFIG", "HOME")
    return {name: value for name, value in os.environ.items() if name.startswith(read)}


def start_server():
    """Returns what stands in for `WorkerSlot._start`."""
    path = {"PYTHONPATH": os.pathsep.join(sys.path)}
    CONTEXT.set_forkserver_preload(["tests.worker_imports"])
    at_start = library_variables()

    def start(slot):
        if library_variables() != at_start:
            return COLD_START(slot)
        return ForkedWorker()

    with mock.patch.dict(os.environ, path):
        forkserver.ensure_running()
    return start


def serve(requests, answers, variables):
    os.setpgid(0, 0)
    os.environ.clear()
    os.environ.update(variables)
    os.dup2(requests.fileno(), 0)
    os.dup2(answers.fileno(), 1)
    sys.stdin = os.fdopen(0)
    sys.stdout.reconfigure(write_through=True)
    worker.main()


class ForkedWorker:
    """As much of a `subprocess.Popen` as a slot uses."""

    def __init__(self):
        (its_input, stdin), (stdout, its_output) = (CONTEXT.Pipe(duplex=False) for _ in range(2))
        self.process = CONTEXT.Process(target=serve, args=(its_input, its_output, dict(os.environ)))
        with its_input, stdin, stdout, its_output:
            self.process.start()
            self.stdin = os.fdopen(os.dup(stdin.fileno()), "wb")
            self.stdout = os.fdopen(os.dup(stdout.fileno()), "rb")

    def wait(self):
        self.process.join()
        return self.process.exitcode

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stdout.close()
        try:
            self.stdin.close()
        finally:
            self.wait()
