"""Rows to CSV and back, also after a spreadsheet has saved the file."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from gbench.errors import InputError, require
from gbench.files import Json
from gbench.tasks import TASKS, task_plan
from gbench.tasks.contract import LEADING_COLUMNS, TRAILING_COLUMNS

# A spreadsheet would run text that starts with one of these; an apostrophe keeps it text.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "'")
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")


def format_csv(rows: Sequence[Json], columns: Iterable[str] = ()) -> str:
    """The given columns first, then any others in the order in which they appear."""
    names = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    writer.writerows([_cell(row.get(name)) for name in names] for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(_GUARDED) else value


def read_csv(path: Path, required: Sequence[str] = ()) -> list[Json]:
    """Empty cells become None. The header is the first line with all `required` columns."""
    try:
        return _parse(path.read_text(encoding="utf-8-sig"), required)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def _parse(text: str, required: Sequence[str]) -> list[Json]:
    lines = text.splitlines(keepends=True)
    start, delimiter, names = _find_header(lines, required)
    types = LEADING_COLUMNS | TRAILING_COLUMNS
    for task in TASKS:
        types |= task_plan(task).COLUMNS
    repeated = {name for name in names if name and names.count(name) > 1}
    require(not repeated, f"it has two columns named {', '.join(repeated)}.")
    types |= {name: float for name in names if name.startswith("bound_")}

    rows = []
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    for raw in reader:
        cells, line = [cell.strip() for cell in raw], start + 1 + reader.line_num
        if not any(cells) or cells[: len(names)] == names:
            continue
        require(
            len(cells) >= len(names) and not any(cells[len(names) :]),
            f"line {line} has {len(cells)} cells under {len(names)} headers.",
        )
        try:
            row = {
                name: _value(name, cell, types.get(name), delimiter)
                for name, cell in zip(names, cells, strict=False)
                if name
            }
            for name in required:
                require(row[name] is not None, f"{name} is empty.")
        except InputError as error:
            raise InputError(f"line {line}: {error}") from error
        rows.append(row)
    return rows


def _find_header(lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:20]):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [cell.strip() for cell in cells]
            if len(header) > 1 and set(required) <= set(header):
                while not header[-1]:
                    header.pop()
                return number, delimiter, header
    raise InputError(
        f"it has no header line with {' and '.join(required) or 'columns'}. Keep gbench's headers."
    )


def _value(name: str, cell: str, kind: type | None, delimiter: str) -> Any:
    if not cell or (kind in (int, float) and cell.lower() in ("nan", "na", "n/a", "#n/a")):
        return None
    digits = cell.replace("\u2212", "-")
    digits = digits if delimiter == "," else digits.replace(",", ".")
    if kind is str or (kind is None and not _NUMBER.fullmatch(digits)):
        return cell[1:] if cell[0] == "'" and cell[1:].startswith(_GUARDED) else cell
    require(
        _NUMBER.fullmatch(digits) and not (kind is int and _GROUPED.fullmatch(cell)),
        f"{name} is {cell!r}, which is not a plain number. Save numbers without thousands "
        "separators, units or percent signs.",
    )
    number = float(digits)
    require(kind is not int or number.is_integer(), f"{name} is {cell}, not a whole number.")
    return int(number) if kind is not float and number.is_integer() else number
