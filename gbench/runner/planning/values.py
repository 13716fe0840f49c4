"""Reads override values with Hydra's grammar, and sets them in plain dicts."""

import ast
import functools
import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from hydra.core.override_parser import overrides_parser
from hydra.core.override_parser.types import Glob, Quote, QuotedString
from hydra.errors import HydraException

from gbench.core.files import Json
from gbench.core.limits import MAX_JOBS
from gbench.core.shell import as_list, as_typed
from gbench.errors import InputError, require
from gbench.runner.planning.arguments import Arguments, unquote

PATH_KEYS = ("code.path", "code.generator", "decoder.weights", "dataset.path", "dataset.unlabelled")
SLURM_NAMES = ("launcher.partition", "launcher.account", "launcher.qos")
# Taken as typed: Hydra's grammar and interpolation would trip over real names and paths.
_NAMES_IN_FILES = ("code.variable", "dataset.label", "dataset.group", "dataset.test")
_COLUMN_LISTS = ("dataset.ignore", "dataset.keep")
TEXT_KEYS = ("name", "root", *_NAMES_IN_FILES, *_COLUMN_LISTS, *SLURM_NAMES, *PATH_KEYS)
# Lists of names, for which the brackets are optional.
_NAME_LISTS = (
    "measures",
    "history",
    "risks",
    "drop",
    "baselines",
    "keys",
    "bounds",
    "classes",
    *_COLUMN_LISTS,
)
_NAME_OR_LIST = ("dataset.group", "prediction")

_ITEM = re.compile(r"""\s*(?:'([^']*)'|"((?:[^"]|"")*)")\s*(?:,|$)|([^,]+)(?:,|$)""")
_RANGE = re.compile(r"""'[^']*'|"[^"]*"|\brange\s*\([^()]*\)""")


def check_assertions() -> None:
    """Refuses `python -O`. Hydra reads tokens inside its asserts, and misreads without them."""
    require(
        __debug__,
        "Hydra misreads overrides when assertions are off. Run gbench without python -O, and "
        "unset PYTHONOPTIMIZE.",
    )


def check_count(jobs: int) -> None:
    """Refuses a command with more than `MAX_JOBS` jobs."""
    require(jobs <= MAX_JOBS, f"That is more than the limit of {MAX_JOBS:,} jobs. Split the sweep.")


@functools.cache
def parser() -> overrides_parser.OverridesParser:
    """Returns Hydra's parser of overrides."""
    check_assertions()
    return overrides_parser.OverridesParser.create()


def parse_values(
    key: str, text: str, *, is_list: bool = False, options: Iterable[str] = ()
) -> list[Any]:
    """Parses an override's text into a list of its values, as in `1,2,3` or `range(1,4)`.

    `[1,2]` gives two values, unless `is_list` says that the key's own value is a list. Keys for
    names and paths are read as text, and one for a list of names, such as `risks`, gives one list.
    A `glob(...)` chooses among the `options`.

    >>> parse_values("lr", "sort(range(1.3,0,-0.5))"), parse_values("code.path", "'a, b','c'")
    ([0.3, 0.8, 1.3], ['a, b', 'c'])
    """
    if key in _NAME_LISTS or (key in _NAME_OR_LIST and re.fullmatch(r"\[.*\]", text)):
        return [_names(text)]
    if key in (*PATH_KEYS, "overlay") and not _exists(unquote(text)):
        text = text.removeprefix("[").removesuffix("]") if key == "overlay" else text
        return [None if item == "null" else item for item in _items(text)] or [None]
    if key in (*TEXT_KEYS, "overlay"):
        return [None if text == "null" and "." in key else unquote(text)]
    try:
        override = parser().parse_override(f"key={_RANGE.sub(_as_choice, text)}")
        if isinstance(chosen := override.value(), Glob):
            found: Iterable[Any] = chosen.filter(list(options))
        else:
            found = override.sweep_iterator() if override.is_sweep_override() else [chosen]
        values = [_plain(value) for value in itertools.islice(found, MAX_JOBS + 1)]
    except InputError:
        raise
    except (HydraException, ValueError, SyntaxError, TypeError, ArithmeticError) as error:
        raise InputError(
            f"Cannot read {key}={text}. Give a value, a list such as 1,2,3, or range(1,4). Only "
            "`gbench search` takes an interval."
        ) from error
    if is_list:
        require(
            len(values) == 1 or all(isinstance(value, list) for value in values),
            f"{key} is one list: write {key}=[{text}].",
        )
    elif len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    require(values, f"{key}={text} has no values.")
    return values


