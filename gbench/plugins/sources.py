"""Finds the function or class that a `_target_` names, and freezes a user's code.

The text of a user's Python file, and of the files and packages beside it that it imports, travels
with the job. So editing it cannot change a sweep that is queued or running, and a stored model
still loads after the file has gone.
"""

import ast
import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from gbench.core.settings import Settings
from gbench.errors import InputError, StopRequested, require
from gbench.plugins import reads
from gbench.plugins.importer import FrozenModules
from gbench.plugins.libraries import is_installed


class Source(Settings):
    """A user's code as it was when the job was planned."""

    folder: str  # where its top-level module is found
    digest: str
    # Each file's text, by its path without the suffix. A target within a package has none here,
    # and is checked against `digest` instead.
    texts: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)

    def __hash__(self) -> int:
        return hash((self.folder, self.digest))

    @property
    def tops(self) -> set[str]:
        """The top-level modules and packages whose text it holds."""
        return {name.partition("/")[0] for name in self.texts}

    def modules(self, target: str) -> dict[Path, str | bytes]:
        """Returns the content of each file that `digest` covers, by its path."""
        if self.texts:
            return {Path(self.folder, f"{name}.py"): text for name, text in self.texts.items()}
        return {path: path.read_bytes() for path in _package_files(Path(self.folder), target)}


def how_to_save(group: str, name: str) -> str:
    """Returns sentences on how a function from a notebook becomes an option of this group."""
    name = name if name.isidentifier() else "my_function"
    return (
        f"Jobs run in processes of their own, so {name} must be in a file. In a notebook, move it "
        "with its imports to a cell that starts with `%%writefile mine/parts.py`. Write the line "
        f"`_target_: parts.{name}` to mine/{group}/{name}.yaml. Then pass the name '{name}', "
        "and config_dir='mine'."
    )


def find_source(target: str, folder: Path | None) -> Source | None:
    """Returns a snapshot of the code behind `target`, or None if the target is gbench's own.

    It looks in `folder`, and then on Python's path. A user's single file is kept as text, with what
    it imports from beside it. A package or an installed module gets only a digest. It refuses a
    module that cannot be found, and `__main__`.
    """
    module, name = split_target(target)
    top = module.partition(".")[0]
    if top == "gbench":
        return None
    require(
        top != "__main__",
        f"{target} is defined in a script or a notebook, which a job cannot import. Move it to a "
        f"file such as {(folder or Path()) / 'mine.py'}, and write `_target_: mine.{name}`.",
    )
    if folder is not None and (folder / f"{top}.py").is_file():
        return _frozen(folder.resolve(), top)
    if folder is not None and (folder / top / "__init__.py").is_file():
        return Source(folder=str(folder.resolve()), digest=_package_digest(folder, target))
    found = importlib.util.find_spec(top) if top.isidentifier() else None
    place = found and (found.origin or next(iter(found.submodule_search_locations or []), None))
    if not found or not place:
        where = f"create {folder / top}.py, or " if folder else ""
        raise InputError(f"{target} names the module {top}: {where}install it.")
    home = Path(place).parents[bool(found.origin and found.submodule_search_locations)]
    if place.endswith(".py") and not found.submodule_search_locations and not is_installed(place):
        return _frozen(home, top)
    return Source(folder=str(home), digest=_package_digest(home, target))


def is_loaded(target: str, source: Source) -> bool:
    """Whether the user's module that has `target` has been imported since `forget_modules`."""
    return (source, split_target(target)[0]) in _checked


def load_target(target: str, source: Source | None = None) -> Callable[..., Any]:
    """Imports the function or class "module.name", from `source` if it is a user's."""
    module_name, name = split_target(target)
    if source is None:
        try:
            module = importlib.import_module(module_name)
        except ModuleNotFoundError as error:
            raise InputError(f"{target} cannot be found: {error}.") from error
    else:
        with blamed(), reads.watching():
            module = _module(source, target, module_name)
    found: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(found):
        raise InputError(f"{module.__file__} has no function or class {name}.")
    return found


def place_of(function: Callable[..., Any]) -> str:
    """Returns "FILE, line N" for a function or a class's first method, or else its repr."""
    methods = vars(function).values() if inspect.isclass(function) else ()
    codes = (getattr(inspect.unwrap(f), "__code__", None) for f in (function, *methods))
    code = next(filter(None, codes), None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else repr(function)


def users_fault(error: BaseException) -> str | None:
    """Describes an error with the user's file and line, or gives None if it is not theirs.

    It is theirs if its traceback passes through their code, or if it is a SyntaxError in a file.
    """
    what = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}: SyntaxError: {error.msg}."
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename in reads.users_files]
    return f"{own[-1].filename}, line {own[-1].lineno}: {what}" if own else None


