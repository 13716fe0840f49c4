"""Spreads a few slow calls of plain Python over the cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from gbench.core.limits import thread_limit, usable_cores

Result = TypeVar("Result")

_calls: list[Callable[[], Any]] = []  # in a forked process


def side_by_side(calls: Sequence[Callable[[], Result]]) -> list[Result]:
    """Makes the calls in forked copies of this process, and returns their results in order.

    The results must be picklable, and the calls' side effects may be lost. Fewer than four calls
    run in this process, as all do outside Linux, where libraries do not survive a fork.
    """
    count = int(min(usable_cores(), thread_limit(), len(calls) // 2))
    if count < 2 or sys.platform != "linux":
        return [call() for call in calls]
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start, (calls,)) as pool:
        return list(pool.map(_call, range(len(calls))))


def _start(calls: Sequence[Callable[[], Any]]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends the pool
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _calls[:] = calls


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(index: int) -> Any:
    return _calls[index]()
