"""Turns plain dicts into frozen dataclasses, checking every key and type on the way."""

import dataclasses
import functools
import math
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from gbench.errors import InputError, require, suggest

Schema = TypeVar("Schema")

_hints = functools.cache(typing.get_type_hints)
_NOUNS = {int: "a whole number", float: "a finite number", bool: "true or false", str: "text"}


def parse(schema: type[Schema], values: Any, prefix: str = "") -> Schema:
    require(isinstance(values, Mapping), f"{prefix.rstrip('.')} must be a group of keys.")
    hints = _hints(schema)  # type: ignore[arg-type]
    for key in values.keys() - hints.keys():
        valid = [prefix + name for name in hints]
        raise InputError(f"Unknown key {prefix}{key}. {suggest(f'{prefix}{key}', valid)}")
    for field in dataclasses.fields(schema):  # type: ignore[arg-type]
        has_default = field.default is not dataclasses.MISSING
        require(has_default or field.name in values, f"{prefix}{field.name} is missing.")
    return schema(**{key: _convert(hints[key], item, prefix + key) for key, item in values.items()})


def _convert(hint: Any, value: Any, key: str) -> Any:
    origin, options = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _convert(options[0], value, key)
    if origin is Literal:
        if value not in options:
            raise InputError(f"{key}={value} is not valid. {suggest(str(value), options)}")
        return value
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_convert(options[0], item, key) for item in items)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return parse(hint, value, f"{key}.")
    if hint in (int, float) and type(value) in (int, float) and abs(value) < 1e300:
        if hint is float:
            return value + 0.0  # also turns -0.0 into 0.0, which would hash differently
        if value == math.floor(value):
            return int(value)
    elif type(value) is hint and hint is not float:
        return value
    raise InputError(f"{key} must be {_NOUNS[hint]}, not {value!r}.")


def require_range(key: str, value: float | None, low: float, high: float = math.inf) -> None:
    """Refuses a value outside [low, high]; None means that the key is not in use."""
    if value is not None and not low <= value <= high:
        allowed = f"at least {low:,.10g}" if value < low else f"at most {high:,.10g}"
        raise InputError(f"{key} must be {allowed}, not {value:,.10g}.")
