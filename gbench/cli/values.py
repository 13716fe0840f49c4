"""Reads override values with Hydra's grammar, and sets them in plain dicts."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString
from hydra.errors import HydraException

from gbench.cli.arguments import unquote
from gbench.errors import InputError, require
from gbench.files import Json
from gbench.limits import MAX_JOBS

PATH_KEYS = ("code.path", "dataset.path")
# Taken as typed: Hydra's grammar and interpolation would trip over real names and paths.
TEXT_KEYS = ("name", "root", "code.variable", *PATH_KEYS)
LIST_KEYS = ("train.milestones",)

_parser = functools.cache(OverridesParser.create)


def parse_values(key: str, text: str) -> list[Any]:
    """One value, or the several of a sweep such as `1,2,3` or `range(1,4)`."""
    if key in PATH_KEYS and not Path(unquote(text)).expanduser().exists():
        return [None if part == "null" else unquote(part) for part in text.split(",")]
    if key in TEXT_KEYS:
        return [unquote(text)]
    try:
        override = _parser().parse_override(f"key={text}")
        found = override.sweep_iterator() if override.is_sweep_override() else [override.value()]
        values = [_plain(value) for value in itertools.islice(found, MAX_JOBS + 1)]
    except (HydraException, ValueError) as error:
        raise InputError(
            f"Cannot read {key}={text}. Give a value, a list such as 1,2,3, or range(1,4)."
        ) from error
    require(values, f"{key}={text} has no values.")
    if key in LIST_KEYS:
        require(
            len(values) == 1 or isinstance(values[0], list),
            f"{key} is one list: write {key}=[{text}].",
        )
    elif len(values) == 1 and isinstance(values[0], list):
        require(values[0], f"{key}={text} has no values.")
        return values[0]
    return values


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.text if isinstance(value, QuotedString) else value


def leaf_keys(values: Json, prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from leaf_keys(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"


def with_value(values: Json, key: str, value: Any) -> Json:
    first, dot, rest = key.partition(".")
    return values | {first: with_value(values[first], rest, value) if dot else value}


def value_at(values: Json, key: str) -> Any:
    return functools.reduce(lambda node, name: node[name], key.split("."), values)


def format_value(value: Any) -> str:
    """As it would be typed."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(format_value, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)
