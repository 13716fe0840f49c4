"""The one loader of plug-ins. It locates a `_target_`, admits it, imports it and checks its call.

Components and formulas both load through it, whether they are gbench's, a user's or a library's.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic

from gbench.core.files import Json
from gbench.core.settings import explain_fault
from gbench.errors import InputError
from gbench.plugins import names, trust
from gbench.plugins.sources import Source, find_source, load_target, place_of


@dataclass(frozen=True)
class Target:
    """A function or class that an option names, with the code behind it."""

    name: str  # "module.name", or the stable name of a built-in component
    source: Source | None = None  # None if one of gbench's own options names it

    @classmethod
    def locate(cls, name: str, folder: Path | None) -> "Target":
        """Looks for its module in `folder`, and then among the installed ones. No code runs."""
        return cls(name, find_source(name, folder))

    def admit(self, arguments: Json) -> None:
        """Refuses stored code that this user has never run. Call it before `load`."""
        trust.admit_code(self.name, self.source, arguments)

    def load(self) -> Callable[..., Any]:
        """Imports the function or class."""
        return load_target(self.name if self.source else names.location(self.name), self.source)


def checked_arguments(
    function: Callable[..., Any],
    arguments: Json,
    given: tuple[str, ...] = (),
    prefix: str = "",
    positional: int = 0,
) -> Json:
    """The arguments, if the function takes them, as the plain types that it annotates."""
    signature = inspect.signature(function)
    try:
        signature.bind(*[None] * positional, **dict.fromkeys(given), **arguments)
    except TypeError as error:
        keywords = [f"{name}=..." for name in (*given, *arguments)]
        gets = ", ".join(["..."] * positional + keywords)
        raise InputError(f"{place_of(function)}: {error}. gbench calls it with ({gets}).") from None
    checked = dict(arguments)
    for key in arguments.keys() & signature.parameters.keys():
        hint = signature.parameters[key].annotation
        kind = {"int": int, "float": float, "bool": bool}.get(getattr(hint, "__name__", hint))
        try:
            if kind is not None and arguments[key] is not None:
                checked[key] = _validator(kind).validate_python(arguments[key])
        except pydantic.ValidationError as error:
            raise InputError(explain_fault(error.errors()[0], prefix + key, [])) from None
    return checked


_validator = functools.cache(pydantic.TypeAdapter)
