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
    """Returns the rows as CSV text, with the given `columns` first and then all their others.

    None is an empty cell, and bools are true or false. Text that a spreadsheet would take for a
    formula gets an apostrophe in front, which `read_csv` removes.
    """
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
    """Returns the rows of a CSV file as dicts of numbers, bools and text, with None if empty.

    The header is the first line with all the `required` and `present` columns, and only the former
    must be filled. A column of results.csv keeps its type, unless it is among `numbers`, which are
    floats. Others are numbers where they look so. A bad cell raises InputError with its line.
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
    """Returns the headers in gbench's own letter case, which a spreadsheet may have changed.

    The case of the swept keys comes from the column `swept`.
    """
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
