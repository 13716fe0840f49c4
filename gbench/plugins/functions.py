"""Formulas, such as bounds and measures: a YAML file names a function, gbench's or a user's."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from gbench.core.files import Json
from gbench.core.settings import Settings, parse
from gbench.errors import InputError, require
from gbench.plugins import trust
from gbench.plugins.options import option_files, read_option
from gbench.plugins.sources import Source, split_target
from gbench.plugins.targets import Target, checked_arguments

# gbench fills these fields in. In a file, such a key is an argument like any other.
_DERIVED = ("function", "arguments", "source", "function_in_ids")


class Formula(Settings):
    """A named function with its arguments. Each subclass has a folder of YAML files."""

    group: ClassVar[str]  # the folder of its YAML files
    # The keywords that its function gets from gbench. With none, it gets one positional argument.
    given: ClassVar[tuple[str, ...]] = ()

    name: str
    function: str  # its file's `_target_`
    summary: str = ""
    applies_to: tuple[Literal["decoder", "network"], ...] = ("decoder", "network")
    version: int = 1  # raising it makes stored values count as out of date
    arguments: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    source: Source | None = None  # None for gbench's own
    function_in_ids: str = ""  # set by store/upgrade.py, where stored ids spell it otherwise

    def __hash__(self) -> int:
        return hash((self.name, self.function, self.source))

    @classmethod
    @functools.cache
    def builtin(cls) -> dict[str, Self]:
        """The formulas of this group that come with gbench, by name."""
        return {name: cls._read(path) for name, path in option_files(cls.group).items()}

    @classmethod
    def available(cls, kind: str, own: Iterable[Self] = ()) -> dict[str, Self]:
        """All for a "decoder" or for a "network", by name. A user's `own` replace gbench's."""
        every = cls.builtin() | {each.name: each for each in own if each.serves(kind)}
        return {name: each for name, each in every.items() if each.serves(kind)}

    def serves(self, kind: str) -> bool:
        """Whether it applies to a "decoder", or to a "network"."""
        return kind in self.applies_to

    @classmethod
    def users(cls, config_dir: Path, only: str = "*") -> Iterator[Self]:
        """The formulas of this group in a user's folder, or `only` the one with that name.

        Each is imported now, so that a mistake shows before a job starts.
        """
        for name, path in option_files(cls.group, config_dir).items():
            if only not in ("*", name):
                continue
            formula = cls._read(path)
            require(
                re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII),
                f"{path}: rename it. A {cls.group}'s name has letters, digits and _ only.",
            )
            try:
                formula = formula._located(path.parent)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
            trust.remember(str(path.parent.resolve()))  # `rescore` may read this folder again
            yield formula

    @classmethod
    def _read(cls, path: Path) -> Self:
        values = read_option(path)
        if "_target_" not in values and "function" in values:
            target = str(values["function"]).replace(":", ".")
            raise InputError(
                f"{path}: write `_target_: {target}` in place of its `function:` line, with any "
                "arguments as keys beside it."
            )
        require("_target_" in values, f"{path}: it needs a _target_, which names its function.")
        function, keys = values.pop("_target_"), cls.model_fields.keys() - set(_DERIVED)
        arguments = {key: values.pop(key) for key in sorted(values.keys() - keys)}
        derived = {"name": path.stem, "function": function, "arguments": arguments}
        try:
            return parse(cls, values | derived)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def _located(self, folder: Path) -> Self:
        """The same formula with its code as it is now, and with checked arguments."""
        target = Target.locate(self.function, folder)
        target.admit(self.arguments)
        arguments = checked_arguments(
            target.load(), self.arguments, self.given, positional=self.positional
        )
        return self.changed(source=target.source, arguments=arguments)

    @property
    def positional(self) -> int:
        """How many positional arguments its function gets."""
        return 0 if self.given else 1

    def admit(self) -> None:
        """Refuses a stored formula whose code this user has never run."""
        Target(self.function, self.source).admit(self.arguments)

    def load(self, other: str | None = None) -> Callable[..., Any]:
        """Imports its function, or the `other` function of the same module."""
        if other is None:
            return Target(self.function, self.source).load()
        module = split_target(self.function)[0]
        name = other if other.isidentifier() else split_target(other)[1]
        return Target(f"{module}.{name}", self.source).load()

    def fingerprint(self) -> Json:
        """What decides its values, apart from the model."""
        found = {"function": self.function_in_ids or self.function, "arguments": self.arguments}
        return found | ({"source": self.source.digest} if self.source else {})
