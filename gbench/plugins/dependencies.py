"""Hashes the files besides its own text on which a user's code depends, and checks them later."""

import ast
import copy
import importlib.machinery
import os
import sys
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gbench.core.files import digest, digest_file
from gbench.errors import require
from gbench.plugins.libraries import is_installed
from gbench.plugins.reads import Accesses, at_import
from gbench.plugins.sources import Source, imports_of

# The hash of each file, by its path. A listed folder ends in a slash. A file that the code writes
# is no input, and has an empty hash.
Hashes = dict[str, str]


def hashes_of(source: Source, target: str, settings: Any, seen: Accesses) -> Hashes:
    """Hashes the files that code was `seen` to use, that it imports, or that `settings` name.

    It returns the hashes by path. The code's own files and installed libraries are left out. A
    folder that it listed ends in a slash and hashes its files' names, and a file that it wrote has
    the hash "".
    """
    own, found = source.modules(target), copy.deepcopy(seen)
    modules, waiting = set(), [*own, *filter(_is_users_module, seen.read)]
    while waiting:
        if (path := waiting.pop()) not in modules:
            modules.add(path)
            found.add(earlier := at_import.get(path, Accesses()))
            waiting += filter(_is_users_module, earlier.read)
            waiting += _imported_by(path, own.get(path), source)
    found.read |= modules | {Path(text).absolute() for text in _texts(settings) if _is_file(text)}
    inputs = sorted(found.read - own.keys())
    hashes = {str(x): digest_file(x) for x in inputs if _is_file(x) and not is_installed(x)}
    written = dict.fromkeys(map(str, sorted(found.written)), "")
    for folder in sorted(x for x in found.listed if x.is_dir() and not is_installed(x)):
        hashes[f"{folder}/"] = _digest_listing(folder, written)
    return hashes | written


def changed_files(hashes: Hashes) -> list[str]:
    """Lists the files and the listed folders that still exist, but do not match their hashes."""
    written, changed = {path for path, known in hashes.items() if not known}, []
    for path, known in hashes.items():
        if path.endswith("/") and Path(path).is_dir():
            if _digest_listing(Path(path), written) != known:
                changed.append(path)
        elif known and _is_file(path) and digest_file(Path(path)) != known:
            changed.append(path)
    return changed


def _digest_listing(folder: Path, written: Container[str]) -> str:
    """Hashes the names of a folder's files, but for hidden ones and those that the code writes."""
    files = (x for x in folder.iterdir() if x.is_file() and str(x) not in written)
    return digest(sorted(x.name for x in files if x.name[0] != "."))


def check_unchanged(hashes: Hashes, reader: str) -> None:
    """Refuses a file or a listed folder that does not match its hash. A missing one passes.

    The message says that `reader` uses it.
    """
    require(
        not (changed := changed_files(hashes)),
        f"{', '.join(changed)}, which {reader} uses, has changed since the job was planned. "
        "Restore it, or run the sweep's command again for the new content.",
    )


def check_foreseen(seen: Accesses, hashes: Hashes, own: Iterable[Path]) -> None:
    """Refuses a file that a running job was `seen` to read, and that its id does not cover.

    A file passes if its path or its content is in `hashes`, if it is among the code's `own` files
    or an installed library's, or if the job wrote it.
    """
    for path in sorted(seen.read - seen.written - set(own)):
        if str(path) not in hashes and not is_installed(path) and _is_file(path):
            require(
                digest_file(path) in hashes.values(),  # the same file in another place
                f"Your code reads {path} only once the job is under way, so the job's id would "
                "not cover it. Read it when the component is built, or name it in the YAML file.",
            )


def _is_file(text: str | Path) -> bool:
    return os.path.isfile(text)  # noqa: PTH113 (Path.is_file raises for a name that is too long)


def _is_users_module(path: Path) -> bool:
    return path.suffix == ".py" and not is_installed(path) and path.is_file()


def _imported_by(path: Path, text: str | bytes | None, source: Source) -> Iterator[Path]:
    """Yields the user's modules that a file imports, as Python opens each only the first time."""
    if is_installed(path):
        return
    try:
        names = imports_of(ast.parse(path.read_bytes() if text is None else text))
    except SyntaxError:  # a package may hold files that nothing imports
        return
    for name in {name.partition(".")[0] for name in names} - source.tops:
        found = getattr(sys.modules.get(name), "__spec__", None)
        found = found or importlib.machinery.PathFinder.find_spec(name, [*sys.path, source.folder])
        if found and found.has_location and not is_installed(file := Path(str(found.origin))):
            files = file.parent.rglob("*.py") if found.submodule_search_locations else [file]
            yield from filter(_is_users_module, map(Path.absolute, files))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
