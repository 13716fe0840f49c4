"""The one loader of components, from decoders and data sets to bounds and optimisers.

An option's file names a `_target_`, and its other keys are that target's settings. Each group has
a base class, such as `DecoderSpec`. A target is a subclass of it, which owns its typed settings,
or any other function or class, which the group's adapter calls with the file's keys.
"""

import contextlib
import functools
import inspect
import json
import typing
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar, cast

import pydantic
from typing_extensions import override

from gbench.core.files import Json
from gbench.core.settings import Role, Settings, explain_fault, parse
from gbench.errors import InputError, require, suggest
from gbench.plugins import names, reads, trust
from gbench.plugins.dependencies import NO_SUBFOLDERS, Hashes, hashes_of
from gbench.plugins.options import builtin_options
from gbench.plugins.sources import (
    Source,
    blamed,
    find_source,
    forget_modules,
    is_loaded,
    load_target,
    place_of,
)

Function = TypeVar("Function", bound=Callable[..., Any])

_input_caches: list[Any] = []


def input_cache(function: Function) -> Function:
    """Decorates a function so that its last 16 results are cached until `forget_inputs`.

    It is for functions that read users' files. Their arguments must be hashable.
    """
    _input_caches.append(functools.lru_cache(maxsize=16)(function))
    return cast(Function, _input_caches[-1])


def forget_inputs() -> None:
    """Clears what was cached from users' files and unloads their modules, as a notebook needs.

    The next command then reads them afresh. It does nothing when a user's component calls it.
    """
    if reads.is_watching():  # a user's component has called gbench, within a command
        return
    for cache in (*_input_caches, _load):
        cache.cache_clear()
    forget_modules()


class Origin(Settings):
    """A component's name and `_target_` and, for a user's, its code and the files it reads."""

    name: str = ""  # as rows show it
    target: str = ""
    source: Source | None = None  # None for gbench's own
    reads: Hashes | None = None  # what else a user's code uses, once it has been tried


@dataclass(frozen=True)
class Findings:
    """The files that a trial of a user's component read, and any doubt that it raised."""

    reads: Hashes = field(default_factory=dict)
    doubt: str = ""  # why no guarantee may rest on it


class Component(Settings):
    """The settings of one option of a config group, which know how to build it."""

    config_group: ClassVar[str]
    # Whether jobs are identified by what it builds, so that equal content is the same job.
    by_content: ClassVar[bool] = False
    has_stable_names: ClassVar[bool] = True  # see `names`

    origin: Annotated[Origin, Role.PLACEMENT] = Origin()

    @classmethod
    @abstractmethod
    def adapter(cls) -> type["Adapter"]:
        """Returns the class that wraps a plain function or class as a component of this group."""

    @classmethod
    def importing(cls, source: Source) -> contextlib.AbstractContextManager[None]:
        """Returns the context in which a user's code of this group is imported."""
        return contextlib.nullcontext()

    @classmethod
    def load(cls, node: Any) -> Self:
        """Returns the component that a config node, a mapping with a `_target_`, describes.

        A component of this class is returned as it is. It refuses bad settings, and code from a
        stored job that the user has never run or trusted. Results are cached.
        """
        if isinstance(node, cls):
            return node
        require(isinstance(node, Mapping), f"{cls.config_group} must be a group of keys.")
        return cast(Self, _load(cls, json.dumps(dict(node))))

    @classmethod
    def from_values(cls, origin: Origin, values: Json) -> "Component":
        """Imports `origin`'s target, and returns its component with `values` as its settings.

        A subclass of this class takes them as its fields. Any other target is wrapped in the
        group's adapter, which passes it the keys that are no settings of the group, or that it
        names.
        """
        group, target = cls.config_group, _target(cls, origin)
        if inspect.isclass(target) and issubclass(target, cls):
            return parse(target, values | {"origin": origin}, f"{group}.")
        require(
            '"_target_"' not in json.dumps(values),
            f"{group} has a nested _target_. Build that part inside your own function.",
        )
        adapter, named = cls.adapter(), inspect.signature(target).parameters
        own = {key: values[key] for key in values.keys() & cls.model_fields.keys() - {"origin"}}
        passed = {key: value for key, value in values.items() if key not in own or key in named}
        arguments = checked_arguments(target, passed, adapter.given, f"{group}.")
        return parse(adapter, own | {"origin": origin, "arguments": arguments}, f"{group}.")

    @classmethod
    def named(cls, name: str, **settings: Any) -> Self:
        """Loads one of gbench's own options by its name, with these settings changed."""
        return cls.load(_builtin(cls.config_group, name) | {"_name_": name} | settings)

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def function(self) -> Callable[..., Any]:
        """The target, which is imported when it is first asked for."""
        return _target(type(self), self.origin)

    @property
    def is_altered(self) -> bool:
        """Whether it is a user's subclass of a built-in option, with methods or constants changed.

        What gbench knows of the built-in one, such as its kernel or its theorem, is then void.
        """
        kinds = type(self).__mro__
        own = next(kind for kind in kinds if kind.__module__.startswith("gbench."))
        return any(
            name not in dir(pydantic.BaseModel) and not name.startswith("__") and hasattr(own, name)
            for kind in kinds
            if kind not in own.__mro__
            for name in vars(kind)
        )

    def hashes(self, seen: reads.Accesses) -> Hashes:
        """Returns the hash of each file that a user's component depends on, by its path.

        Those are the files that it was `seen` to use, that it imports, or that its settings name.
        Its own source is left out.
        """
        assert self.origin.source is not None
        settings = {key: value for key, value in self.dump().items() if not key.startswith("_")}
        return hashes_of(self.origin.source, self.origin.target, settings, seen)

    def tried(self, findings: Findings) -> Self:
        """Returns a copy whose identity covers the files that a trial of it read, from `findings`.

        It runs nothing. One of gbench's own components is returned as it is.
        """
        if self.origin.source is None:
            return self
        return self.model_copy(update={"origin": self.origin.changed(reads=findings.reads)})

    def untried(self) -> Self:
        """Returns a copy without the file hashes that `tried` adds. Trials are cached under it."""
        return self.model_copy(update={"origin": self.origin.changed(reads=None)})

    @property
    def inputs(self) -> list[list[str]]:
        """The name and the hash of each file that the user's code was found to read."""
        hashes = sorted((self.origin.reads or {}).items())
        return [[Path(path).name, x] for path, x in hashes if x not in ("", NO_SUBFOLDERS)]

    @override
    def dump(self) -> Json:
        own = {key: value for key, value in super().dump().items() if key != "origin"}
        marks = {f"_{key}_": value for key, value in self.origin.dump().items() if value}
        if self.origin.reads is not None:
            marks["_reads_"] = self.origin.reads
        return marks | own

    @override
    def changed(self, **changes: Any) -> Self:
        if not self.origin.target:  # made in Python, and not from a config
            return super().changed(**changes)
        return self.load(self.dump() | changes)

    @override
    def identity(self, role: Role = Role.MODEL) -> Json:
        found, origin = super().identity(role), self.origin
        if role is not Role.MODEL:
            return found
        if origin.source or not self.by_content:
            found["_target_"] = names.in_ids(origin.target)
        if origin.source:
            # These keys are spelled as the ids of stored jobs have them.
            found["_source_"] = [origin.source.digest, {}]
            found |= {"_reads_": self.inputs} if self.inputs else {}
            found |= {"_revised_": True} if self.is_altered and not self.by_content else {}
        return found

    def __hash__(self) -> int:
        return hash((self.origin.target, self.origin.source, json.dumps(super().identity())))