def parse_one(command: str, key: str, text: str) -> Any:
    """Returns the one value of an override. It refuses several, and names `command` then."""
    values = parse_values(key, text)
    require(len(values) == 1, f"{command} takes one value of {key} at a time.")
    return values[0]


def names_in(arguments: Arguments, key: str) -> list[str]:
    """Returns the names in an override such as `risks=[a,b]`, or none if it was not given."""
    return _names(arguments.overrides.get(key, ""))


def _names(text: str) -> list[str]:
    return _items(text.removeprefix("[").removesuffix("]"), strip=True)


def _exists(text: str) -> bool:
    return len(text.encode()) < 4000 and os.path.exists(Path(text).expanduser())  # noqa: PTH110


def _items(text: str, strip: bool = False) -> list[str]:
    return [
        single or double.replace('""', '"') or (bare.strip() if strip else bare)
        for single, double, bare in _ITEM.findall(text)
    ]


def _as_choice(match: re.Match[str]) -> str:
    """Rewrites a `range(...)` as a `choice(...)`, counted in decimals.

    Hydra would add floats up, and sort a range by its ends alone.
    """
    if match[0][0] in "'\"":
        return match[0]
    call = ast.parse(match[0], mode="eval").body
    assert isinstance(call, ast.Call)
    keywords = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    return f"choice({','.join(map(repr, _range(*map(ast.literal_eval, call.args), **keywords)))})"


def _range(start: float, stop: float | None = None, step: float = 1) -> list[float]:
    first, last = (0, start) if stop is None else (start, stop)
    kind = int if all(isinstance(x, int) for x in (first, last, step)) else float
    begin, end, stride = (Decimal(repr(x)) for x in (first, last, step))
    count = math.ceil((end - begin) / stride)
    require(count > 0, f"range({first},{last},{step}) has no values.")
    check_count(count)
    return [kind(begin + index * stride) for index in range(count)]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.text if isinstance(value, QuotedString) else value


def leaves(values: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each dotted key of nested dicts, with its value."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def absolute_path(typed: object) -> str:
    """Returns a typed path as jobs store it: absolute, and with `~` expanded."""
    return str(Path(str(typed)).expanduser().absolute())


def with_value(values: Json, key: str, value: Any) -> Json:
    """Returns a copy of nested dicts in which a dotted key has this value."""
    first, dot, rest = key.partition(".")
    return values | {first: with_value(values.get(first, {}), rest, value) if dot else value}


def format_value(value: Any) -> str:
    """Writes a value as it would be typed on the command line."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(format_value, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)


def as_cell(value: Any) -> Any:
    """Returns a swept value as rows show it: a list or a bool as text, and any other as it is."""
    return format_value(value) if isinstance(value, list | bool) else value


def override_text(key: str, value: Any) -> str:
    """Writes the text after `key=` from which `parse_values` reads this value again.

    >>> override_text("cnn.title", "a, b"), override_text("dataset.ignore", ["a, b", "c"])
    ("'a, b'", '["a, b",c]')
    """
    if key in _NAME_LISTS or (key in _NAME_OR_LIST and isinstance(value, list | tuple)):
        return as_list(value)
    if key in TEXT_KEYS and value is not None:
        return as_typed(str(value))
    return _in_grammar(value)


def _in_grammar(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_in_grammar, value))}]"
    return _word(value) if isinstance(value, str) else format_value(value)


@functools.lru_cache(maxsize=256)  # each job of a sweep asks again
def _word(text: str) -> str:
    is_bare = re.fullmatch(r"[\w.-]+", text, re.ASCII) and parse_values("key", text) == [text]
    return text if is_bare else QuotedString(text, Quote.single).with_quotes()
