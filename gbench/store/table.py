"""Rows to CSV and back, also after a spreadsheet has saved the file."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from gbench.core.files import Json
from gbench.core.tables import NUMBER, TextTable, read_table
from gbench.errors import InputError, require
from gbench.tasks import TASKS

# A spreadsheet would run text that starts with one of these; an apostrophe keeps it text.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "'")
_SPELLED = (bool, str)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")


def column_order(rows: Sequence[Json], columns: Iterable[str] = ()) -> list[str]:
    """Lists the given columns, and then the rows' others in the order in which they appear."""
    return list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))


def format_csv(rows: Sequence[Json], columns: Iterable[str] = ()) -> str:
    """Returns the rows as CSV text, with the given `columns` first."""
    names = column_order(rows, columns)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    for row in rows:
        writer.writerow([_cell(x) if isinstance(x, _SPELLED) else x for x in map(row.get, names)])
    return text.getvalue()


def _cell(value: bool | str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if value.startswith(_GUARDED) else value


def read_csv(
    path: Path,
    required: Sequence[str] = (),
    present: Sequence[str] = (),
    numbers: Sequence[str] = (),
) -> list[Json]:
    """Reads the rows of a CSV file. An empty cell is None, and is refused if `required`.

    The header is the first line with all the `required` and `present` columns. Those in `numbers`
    hold numbers, whatever a column of that name holds in results.csv.
    """
    needed = (*required, *present)
    wanted = f"{' and '.join(needed) or 'columns'}. Keep gbench's headers"
    place = str(path)
    try:
        table = read_table(path, lambda names: set(needed) <= set(names), wanted)
        names = _as_written(table)
        types = _TYPES | dict.fromkeys(numbers, float)
        kinds = [float if name.startswith(NUMERIC) else types.get(name) for name in names]
        rows = []
        for line, cells in table.rows:
            place, columns = f"{path}: line {line}", zip(names, cells, kinds, strict=True)
            row = {name: _value(table, name, cell, kind) for name, cell, kind in columns if name}
            for name in required:
                require(row[name] is not None, f"{name} is empty.")
            rows.append(row)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    return rows


NUMERIC = ("bound_", "measure_", "certified_")
_OF_RISKS = ("test_", "certificate_")
_TYPES = {name: kind for task in TASKS.values() for name, kind in task.types.items()}


def _as_written(table: TextTable) -> list[str]:
    """Restores the headers' letter case. The column `swept` has that of the swept keys."""
    lowered = [name.lower() for name in table.names]
    is_ours = "swept" in lowered and table.rows
    swept = table.rows[0][1][lowered.index("swept")].split() if is_ours else []
    known = {name.lower(): name for name in (*swept, *_TYPES)}
    # A user's own names may have capitals, so only a changed prefix shows a change.
    own = (*NUMERIC, *_OF_RISKS, "status_")
    names = []
    for name, low in zip(table.names, lowered, strict=True):
        was_changed = (is_ours or low.startswith(own)) and not name.startswith(own)
        names.append(known.get(low, low if was_changed else name))
    return names


def _value(table: TextTable, name: str, cell: str, kind: type | None) -> Any:
    if not cell or (kind in (int, float, bool) and cell.lower() in ("nan", "na", "n/a", "#n/a")):
        return None
    if kind is bool:
        require(
            cell.lower() in ("true", "false", "1", "0"), f"{name} is {cell!r}, not true or false."
        )
        return cell.lower() in ("true", "1")
    digits = table.digits(cell)
    if kind is str or (kind is None and not NUMBER.fullmatch(digits)):
        return cell[1:] if cell[0] == "'" and cell[1:].startswith(_GUARDED) else cell
    require(
        NUMBER.fullmatch(digits) and not (kind is int and _GROUPED.fullmatch(cell)),
        f"{name} is {cell!r}, which is not a plain number. Save numbers without thousands "
        "separators, units or percent signs.",
    )
    number = float(digits)
    require(kind is not int or number.is_integer(), f"{name} is {cell}, not a whole number.")
    return int(number) if kind is not float and number.is_integer() else number