@contextlib.contextmanager
def blamed(function: Callable[..., Any] | None = None) -> Iterator[None]:
    """Within this, an error becomes an InputError that names the user's line, or else `function`'s.

    With neither, the error passes unchanged, as a request to stop always does.
    """
    try:
        yield
    except StopRequested:
        raise
    except (Exception, SystemExit) as error:
        message = users_fault(error)
        if message is None and function is not None:
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            message = f"{place_of(function)}: {kind}{' '.join(str(error).split())[:400]}"
        if message is None:
            raise
        raise InputError(message) from error


def split_target(target: str) -> tuple[str, str]:
    """Splits "module.name" or "module:name" into the module and the name."""
    module, _, name = target.replace(":", ".").rpartition(".")
    require(module and name, f"Write {target} with its module, as in my_module.{name or 'build'}.")
    return module, name


def _hash(*contents: bytes) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


def _frozen(folder: Path, top: str) -> Source:
    contents, waiting = {}, [top]
    while waiting:
        name = waiting.pop()
        for path in _files_beside(folder, name):
            if (stem := str(path.relative_to(folder).with_suffix(""))) not in contents:
                contents[stem] = path.read_bytes()
                with blamed():
                    tree = ast.parse(contents[stem], str(path))
                waiting += sorted(imports_of(tree, stem.rpartition("/")[0].replace("/", ".")))
    texts = {name: importlib.util.decode_source(content) for name, content in contents.items()}
    return Source(folder=str(folder), digest=_hash(*contents.values()), texts=texts)


def _files_beside(folder: Path, name: str) -> list[Path]:
    """Lists the files that importing `name` runs, if its module or package lies in the folder."""
    parts = name.split(".")
    if (folder / f"{parts[0]}.py").is_file():
        return [folder / f"{name}.py"] if len(parts) == 1 else []
    packages = (folder.joinpath(*parts[:end], "__init__.py") for end in range(1, len(parts) + 1))
    return list(filter(Path.is_file, [*packages, folder.joinpath(*parts).with_suffix(".py")]))


def imports_of(tree: ast.AST, package: str = "") -> set[str]:
    """Returns the full names of the modules that `tree`, a file of `package`, may import."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, [above, node.module]))
            names |= {module, *(f"{module}.{alias.name}".lstrip(".") for alias in node.names)}
    return names - {""}


def _package_files(home: Path, target: str) -> list[Path]:
    """Lists all files of a package that the user edits, or an installed one's target module."""
    parts = split_target(target)[0].split(".")
    module = home.joinpath(*parts)
    own = [path for path in (module.with_suffix(".py"), module / "__init__.py") if path.is_file()]
    if is_installed(own[0] if own else module) or not (home / parts[0]).is_dir():
        return own
    return sorted((home / parts[0]).rglob("*.py"))


def _package_digest(home: Path, target: str) -> str:
    return _hash(*(path.read_bytes() for path in _package_files(home, target)))


_frozen_modules: dict[Source, FrozenModules] = {}
_checked: set[tuple[Source, str]] = set()


def forget_modules() -> None:
    """Unloads users' modules, so that they run afresh when next needed, as files may have changed.

    It does nothing when a user's component calls it.
    """
    if not _checked or reads.is_watching():  # a user's component may itself call gbench
        return
    for modules in _frozen_modules.values():
        modules.unload()
    files = {str(path) for path in reads.at_import if not is_installed(path)}
    for name, module in list(sys.modules.items()) if files else []:
        if getattr(module, "__dict__", {}).get("__file__") in files:
            del sys.modules[name]
    for remembered in (_frozen_modules, _checked, reads.at_import):
        remembered.clear()
    importlib.invalidate_caches()


def _module(source: Source, target: str, name: str) -> ModuleType:
    if (source, name) not in _checked:
        home = Path(source.folder)
        require(
            source.texts or _package_digest(home, target) == source.digest,
            f"The module {name} in {home} has changed or gone since the job was planned. Restore "
            "it, or run the sweep's command again.",
        )
        reads.users_files.update(map(str, source.modules(target)))
        _checked.add((source, name))
    if source.texts:
        if source not in _frozen_modules:
            _frozen_modules[source] = FrozenModules(source.folder, source.texts)
        return _frozen_modules[source].load(name)
    if source.folder not in sys.path:
        sys.path.append(source.folder)
    if name not in sys.modules:
        for path in source.modules(target):
            reads.at_import.setdefault(path, reads.Accesses())
    return importlib.import_module(name)
