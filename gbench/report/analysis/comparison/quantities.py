"""Which columns a comparison covers, on what scale, and what noise the samples give each.

Every quantity is put on a scale on which a difference of 0.01 is a change of 1%. Errors and limits
are logarithms. A gap may be negative, so it is counted in units of the test error.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from gbench.core.files import Json
from gbench.report.analysis.means import column_mean

_GAPS = ("gap", "gap_paired")
_LIMITS = re.compile(r"error_bound|bound_.*|certificate(?!_(bits|method|joint)$)(_.*)?")
_ERRORS = re.compile(r"(certified_)?test_.*|.*_(error|fer)")
_NO_ERRORS = re.compile(r"test_(frames|samples)|.*_(lo|hi)|(status|measure)_.*")
_Z = 1.96


def is_compared(column: str) -> bool:
    """Whether a column holds an error, a risk, a gap, a bound or a certificate."""
    is_error = _ERRORS.fullmatch(column) and not _NO_ERRORS.fullmatch(column)
    return bool(column in _GAPS or _LIMITS.fullmatch(column) or is_error)


def is_of_certificate(column: str) -> bool:
    """Whether a column holds a certificate, or an error of the predictor that it certifies."""
    return column.startswith("certifi")


def is_decisive(column: str) -> bool:
    """Whether a column holds a test result or a certificate, which must agree for sweeps to agree.

    Train errors, gaps and bounds can show that sweeps differ. But they are often near 0 or vary
    widely with the seed, and then no number of seeds that anyone runs would show them equal.
    """
    return column.startswith(("test_", "certificate"))


@dataclass(frozen=True)
class Scale:
    """The scale on which two sweeps' values of one quantity are compared, where 0.01 is about 1%.

    Errors and limits become logarithms. A gap may be negative, so it is divided by `unit`, which is
    about the test error.
    """

    floors: tuple[float, float]  # the least deviation that a seed can have, in either sweep
    offset: float = 0.0  # added before the logarithm, since a count of errors may be 0
    unit: float | None = None  # for a gap, which is divided by this instead

    @classmethod
    def of(cls, column: str, first: Sequence[Json], second: Sequence[Json]) -> "Scale":
        """Chooses the scale for a column, from the rows of each sweep that have a value in it."""
        if _LIMITS.fullmatch(column):
            floor = min(_holdout_noise(column, first), _holdout_noise(column, second))
            return cls((floor, floor))
        if column in _GAPS:
            a, b = (column_mean(rows, f"{column}_se") or 0.0 for rows in (first, second))
            unit = (column_mean([*first, *second], "test_error") or 0.0) + max(a, b) or 1.0
            return cls((a / unit, b / unit), unit=unit)
        a, b = _standard_error(column, first), _standard_error(column, second)
        offset = max(min(a, b), 1e-300)
        x, y = ((column_mean(rows, column) or 0.0) + offset for rows in (first, second))
        return cls((min(a / x, 1), min(b / y, 1)), offset)

    def place(self, value: float) -> float:
        """Returns value / `unit` for a gap, and otherwise ln(value + `offset`), kept finite."""
        if self.unit:
            return value / self.unit
        return math.log(min(max(value + self.offset, 1e-300), 1e300))

    def value(self, place: float) -> float:
        """Returns place · `unit` for a gap, and otherwise exp(place) − `offset`, at least 0."""
        return place * self.unit if self.unit else max(math.exp(place) - self.offset, 0.0)

    def change(self, distance: float) -> float:
        """Turns a distance on the scale into a difference for gaps, and otherwise a factor."""
        return distance * self.unit if self.unit else math.exp(min(distance, 700))


def _standard_error(column: str, rows: Sequence[Json]) -> float:
    """Returns the standard error of one seed's error rate, from its number of samples."""
    rate = min(column_mean(rows, column) or 0.0, 1)
    low, high = column_mean(rows, f"{column}_lo"), column_mean(rows, f"{column}_hi")
    if low is not None and high is not None:
        return (high - low) / (2 * _Z)
    tested = column_mean(rows, "test_frames") or column_mean(rows, "test_samples")
    if not tested:
        return 0.0
    count = (column_mean(rows, "m") or tested) if re.search("train|margin", column) else tested
    if column != "test_error" and not column.endswith("_fer"):
        # A frame has many bits, so it is worth several samples. The test error shows how many.
        error, noise = column_mean(rows, "test_error") or 0.0, _standard_error("test_error", rows)
        count *= max(1, error * (1 - error) / (tested * noise**2)) if noise else 1
    return math.sqrt((rate * (1 - rate) + 1 / count) / count)


def _holdout_noise(column: str, rows: Sequence[Json]) -> float:
    """The relative deviation of a limit from held-out samples, and otherwise 0.

    Such a limit lies about two standard errors above its count.
    """
    error = column_mean(rows, "certified_holdout_error") if is_of_certificate(column) else None
    if error is not None and column != "certificate":
        error = column_mean(rows, column.replace("certificate", "certified_test"))
    limit = column_mean(rows, column)
    return 0.0 if error is None or not limit else max(0.0, 1 - error / limit) / _Z
