"""Reads a search's space from overrides that are written as for Hydra's Optuna sweeper."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import IntervalSweep
from hydra.errors import HydraException

from gbench.errors import InputError, require
from gbench.runner.planning.groups import group_files
from gbench.runner.planning.values import TEXT_KEYS, parse_values, parser

_EXAMPLES = "choice(a,b), range(1,5), interval(0,0.5) or tag(log,interval(1e-4,1e-1))"


@dataclass(frozen=True)
class Dimension:
    """The values that a search may give one key: a list of them, or the two ends of an interval."""

    values: tuple[Any, ...]
    is_interval: bool = False
    is_whole: bool = False  # whether an interval has only whole numbers
    is_log: bool = False  # whether an interval is searched evenly in the logarithm

    @classmethod
    def among(cls, values: Sequence[Any]) -> "Dimension":
        """Returns the dimension of these listed values. Numbers are sorted, without repeats."""
        typed = cls(tuple(values))
        return cls(tuple(sorted(set(values)))) if typed.is_ordered else typed

    @property
    def is_ordered(self) -> bool:
        """Whether the values are numbers, so that near ones should do about as well."""
        return all(type(value) in (int, float) for value in self.values)


def dimension_of(key: str, text: str, config_dir: Path | None = None) -> Dimension | None:
    """Parses an override into the list or interval of values that a search may give its key.

    Returns None for a single value, and for listed values of a key of Hydra or of the launcher.

    >>> dimension_of("cnn.width", "int(tag(log,interval(4,64)))")
    Dimension(values=(4, 64), is_interval=True, is_whole=True, is_log=True)
    """
    if key not in TEXT_KEYS and re.search(r"\binterval\s*\(", text):
        return _interval(key, text)
    if key.lstrip("+").startswith(("hydra", "launcher")):
        return None
    # Only the config can say whether [1,2] is one value, so that is left to the grid.
    is_list = bool(re.fullmatch(r"\[[^][]*\]", text))
    values = parse_values(key, text, is_list=is_list, options=group_files(key, config_dir))
    return Dimension.among(values) if len(values) > 1 else None


def _interval(key: str, text: str) -> Dimension:
    try:
        interval = parser().parse_override(f"key={text}").value()
    except (HydraException, ValueError, TypeError) as error:
        raise InputError(f"Cannot read {key}={text}. A space is {_EXAMPLES}.") from error
    if not isinstance(interval, IntervalSweep):
        raise InputError(f"Cannot read {key}={text}. A space is {_EXAMPLES}.")
    low, high, is_log = interval.start, interval.end, "log" in interval.tags
    assert low is not None and high is not None
    require(interval.tags <= {"log"}, f"{key}={text}: the only tag is log.")
    require(
        low < high and math.isfinite(high - low),
        f"{key}={text}: an interval runs from a lower number to a higher one.",
    )
    require(low > 0 or not is_log, f"{key}={text}: an interval with the tag log must lie above 0.")
    return Dimension((low, high), True, isinstance(low, int), is_log)
