"""Reads published curves, to draw them beside ours."""

from collections.abc import Sequence
from pathlib import Path

from gbench.core.files import Json
from gbench.core.tables import NUMBER, TextTable, read_table
from gbench.errors import InputError, require

_LIMITS = {"ebn0_db": (-100, 100), "p": (0, 1), "fer": (0, 1), "ber": (0, 1)}
_MOST_BYTES = 2**20


def read_overlays(paths: Sequence[Path], axis: str) -> list[Json]:
    """A row for each point of each file. A curve is named after its file."""
    is_clear = len({path.stem for path in paths}) == len(set(paths))
    rows = []
    for path in dict.fromkeys(paths):
        name = {"role": "overlay", "decoder": path.stem if is_clear else str(path)}
        try:
            rows += [name | point | {"estimator": "published"} for point in _points(path, axis)]
        except (InputError, OSError) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else error
            raise InputError(f"overlay={path}: {cause}") from error
    return rows


def _points(path: Path, axis: str) -> list[Json]:
    require(path.stat().st_size <= _MOST_BYTES, "it is larger than the limit of 1 MiB.")
    table = read_table(
        path,
        lambda names: axis in names and ("fer" in names or "ber" in names),
        f"{axis}, and fer or ber",
    )
    points = []
    for line, cells in table.rows:
        own = dict(zip(map(str.lower, table.names), cells, strict=True))
        point = {key: _number(table, line, key, own.get(key, "")) for key in (axis, "fer", "ber")}
        require(point[axis] is not None, f"line {line} has no {axis}.")
        points.append(point)
    require(any(x["fer"] or x["ber"] for x in points), "it has no error rate above 0.")
    require(
        len({point[axis] for point in points}) == len(points),
        f"it has two lines with the same {axis}. Give each curve a file of its own.",
    )
    return points


def _number(table: TextTable, line: int, key: str, cell: str) -> float | None:
    if cell.lower() in ("", "-", "nan", "na", "n/a"):
        return None
    digits, (low, high) = table.digits(cell), _LIMITS[key]
    require(
        NUMBER.fullmatch(digits) and low <= float(digits) <= high,
        f"line {line} has {cell!r} for {key}, which must be a number from {low} to {high}.",
    )
    return float(digits)
