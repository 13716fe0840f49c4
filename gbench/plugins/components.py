"""Components: the codes, channels, decoders, networks and data sets that a job is made of.

An option file names a `_target_`, and its other keys are that target's settings. Each group has
a base class, such as `DecoderSpec`. A target is a subclass of it, which owns its typed settings,
or any other function or class, which the group's adapter calls with the file's keys.
"""

import contextlib
import functools
import inspect
import json
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar, cast

import pydantic
from typing_extensions import override

from gbench.core.files import Json, digest_file
from gbench.core.settings import Role, Settings, parse
from gbench.errors import InputError, require, suggest
from gbench.plugins import names, watch
from gbench.plugins.dependencies import Dependencies, Hashes, is_file
from gbench.plugins.options import builtin_options
from gbench.plugins.sources import Source, blamed, forget_modules
from gbench.plugins.targets import Target, checked_arguments

Function = TypeVar("Function", bound=Callable[..., Any])

_input_caches: list[Any] = []


def input_cache(function: Function) -> Function:
    """Remembers what a function made from users' files, until `forget_inputs`."""
    _input_caches.append(functools.lru_cache(maxsize=16)(function))
    return cast(Function, _input_caches[-1])


def forget_inputs() -> None:
    """Makes the next command read its files afresh, as it must in a notebook."""
    if watch.is_watching():  # a user's component has called gbench, within a command
        return
    for cache in (*_input_caches, _load):
        cache.cache_clear()
    forget_modules()


class Origin(Settings):
    """Where a component comes from."""

    name: str = ""  # as rows show it
    target: str = ""
    source: Source | None = None
    # Hashes of the files that its arguments name, such as weights to start from.
    files: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    # The other files that a user's code was seen to use, once it has been tried.
    reads: Hashes | None = None
    # Whether earlier releases ran this code wrongly, so that their jobs must not be taken up.
    revised: bool = False


@dataclass(frozen=True)
class Findings:
    """What trying a user's component showed."""

    reads: Hashes = field(default_factory=dict)
    doubt: str = ""  # why no guarantee may rest on it
    revised: bool = False  # see `Origin`


class Component(Settings):
    """The settings of one option of a config group, which know how to build it."""

    config_group: ClassVar[str]
    # Whether jobs are identified by what it builds, so that equal content is the same job.
    by_content: ClassVar[bool] = False

    origin: Annotated[Origin, Role.PLACEMENT] = Origin()

    @classmethod
    @abstractmethod
    def adapter(cls) -> type["Adapter"]:
        """The class that stands in for a plain function or class of this group."""

    @classmethod
    def importing(cls) -> contextlib.AbstractContextManager[None]:
        """The context in which a user's file of this group is imported."""
        return contextlib.nullcontext()

    @classmethod
    def load(cls, node: Any) -> Self:
        """The component that a config node describes."""
        if isinstance(node, cls):
            return node
        require(isinstance(node, Mapping), f"{cls.config_group} must be a group of keys.")
        return cast(Self, _load(cls, json.dumps(dict(node))))

    @classmethod
    def named(cls, name: str, **settings: Any) -> Self:
        """One of gbench's own options, with some of its settings changed."""
        return cls.load(_builtin(cls.config_group, name) | {"_name_": name} | settings)

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def function(self) -> Callable[..., Any]:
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

    def dependencies(self, seen: watch.Accesses) -> Dependencies:
        """The files on which a user's component depends, given what it was `seen` to touch."""
        assert self.origin.source is not None
        settings = {key: value for key, value in self.dump().items() if not key.startswith("_")}
        return Dependencies.of(self.origin.source, self.origin.target, settings, seen)

    def tried(self, findings: Findings) -> Self:
        """The same component, with an identity that covers the `findings`."""
        if self.origin.source is None:
            return self
        paths = {key: str(Path(self.dump()[key]).absolute()) for key in self.origin.files}
        files = {k: v for k, v in self.origin.files.items() if findings.reads.get(paths[k]) != ""}
        origin = self.origin.changed(files=files, reads=findings.reads, revised=findings.revised)
        return self.model_copy(update={"origin": origin})

    def untried(self) -> Self:
        """The same component as it was before `tried`, so that it is tried only once."""
        origin = self.origin.changed(files={}, reads=None, revised=False)
        return self.model_copy(update={"origin": origin})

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
        if role is Role.MODEL and (origin.source or not self.by_content):
            found["_target_"] = names.in_ids(origin.target)
        if role is Role.MODEL and origin.source:
            found["_source_"] = [origin.source.digest, origin.files]
            known = {"", *origin.files.values()}
            reads = sorted((origin.reads or {}).items())
            if others := [[Path(path).name, x] for path, x in reads if x not in known]:
                found["_reads_"] = others
            if origin.revised:
                found["_revised_"] = True
        return found

    def __hash__(self) -> int:
        return hash((self.origin.target, self.origin.source, json.dumps(super().identity())))


