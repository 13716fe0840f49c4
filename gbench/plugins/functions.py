"""Components that are one function, such as a bound, a measure, a loss or an optimiser.

They load as any other component does. But a job may have several of one group, so each is found by
its file's name, and its code is imported only when it is checked or called.
"""

import functools
import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from typing_extensions import override

from gbench.core.files import Json
from gbench.core.settings import parse
from gbench.errors import InputError, require
from gbench.plugins import trust
from gbench.plugins.components import Adapter, Origin, checked_arguments, input_cache, located
from gbench.plugins.options import builtin_options, option_files, read_option


class FunctionComponent(Adapter):
    """A function with its arguments, which are the keys of its file that are no field here."""

    has_stable_names: ClassVar[bool] = False

    summary: str = ""
    applies_to: tuple[Literal["decoder", "network"], ...] = ("decoder", "network")
    version: int = 1  # raising it makes stored values count as out of date
    overridden: tuple[str, ...] = ()  # the arguments that a command has set

    @classmethod
    @override
    def adapter(cls) -> type[Adapter]:
        return cls

    @classmethod
    @override
    def from_values(cls, origin: Origin, values: Json) -> Self:
        keys = cls.model_fields.keys() - {"origin", "arguments"}
        own = {key: value for key, value in values.items() if key in keys}
        arguments = {key: values[key] for key in sorted(values.keys() - keys)}
        return parse(cls, own | {"origin": origin, "arguments": arguments})

    @classmethod
    @functools.cache
    def builtin(cls) -> dict[str, Self]:
        """Returns the options of this group that come with gbench, by name."""
        return {name: cls.named(name) for name in builtin_options(cls.config_group)}

    @classmethod
    def users(cls, config_dir: Path | None) -> Iterator[Self]:
        """Yields each option of this group in <config_dir>/<group>, imported and checked.

        It yields nothing if `config_dir` is None.
        """
        files = option_files(cls.config_group, config_dir) if config_dir else {}
        return (_from_file(cls, path) for path in files.values())

    @classmethod
    def find(cls, name: str, config_dir: Path | None) -> Self | None:
        """Returns the user's option with this name, or else gbench's, or else None."""
        path = option_files(cls.config_group, config_dir).get(name) if config_dir else None
        return _from_file(cls, path) if path else cls.builtin().get(name)

    @classmethod
    def available(cls, kind: str, own: Iterable[Self] = ()) -> dict[str, Self]:
        """Returns the options for a "decoder" or a "network" by name, the user's `own` too.

        A user's option replaces gbench's of the same name.
        """
        every = cls.builtin() | {each.name: each for each in own if each.serves(kind)}
        return {name: each for name, each in every.items() if each.serves(kind)}

    def serves(self, kind: str) -> bool:
        """Whether it applies to this kind of model, which is "decoder" or "network"."""
        return kind in self.applies_to

    @property
    def is_builtin(self) -> bool:
        """Whether it is one of gbench's own options, with its arguments as they come."""
        return self == self.builtin().get(self.name)

    @property
    def positional(self) -> int:
        """How many positional arguments its function gets from gbench."""
        return 0 if self.given else 1

    def takes(self, key: str) -> bool:
        """Whether a user may set an argument with this name."""
        if key in self.arguments:
            return True
        names = list(inspect.signature(self.function).parameters)[self.positional :]
        return key in names and key not in (*self.given, *type(self).model_fields)

    def with_arguments(self, arguments: Json) -> Self:
        """Returns a checked copy with these arguments set, and their names in `overridden`."""
        overridden = sorted({*self.overridden, *arguments})
        return self.changed(overridden=overridden, **arguments).checked() if arguments else self

    def checked(self) -> Self:
        """Imports the function, and returns a copy with arguments of the types that it asks for.

        It refuses arguments that the function cannot take.
        """
        prefix, function = f"{self.config_group}.", self.function
        checked = checked_arguments(function, self.arguments, self.given, prefix, self.positional)
        return self.changed(**checked)

    def fingerprint(self) -> Json:
        """Returns what identifies the function: its target, its arguments and any source's digest.

        The `version` and the files that it reads are not included.
        """
        found: Json = {"function": self.origin.target, "arguments": self.arguments}
        return found | ({"source": self.origin.source.digest} if self.origin.source else {})


@input_cache
def _from_file(kind: type[FunctionComponent], path: Path) -> Any:
    group, node = kind.config_group, read_option(path)
    try:
        require(
            re.fullmatch(r"[A-Za-z]\w*", path.stem, re.ASCII),
            f"rename it. A {group}'s name has letters, digits and _ only.",
        )
        found = kind.load(located(group, node, path.stem, path.parents[1])).checked()
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    trust.remember(str(path.parent.resolve()))  # `rescore` may read this folder again
    return found
