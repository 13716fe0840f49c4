"""Keeps a stored job from running Python that this user has never run.

A job carries the text of its components, so checking a colleague's certificate would run their
code. As Jupyter does for notebooks, gbench keeps a hash of all code that the user has run in
their own data folder, where no store can write.
"""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import platformdirs

from gbench.core.files import Json
from gbench.errors import InputError
from gbench.plugins.options import builtin_targets, read_option, targets_in
from gbench.plugins.sources import Source, find_source

_stored_in: ContextVar[Path | None] = ContextVar("stored_in", default=None)
_is_trusting = ContextVar("is_trusting", default=False)
_unwritten: set[Path] = set()  # the marks that a read-only home could not take


@contextlib.contextmanager
def trusting(everything: bool, config_dir: Path | None = None) -> Iterator[None]:
    """Within this, if `everything` is true, code from stored jobs may run even if it is unknown.

    The code of the options in `config_dir` is the user's own, so it is marked as trusted for good,
    whatever `everything` is.
    """
    for path in sorted(config_dir.glob("*/*.y*ml")) if config_dir else []:
        with contextlib.suppress(InputError):  # it shows when the option is used
            for target in targets_in(read_option(path)):
                remember(_code(target, find_source(target, path.parent), {}))
    token = _is_trusting.set(everything or _is_trusting.get())
    try:
        yield
    finally:
        _is_trusting.reset(token)


@contextlib.contextmanager
def stored(path: Path) -> Iterator[None]:
    """Within this, settings count as read from the file `path`, which anybody may have written.

    So `admit` refuses any code in them that the user has not trusted.
    """
    token = _stored_in.set(path)
    try:
        yield
    finally:
        _stored_in.reset(token)


def admit_code(target: str, source: Source | None, arguments: Json) -> None:
    """Marks a target's code as trusted, but refuses untrusted code that comes from a stored job.

    Call it before the import. The targets of gbench's own options always pass. Code whose `source`
    has no text is identified by its `arguments` too, apart from numbers.
    """
    # Only the targets of gbench's options are exempt. Its other functions could do harm, too.
    if source is None and target in builtin_targets():
        return
    module = target.partition(".")[0]
    is_text = source is not None and module in source.texts
    what = f"{Path(source.folder, module)}.py" if source and is_text else target
    admit(_code(target, source, arguments), f"the Python of {what}")


def admit(code: Any, what: str) -> None:
    """Marks `code` as trusted for good, but refuses it if it comes from a store and is not trusted.

    It comes from a store within `stored`, and is trusted if it was remembered or within
    `trusting(True)`. `code` is any JSON value that identifies what would run, and the message calls
    it `what`.
    """
    if (path := _stored_in.get()) and not _is_trusting.get() and not is_remembered(code):
        raise InputError(
            f"{path} would run {what}, which you have not run before. What would run is the text "
            "stored in that first file, so read it there. If you trust it, add trust=true (in "
            "Python, trust=True), which is needed only once."
        )
    remember(code)


def remember(code: Any) -> None:
    """Marks `code` as trusted, with an empty file in the user's data folder that its hash names.

    `code` is any JSON value that identifies it. If the file cannot be written, the mark lasts for
    this process only.
    """
    mark = _mark(code)
    try:
        if not mark.exists():
            mark.parent.mkdir(0o700, parents=True, exist_ok=True)
            mark.touch()
    except OSError:
        _unwritten.add(mark)


def is_remembered(code: Any) -> bool:
    """Whether `remember` has marked this value as trusted, in this process or an earlier one."""
    return (mark := _mark(code)) in _unwritten or mark.exists()


def _mark(code: Any) -> Path:
    name = hashlib.sha256(json.dumps(code, sort_keys=True).encode()).hexdigest()
    return platformdirs.user_data_path("gbench") / "trusted" / name


def _code(target: str, source: Source | None, arguments: Json) -> Any:
    """Identifies a target's code by its text if it has any, as a stored digest proves nothing."""
    if source is not None and source.texts:
        return [target, source.texts]
    # A library's function, such as torch.hub.load, may run whatever its text arguments name.
    words = {k: v for k, v in arguments.items() if not isinstance(v, int | float | None)}
    return [target, source and source.dump(), words]
