"""Typed settings, and the marks that say what each one decides.

A setting decides the trained model unless it is marked otherwise. So a forgotten mark costs a
retraining, and never gives one job another job's result.

>>> from typing import Annotated
>>> class Example(Settings):
...     width: int = 8
...     threads: Annotated[int, Role.PLACEMENT] = 1
...     dropout: Annotated[float, Neutral(0.0)] = 0.0
>>> Example().identity(), Example(dropout=0.5).identity()
({'width': 8}, {'width': 8, 'dropout': 0.5})
"""

import enum
import functools
import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar

import pydantic
from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from gbench.core.files import Json
from gbench.errors import InputError, suggest, suggest_key


class Role(enum.Enum):
    """What a setting decides."""

    MODEL = enum.auto()  # the trained weights; it is the role of every unmarked setting
    SCORING = enum.auto()  # what is measured on them, so `gbench rescore` may change it
    PLACEMENT = enum.auto()  # where and how fast the job runs
    CONTENT = enum.auto()  # an input, such as H, whose content is hashed in its place


@dataclass(frozen=True)
class Neutral:
    """Marks the value that leaves a setting out of job ids, so that adding it changes no id."""

    value: Any


Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """A frozen group of settings, whose keys and types are checked when it is made."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        hint = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and not re.search("bool|Any", str(hint)):
            return str(value).lower()  # or pydantic would take `true` for the number 1
        if typing.get_origin(hint) is tuple and not isinstance(value, list | tuple):
            return [value]
        return value + 0.0 if isinstance(value, float) else value  # -0.0 would hash differently

    def dump(self) -> Json:
        """Returns plain values, from which `parse` makes the same settings again."""
        return {key: _plain(getattr(self, key)) for key in type(self).model_fields}

    def changed(self, **changes: Any) -> Self:
        """Returns a copy with these values changed. Raises InputError if one is invalid."""
        values = {key: getattr(self, key) for key in type(self).model_fields}
        return parse(type(self), values | changes)

    def identity(self, role: Role = Role.MODEL) -> Json:
        """Returns the values of the settings that have this role, as nested dicts to be hashed.

        Those at their `Neutral` value are left out.
        """
        found = {}
        for key, own, neutral in _marks(type(self)):
            value = getattr(self, key)
            if value in neutral:
                continue
            if own is None and type(value) not in _SCALARS and isinstance(value, Settings):
                if nested := value.identity(role):
                    found[key] = nested
            elif (own or Role.MODEL) is role:
                found[key] = _plain(value)
        return found

    def keys(self, role: Role) -> list[str]:
        """Lists the dotted keys of the settings that have this role."""
        found = []
        for key, own, _ in _marks(type(self)):
            value = getattr(self, key)
            if isinstance(value, Settings) and own is None:
                found += [f"{key}.{inner}" for inner in value.keys(role)]
            elif (own or Role.MODEL) is role:
                found.append(key)
        return found


_SCALARS = (int, float, str, bool, type(None))  # isinstance is slow with pydantic's classes


@functools.cache
def _marks(kind: type[Settings]) -> list[tuple[str, Role | None, list[Any]]]:
    """Lists each field's name, its role if it is marked with one, and its neutral values."""
    found = []
    for key, field in kind.model_fields.items():
        role = next((mark for mark in field.metadata if isinstance(mark, Role)), None)
        neutral = [mark.value for mark in field.metadata if isinstance(mark, Neutral)]
        found.append((key, role, neutral))
    return found


def _plain(value: Any) -> Any:
    if type(value) in _SCALARS:
        return value
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.dump() if isinstance(value, Settings) else value


Schema = TypeVar("Schema", bound=Settings)


def parse(schema: type[Schema], values: Mapping[str, Any], prefix: str = "") -> Schema:
    """Makes settings of the class `schema` from `values`.

    It raises InputError for the first fault, and names its key with `prefix` before it.
    """
    try:
        return schema.model_validate(values)
    except pydantic.ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key, siblings = _locate(schema, faults[0]["loc"], prefix)
        raise InputError(explain_fault(faults[0], key, siblings)) from None


def _locate(schema: Any, path: tuple[int | str, ...], prefix: str) -> tuple[str, list[str]]:
    """Returns the dotted key at pydantic's `path`, and the keys beside it."""
    key, siblings = prefix.rstrip("."), []
    for name in path:
        if not (isinstance(schema, type) and issubclass(schema, Settings)):
            break
        key, siblings = f"{prefix}{name}", [prefix + other for other in schema.model_fields]
        field = schema.model_fields.get(str(name))
        schema, prefix = field and field.annotation, f"{key}."
    return key, siblings


_LIMITS = {"ge": "at least", "le": "at most", "gt": "above", "lt": "below"}
_NOUNS = {
    "int": "a whole number",
    "float": "a finite number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "model": "a group of keys",
}


def explain_fault(fault: Mapping[str, Any], key: str, siblings: list[str]) -> str:
    """Returns the message for one of pydantic's validation errors, `fault`, in the setting `key`.

    If the key is unknown, it suggests the nearest of `siblings`.
    """
    kind, value, context = fault["type"], fault["input"], fault.get("ctx", {})
    if kind == "value_error":
        return str(context["error"])
    if kind == "missing":
        return f"{key} is missing."
    if kind == "extra_forbidden":
        return f"Unknown key {key}. {suggest_key(key, siblings)}"
    if kind == "literal_error":
        options = re.findall("'([^']*)'", context["expected"])
        return f"{key}={value} is not valid. {suggest(str(value), options)}"
    if kind == "int_parsing_size":
        return f"{key}={value} is too large."
    if name := next((name for name in _LIMITS if name in context), None):
        return f"{key} must be {_LIMITS[name]} {context[name]:,.10g}, not {float(value):,.10g}."
    if noun := _NOUNS.get(kind.split("_")[0]):
        return f"{key} must be {noun}, not {'null' if value is None else repr(value)}."
    return f"{key}={value}: {fault['msg']}."
