"""A table that was pasted together may hold a run twice, or the runs of different sweeps."""

from collections.abc import Sequence
from pathlib import Path

from gbench.core.files import Json
from gbench.errors import InputError
from gbench.store.table import NUMERIC
from gbench.tasks import TASKS

_PROVENANCE = ("device", "backend", "wall_s", "gbench_version", "sweep")
_APART = "its own file, or name every key that varies in the column swept"


def distinct_runs(rows: Sequence[Json], source: Path) -> list[Json]:
    """Returns the rows of one sweep's results.csv, with each point and seed once.

    It refuses rows of one point that differ in a setting which is not swept, and rows of one point
    and seed whose results differ. `source` only names the file in those errors.
    """
    task, keys = TASKS[rows[0]["task"]], str(rows[0].get("swept") or "").split()
    # A data set may give its seeds training sets of slightly different sizes.
    settings = [name for name in (*task.settings, "delta") if name != "m"]
    results = [
        name
        for name in rows[0]
        if (name in task.types or name.startswith(NUMERIC)) and name not in _PROVENANCE
    ]
    points: dict[tuple[object, ...], Json] = {}
    runs: dict[tuple[object, ...], Json] = {}
    for row in rows:
        point = tuple(row.get(key) for key in keys)
        place = ", ".join(f"{key}={row.get(key)}" for key in (*keys, "seed"))
        first = points.setdefault(point, row)
        stated = [name for name in settings if None not in (first.get(name), row.get(name))]
        if name := _difference(first, row, stated):
            raise InputError(
                f"{source} has rows that differ in {name}, at {place}. Give each sweep {_APART}."
            )
        if name := _difference(runs.setdefault((*point, row.get("seed")), row), row, results):
            raise InputError(
                f"{source} has two rows for {place}, which differ in {name}. If they are one run, "
                f"delete one. If not, give each sweep {_APART}."
            )
    return list(runs.values())


def _difference(first: Json, second: Json, columns: Sequence[str]) -> str | None:
    return next((name for name in columns if first.get(name) != second.get(name)), None)
