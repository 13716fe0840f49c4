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

# The hash of each file, by its path. A listed folder has two entries: "folder/" for the names of
# its files, and "folder/*/" for those of its subfolders. A file that the code writes is no input,
# and has an empty hash.
Hashes = dict[str, str]
NO_SUBFOLDERS = digest({"subfolders": []})


def hashes_of(source: Source, target: str, settings: Any, seen: Accesses) -> Hashes:
    """Hashes the files that code was `seen` to use, that it imports, or that `settings` name.

    It returns the hashes by path. The code's own files and installed libraries are left out.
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
        if not any(x.parent in found.listed and _is_no_input(x) for x in (folder, *folder.parents)):
            hashes |= _listing(folder, written)
    return hashes | written


def changed_files(hashes: Hashes) -> list[str]:
    """Lists the files and the listed folders that still exist, but do not match their hashes."""
    written, current = {path for path, known in hashes.items() if not known}, Hashes()
    for path, known in hashes.items():
        if path.endswith("/") and Path(path).is_dir():
            current |= _listing(Path(path), written)
        elif known and _is_file(path):
            current[path] = digest_file(Path(path))
    return [path for path, known in hashes.items() if current.get(path, known) != known]


def _listing(folder: Path, written: Container[str]) -> Hashes:
    """Hashes the names of a folder's files, but for those `written`, and of its subfolders."""
    inputs = sorted(x for x in folder.iterdir() if str(x) not in written and not _is_no_input(x))
    return {
        f"{folder}/": digest([x.name for x in inputs if x.is_file()]),
        f"{folder}/*/": digest({"subfolders": [x.name for x in inputs if x.is_dir()]}),
    }


def _is_no_input(path: Path) -> bool:
    """Whether an entry of a listed folder is hidden, is Python's cache, or holds gbench's runs."""
    is_root = os.path.isdir(path / ".launches")  # noqa: PTH112 (Path's raises if it may not look)
    is_job = path.match("jobs/" + "[0-9a-f]" * 16)  # `gbench.load_job` lists those
    return is_root or is_job or path.name.startswith((".", "__pycache__"))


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
