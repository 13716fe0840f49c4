"""The keys that say how a user's data is read, and the overrides that a message offers."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from gbench.core.shell import list_override

COPIES = "copies"  # in dataset.group, it stands for the copies that gbench finds


@dataclass(frozen=True)
class Options:
    """The values of the `dataset` keys with these names. conf/dataset/file.yaml describes them."""

    label: str | None = None
    group: tuple[str, ...] = ()
    test: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    header: bool | None = None
    shape: tuple[int, ...] = ()
    size: int | None = None
    channels: str = "auto"
    is_file: bool = True  # a user's function has none of these keys but `group`

    # An override replaces the whole list, so a suggestion repeats the names that are in it.
    def ignoring(self, *names: str) -> str:
        """Returns the override that adds these columns or arrays to dataset.ignore."""
        return list_override("dataset.ignore", [*self.ignore, *names])

    def keeping(self, name: str) -> str:
        """Returns the override that adds this column or array to dataset.keep."""
        return list_override("dataset.keep", [*self.keep, name])


def composed(text: str) -> str:
    """Joins each accent to its letter (NFC), so that spellings which look alike are equal."""
    return unicodedata.normalize("NFC", text)


def matching(typed: str, names: Sequence[str]) -> list[str]:
    """Returns the names that are spelled as typed, or else those that differ only in case.

    >>> matching("r", ["r", "R", "h"]), matching("H", ["r", "R", "h"])
    (['r'], ['h'])
    """
    wanted = composed(typed.strip())
    exact = [name for name in names if composed(name) == wanted]
    return exact or [name for name in names if composed(name).lower() == wanted.lower()]
