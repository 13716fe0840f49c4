"""The files besides its own text on which a user's code depends, and which a job's id covers."""

import ast
import contextlib
import importlib.machinery
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeGuard

from gbench.core.files import digest, digest_file
from gbench.errors import InputError, require
from gbench.plugins import watch
from gbench.plugins.sources import Source, imports_of

# The hash of each file, by its path. A listed folder ends in a slash. A file that the code writes
# is no input, and has an empty hash.
Hashes = dict[str, str]

# Libraries open these outside Python, where no audit event shows it.
_READ_NATIVELY = (".safetensors", ".h5", ".hdf5", ".nc", ".onnx", ".parquet", ".pt", ".so")


@dataclass(frozen=True)
class Dependencies:
    """What some code was seen or is known to use."""

    code: list[ast.AST]  # its own modules, and those that it imports and are not installed
    accesses: watch.Accesses

    @classmethod
    def of(cls, source: Source, target: str, settings: Any, seen: watch.Accesses) -> "Dependencies":
        """From what the code was `seen` to touch, with what it imports and what it names."""
        found, own, trees = watch.Accesses(), source.modules(target), {}
        found.add(seen)
        waiting = [*own, *(path for path in seen.read if _is_users_module(path))]
        while waiting:
            if (path := waiting.pop()) in trees:
                continue
            with contextlib.suppress(SyntaxError):  # a package may hold files that nothing imports
                trees[path] = ast.parse("")
                trees[path] = ast.parse(own[path] if path in own else path.read_bytes())
            earlier = watch.at_import.get(path, watch.Accesses())
            found.add(earlier)
            waiting += filter(_is_users_module, earlier.read)
            if not watch.is_installed(path):
                names = {name.partition(".")[0] for name in imports_of(trees[path])}
                waiting += (x for name in names - source.tops for x in _files_of(name, source))
        literals = (n.value for tree in trees.values() for n in ast.walk(tree) if _is_text(n))
        found.read |= trees.keys() | {*_named(literals, source), *_named(_texts(settings), source)}
        found.read |= {Path(text).absolute() for text in _texts(settings) if is_file(text)}
        found.read -= own.keys()
        return cls(list(trees.values()), found)

    @property
    def data_files(self) -> list[Path]:
        """The inputs that are not Python, those of installed packages too."""
        inputs = self.accesses.read - self.accesses.written
        return sorted(path for path in inputs if path.suffix != ".py" and is_file(str(path)))

    def hashes(self) -> Hashes:
        """Of all that is not installed."""
        read, listed, written = (
            sorted(path for path in paths if not watch.is_installed(path))
            for paths in (self.accesses.read, self.accesses.listed, self.accesses.written)
        )
        hashes = {str(path): digest_file(path) for path in read if is_file(str(path))}
        for folder in filter(Path.is_dir, listed):
            names = [p.name for p in folder.iterdir() if p.is_file() and p not in written]
            hashes[f"{folder}/"] = digest(sorted(names))
        return hashes | dict.fromkeys(map(str, written), "")


def is_file(text: str) -> bool:
    """For any text, even one that no path could be."""
    return os.path.isfile(text)  # noqa: PTH113 (Path.is_file raises for a name that is too long)


def changed_files(hashes: Hashes) -> list[str]:
    """Those that are still there, with other content."""
    return [
        path
        for path, known in hashes.items()
        if known and is_file(path) and digest_file(Path(path)) != known
    ]


def check_unchanged(hashes: Hashes, reader: str) -> None:
    """Refuses to go on with a file that is not what the job's id says."""
    for path in changed_files(hashes):
        raise InputError(
            f"{path}, which {reader} uses, has changed since the job was planned. Restore it, or "
            "run the sweep's command again for the new content."
        )


def check_foreseen(seen: watch.Accesses, hashes: Hashes, own: Iterable[Path]) -> None:
    """Refuses a result that rests on a file which planning did not see, and the id lacks."""
    for path in sorted(seen.read - seen.written - set(own)):
        if str(path) not in hashes and not watch.is_installed(path) and is_file(str(path)):
            require(
                digest_file(path) in hashes.values(),  # the same file in another place
                f"Your code reads {path} only once the job is under way, so the job's id would "
                "not cover it. Read it when the component is built, or name it in the YAML file.",
            )


def _is_users_module(path: Path) -> bool:
    return path.suffix == ".py" and not watch.is_installed(path) and path.is_file()


def _files_of(name: str, source: Source) -> list[Path]:
    """Of a top-level module or package that is not installed. Nothing is imported."""
    found = getattr(sys.modules.get(name), "__spec__", None)
    found = found or importlib.machinery.PathFinder.find_spec(name, [*sys.path, source.folder])
    if found is None or not found.has_location:
        return []  # of a folder with no __init__.py, only what is really imported counts
    path = Path(str(found.origin)).absolute()
    if watch.is_installed(path):
        return []
    is_package = found.submodule_search_locations is not None
    return list(filter(_is_users_module, path.parent.rglob("*.py") if is_package else [path]))


def _is_text(node: ast.AST) -> TypeGuard[ast.Constant]:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def _named(texts: Iterable[Any], source: Source) -> Iterator[Path]:
    """The files that are read natively, which these texts name, or whose folder they name."""
    for text in {text for text in texts if text.strip("./") and "\n" not in text}:
        for base in (Path.cwd(), Path(source.folder)):
            path = base / text
            with contextlib.suppress(PermissionError):
                paths = path.iterdir() if os.path.isdir(path) else [path]  # noqa: PTH112
                yield from (p for p in paths if p.suffix in _READ_NATIVELY and is_file(str(p)))
