"""Means over seeds, for the terminal and for the report. It needs no pandas, to start quickly."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from gbench.core.files import Json

# These keys only choose a method of certification, which changes no model, error or bound.
CERTIFICATION_KEYS = ("certify", "holdout")


@dataclass(frozen=True)
class PointMeans:
    """The means at one point of a sweep."""

    point: tuple[Any, ...]  # the values of the swept keys
    seeds: int
    means: list[float | None]  # None for a column in which no seed has a value


def means_over_seeds(
    rows: Iterable[Json], keys: Sequence[str], columns: Sequence[str]
) -> list[PointMeans]:
    """Returns the means of `columns` for each setting of `keys`, in the order of the rows.

    A seed counts once at each point, however many methods have certified its model.

    >>> rows = [{"m": 9, "seed": seed, "gap": gap} for seed, gap in ((0, 1.0), (0, 1.0), (1, 4.0))]
    >>> means_over_seeds(rows, ["m"], ["gap", "bound"])
    [PointMeans(point=(9,), seeds=2, means=[2.5, None])]
    """
    points: dict[tuple[Any, ...], dict[Any, Json]] = {}
    for row in rows:
        points.setdefault(tuple(row.get(key) for key in keys), {}).setdefault(row.get("seed"), row)
    return [
        PointMeans(point, len(seeds), [column_mean(seeds.values(), name) for name in columns])
        for point, seeds in points.items()
    ]


def column_mean(rows: Iterable[Json], name: str) -> float | None:
    """Returns the mean of a column's filled cells, or None if it has none."""
    cells = (row.get(name) for row in rows)
    values = [x for x in cells if x is not None and x == x]  # pandas has NaN for an empty cell
    return sum(values) / len(values) if values else None
