"""How long computations say how far they are, and hear that they should stop.

Any loop may call `advance`. Outside a job it does nothing.
"""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass

from gbench.errors import StopRequested


@dataclass
class _Watcher:
    should_stop: Callable[[], bool]
    show: Callable[[str, float], None]
    stage: str = ""
    done: float = 0.0
    # The part of the stage that the innermost `portion` stands for.
    start: float = 0.0
    width: float = 1.0


_watcher: ContextVar[_Watcher | None] = ContextVar("watcher", default=None)


@contextlib.contextmanager
def watched(
    should_stop: Callable[[], bool], show: Callable[[str, float], None] = lambda stage, done: None
) -> Iterator[None]:
    """Within this, `advance` calls `show(stage, share_done)` and then asks `should_stop()`.

    If the answer is true, `advance` raises StopRequested.
    """
    token = _watcher.set(_Watcher(should_stop, show))
    try:
        yield
    finally:
        _watcher.reset(token)


def begin(stage: str) -> None:
    """Names the job's next stage, such as training, and shows it with its progress back at 0."""
    if watcher := _watcher.get():
        watcher.stage, watcher.done, watcher.start, watcher.width = stage, 0.0, 0.0, 1.0
        watcher.show(stage, 0.0)


@contextlib.contextmanager
def portion(start: float, end: float) -> Iterator[None]:
    """Within this, progress from 0 to 1 counts as progress from `start` to `end`."""
    watcher = _watcher.get() or _Watcher(lambda: False, lambda stage, done: None)
    outer = watcher.start, watcher.width
    watcher.start, watcher.width = outer[0] + start * outer[1], (end - start) * outer[1]
    try:
        yield
    finally:
        watcher.start, watcher.width = outer


def advance(done: float = 0.0) -> None:
    """Reports the share of the current `portion` or stage that is done, from 0 to 1.

    The progress shown never falls. It raises StopRequested if the job should stop, and does nothing
    outside `watched`.
    """
    if watcher := _watcher.get():
        watcher.done = max(watcher.done, watcher.start + done * watcher.width)
        watcher.show(watcher.stage, watcher.done)
        if watcher.should_stop():
            raise StopRequested
