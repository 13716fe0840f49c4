"""Sees which files a user's code reads, lists and writes, through Python's audit events."""

import contextlib
import functools
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gbench.core.files import CONF_DIR, READ_EVENT
from gbench.plugins import importer as frozen

_GBENCH = Path(__file__).resolve().parents[1]
_SYSTEM = "/bin /etc /lib /proc /sys /usr/bin /usr/lib /usr/share/fonts /usr/share/zoneinfo"
_HOMES = tuple(f"{x}/" for x in (_GBENCH, CONF_DIR, sysconfig.get_path("stdlib"), *_SYSTEM.split()))
_OF_PACKAGES = ("site-packages", "dist-packages", ".dist-info", ".egg-info", "__pycache__")
_OF_COMPILERS = ("torchinductor_", ".triton")
_WRITING = os.O_WRONLY | os.O_RDWR

# The files that hold the targets of users' components, bounds and measures.
users_files: set[str] = set()


@dataclass
class Accesses:
    """Files by their absolute paths."""

    read: set[Path] = field(default_factory=set)
    listed: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)

    def add(self, other: "Accesses") -> None:
        """Takes in the other's files."""
        for kind, paths in vars(other).items():
            getattr(self, kind).update(paths)


_watchers: list[Accesses] = []
# A module runs once, so what it touched then is kept for all that import it later.
at_import: dict[Path, Accesses] = {}
ever = Accesses()  # all that was touched since `sources.forget_modules`


@contextlib.contextmanager
def watching() -> Iterator[Accesses]:
    """Collects what is touched on behalf of `users_files`."""
    _listen()
    _watchers.append(Accesses())
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


def forget() -> None:
    """Empties `at_import` and `ever`."""
    for remembered in (at_import, *vars(ever).values()):
        remembered.clear()


def is_watching() -> bool:
    """Whether users' code is being watched now."""
    return bool(_watchers)


def is_installed(path: Path) -> bool:
    """Whether it belongs to an installed package, to gbench or to the system."""
    return str(path).startswith(_HOMES) or any(
        part.endswith(_OF_PACKAGES) or part.startswith(_OF_COMPILERS) for part in path.parts
    )


@functools.cache
def _listen() -> None:
    sys.addaudithook(_hear)  # it cannot be removed, so it is added once


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watchers or event not in ("open", "os.listdir", "os.scandir", "os.rename", READ_EVENT):
        return
    name = arguments[1] if event == "os.rename" else arguments[0]
    callers, importing = _callers()
    if not callers or isinstance(name, int):
        return
    # gbench reads its own records too, such as the list of jobs. Of those only weights count.
    own = (x for x in callers if x.startswith(f"{_GBENCH}/") and x != frozen.__file__)
    if event != READ_EVENT and any(own):
        return
    path = Path(os.path.abspath(os.fsdecode(name or ".")))  # noqa: PTH100 (links stay as named)
    if event in ("os.listdir", "os.scandir"):
        if any("importlib" in caller for caller in callers):
            return
        kind = "listed"
    elif event == "os.rename" or (event == "open" and arguments[2] & _WRITING):
        kind = "written"
    else:
        kind = "read"
        with contextlib.suppress(ValueError):
            path = Path(importlib.util.source_from_cache(path))
    for accesses in (ever, *_watchers, *(at_import.setdefault(x, Accesses()) for x in importing)):
        getattr(accesses, kind).add(path)


def _callers() -> tuple[list[str], list[Path]]:
    """The files on the stack up to the nearest of a user's, and the modules being imported."""
    callers, importing, is_users = [], [], False
    frame: Any = sys._getframe(2)
    while frame and frame.f_code.co_name != "load_target":
        name = frame.f_code.co_filename
        if not is_users:
            callers.append(name)
            is_users = name in users_files
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
            importing.append(Path(name))
        frame = frame.f_back
    return callers if is_users else [], importing
