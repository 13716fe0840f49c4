"""Sees which files a user's code opens, so that editing one never gives a stale row.

A loss that reads its class weights from a file shows nothing else of that file, so this listens to
Python's audit events. A file counts only if the user's code names it or its folder, as in
`open(path)` or `np.load(path)`. What a library opens for itself, such as a token or a cache, does
not count.
"""

import contextlib
import functools
import importlib.util
import inspect
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from gbench.plugins.libraries import is_installed

# The files that hold the targets of users' components.
users_files: set[str] = set()


@dataclass
class Accesses:
    """The absolute paths that some code has touched."""

    read: set[Path] = field(default_factory=set)
    listed: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)

    def add(self, other: "Accesses") -> None:
        """Adds the other's paths to these."""
        for kind, paths in vars(other).items():
            getattr(self, kind).update(paths)


_watchers: list[Accesses] = []
# The modules that users' code has imported. Each runs only once, so what it touched then is kept
# for all that import it later.
at_import: dict[Path, Accesses] = {}


@contextlib.contextmanager
def watching(seen: Accesses | None = None) -> Iterator[Accesses]:
    """Within this, the paths that users' code reads, lists or writes are added to what it yields.

    That is `seen`, or else a new record. Users' code is that of the files in `users_files`.
    """
    _listen()
    _watchers.append(Accesses() if seen is None else seen)
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """Within this, no enclosing `watching` collects anything."""
    outer, _watchers[:] = list(_watchers), []
    try:
        yield
    finally:
        _watchers[:] = outer


def is_watching() -> bool:
    """Whether the caller runs within `watching`."""
    return bool(_watchers)


@functools.cache
def _listen() -> None:
    sys.addaudithook(_hear)  # it cannot be removed, so it is added once


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watchers or event not in ("open", "os.listdir", "os.scandir"):
        return
    stack = _stack()
    is_ours = any(frame.f_code is _hear.__code__ for frame in stack)
    if not stack or is_ours or isinstance(arguments[0], int):
        return
    path, kind = _absolute(arguments[0] or "."), "listed"
    if event == "open":
        kind = "written" if arguments[2] & (os.O_WRONLY | os.O_RDWR) else "read"
        with contextlib.suppress(ValueError):
            path = Path(importlib.util.source_from_cache(path))
    if (kind == "read" and path.suffix == ".py") or _is_named(path, stack):
        modules = [Path(x.f_code.co_filename) for x in stack if x.f_code.co_name == "<module>"]
        if path.suffix == ".py":
            at_import.setdefault(path, Accesses())
        for accesses in (*_watchers, *(at_import.setdefault(x, Accesses()) for x in modules)):
            getattr(accesses, kind).add(path)


def _stack() -> list[FrameType]:
    """Returns the frames from the event's up to the outermost in `users_files`, or else none."""
    frames, frame, depth = [], sys._getframe(1).f_back, 0
    while frame:
        frames.append(frame)
        depth = len(frames) if frame.f_code.co_filename in users_files else depth
        frame = frame.f_back
    return frames[:depth]


def _is_named(path: Path, stack: list[FrameType]) -> bool:
    """Whether the user's code opens the path itself, or gives it or its folder to a library.

    Whatever `glob`, `os` or `pathlib` lists for that code counts as opened by it.
    """
    files = (frame.f_code.co_filename for frame in stack)
    depth = next(i for i, file in enumerate(files) if file in users_files or not is_installed(file))
    modules = {x.f_globals.get("__name__", "").partition(".")[0] for x in stack[:depth]}
    if modules <= {"glob", "os", "pathlib"}:
        return True
    named, more, keywords, values = inspect.getargvalues(stack[depth - 1])
    given = [*map(values.get, named), *values.get(more or "", ())]
    given += values.get(keywords or "", {}).values()
    return any(isinstance(x, str | Path) and _absolute(x) in (path, path.parent) for x in given)


def _absolute(name: Any) -> Path:
    return Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100 (links stay as they are named)