class Adapter(Component):
    """A plain function or class as a component. The group's own keys are its other fields."""

    given: ClassVar[tuple[str, ...]] = ()  # what the target also gets, by keyword

    arguments: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)

    def call(self, **given: Any) -> Any:
        """What the target returns. An error in it names the user's file and line."""
        with blamed(self.function):
            return self.function(**given, **json.loads(json.dumps(self.arguments)))

    @override
    def dump(self) -> Json:
        values = super().dump()
        arguments: Json = values.pop("arguments")
        return values | arguments


def located(group: str, node: Json, name: str, config_dir: Path | None) -> Json:
    """A composed node with its option's name, and the user's code as it is now."""
    if "_target_" not in node:
        return node
    folder = config_dir and config_dir / group
    source = _locate(str(node["_target_"]), folder).source
    marks: Json = {"_name_": name}
    if source is not None:
        paths = {k: v for k, v in node.items() if isinstance(v, str) and is_file(v)}
        marks |= {
            "_source_": source.dump(),
            "_files_": {k: _hash(Path(v)) for k, v in paths.items()},
        }
    return marks | node


_locate = input_cache(Target.locate)
_hash = input_cache(digest_file)


def _target(base: type[Component], origin: Origin) -> Callable[..., Any]:
    with base.importing() if origin.source else contextlib.nullcontext():
        return Target(origin.target, origin.source).load()


def _builtin(group: str, name: str) -> Json:
    """The node of one of gbench's options, less the values that only Hydra can resolve."""
    options = builtin_options(group)
    require(name in options, f"{group}={name} is not an option. {suggest(name, options)}")
    node = options[name] if "_target_" in options[name] else options[name][group]
    return {key: value for key, value in node.items() if "${" not in str(value)}


@functools.lru_cache(maxsize=256)
def _load(base: type[Component], text: str) -> Component:
    values, group = json.loads(text), base.config_group
    marks = {key.strip("_"): values.pop(key) for key in list(values) if key.startswith("_")}
    if "target" not in marks:
        _refuse_kind(group, values)
        raise InputError(f"A {group} option needs a _target_, which names its function.")
    for key in marks.keys() - Origin.model_fields.keys():
        raise InputError(f"{group}._{key}_ is not supported. A _target_ gets plain arguments.")
    if base.by_content:
        marks.pop("files", None)
    origin = parse(Origin, marks, f"{group}._")
    if origin.source is None and (name := names.stable_name(group, origin.target)):
        _refuse_kind(group, values)
        origin = origin.changed(target=name)
    else:
        given = {key: value for key, value in values.items() if key not in base.model_fields}
        Target(origin.target, origin.source).admit(given)
    target = _target(base, origin)
    if inspect.isclass(target) and issubclass(target, base):
        return parse(target, values | {"origin": origin}, f"{group}.")
    return _adapted(base, target, origin, values)


def _refuse_kind(group: str, values: Json) -> None:
    """Says which `_target_` to write for a `kind`. A user's own function may take such a key."""
    if "kind" in values:
        kind = str(values["kind"])
        target = names.stable_name(group, _builtin(group, kind)["_target_"])
        raise InputError(
            f"In your {group} option, write `_target_: {target}` in place of `kind: {kind}`."
        )


def _adapted(
    base: type[Component], target: Callable[..., Any], origin: Origin, values: Json
) -> Component:
    adapter, group = base.adapter(), base.config_group
    require(
        '"_target_"' not in json.dumps(values),
        f"{group} has a nested _target_. Build that part inside your own function.",
    )
    own = {key: values[key] for key in values.keys() & base.model_fields.keys() - {"origin"}}
    named = inspect.signature(target).parameters
    passed = {key: value for key, value in values.items() if key not in own or key in named}
    arguments = checked_arguments(target, passed, adapter.given, f"{group}.")
    return parse(adapter, own | {"origin": origin, "arguments": arguments}, f"{group}.")