class Adapter(Component):
    """Wraps a plain function or class as a component. A subclass adds its group's own keys."""

    given: ClassVar[tuple[str, ...]] = ()  # what the target also gets, by keyword

    arguments: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)

    def call(self, **given: Any) -> Any:
        """Calls the target with `given` and its arguments. An error names the user's line."""
        with blamed(function := self.function):
            return function(**given, **json.loads(json.dumps(self.arguments)))

    @override
    def dump(self) -> Json:
        values = super().dump()
        arguments: Json = values.pop("arguments")
        return values | arguments


def loading(base: type[Component]) -> pydantic.BeforeValidator:
    """Returns a pydantic validator that loads a field's config nodes as components of `base`.

    The field may hold one, a list of them, or None.
    """

    def load(node: Any) -> Any:
        return list(map(load, node)) if isinstance(node, list | tuple) else node and base.load(node)

    return pydantic.BeforeValidator(load)


def located(group: str, node: Json, name: str, config_dir: Path | None) -> Json:
    """Returns an option's keys, with `_name_` added and, for code that is not gbench's, `_source_`.

    `_source_` records the code as it is at present, and is looked for in <config_dir>/<group>
    first. A node with no `_target_` is returned as it is.
    """
    if "_target_" not in node:
        return node
    source = _find_source(str(node["_target_"]), config_dir and config_dir / group)
    return {"_name_": name} | ({"_source_": source.dump()} if source else {}) | node


_find_source = input_cache(find_source)


def _target(base: type[Component], origin: Origin) -> Callable[..., Any]:
    if origin.source is None:
        return load_target(names.location(origin.target))
    is_new = not is_loaded(origin.target, origin.source)
    with base.importing(origin.source) if is_new else contextlib.nullcontext():
        return load_target(origin.target, origin.source)


def _builtin(group: str, name: str) -> Json:
    """Returns the keys of one of gbench's options, less those that only Hydra can resolve."""
    options = builtin_options(group)
    require(name in options, f"{group}={name} is not an option. {suggest(name, options)}")
    node = options[name] if "_target_" in options[name] else options[name][group]
    return {key: value for key, value in node.items() if "${" not in str(value)}


@functools.lru_cache(maxsize=256)
def _load(base: type[Component], text: str) -> Component:
    values, group = json.loads(text), base.config_group
    marks = {key.strip("_"): values.pop(key) for key in list(values) if key.startswith("_")}
    require("target" in marks, f"A {group} option needs a _target_, which names its function.")
    if unknown := sorted(marks.keys() - Origin.model_fields.keys()):
        raise InputError(f"{group}._{unknown[0]}_ is not supported. A _target_ gets plain keys.")
    origin = parse(Origin, marks, f"{group}._")
    name = base.has_stable_names and not origin.source and names.stable_name(group, origin.target)
    if name:
        origin = origin.changed(target=name)
    else:
        given = {key: value for key, value in values.items() if key not in base.model_fields}
        trust.admit_code(origin.target, origin.source, given)
    return base.from_values(origin, values)


def checked_arguments(
    function: Callable[..., Any],
    arguments: Json,
    given: tuple[str, ...] = (),
    prefix: str = "",
    positional: int = 0,
) -> Json:
    """Returns `arguments`, converted where a function's annotations say int, float or bool.

    It refuses arguments that do not fit the signature or those types, and never calls the function.
    The check assumes that gbench also passes `positional` values and the keywords in `given`. A
    message names a key with `prefix` before it.
    """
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
        if typing.get_origin(hint) is Annotated and hint.__origin__ in (int, float):
            kind = hint  # with its limits
        try:
            if kind is not None and arguments[key] is not None:
                checked[key] = _validator(kind).validate_python(arguments[key])
        except pydantic.ValidationError as error:
            raise InputError(explain_fault(error.errors()[0], prefix + key, [])) from None
    return checked


_validator = functools.cache(pydantic.TypeAdapter)
