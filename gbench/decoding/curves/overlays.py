"""Reads published curves, to draw them beside ours: tables, AFF3CT's output and digitised plots."""

import re
from collections.abc import Sequence
from pathlib import Path

from gbench.core.files import Json
from gbench.core.shell import override
from gbench.core.tables import NUMBER, TextTable, text_lines, with_header, without_header
from gbench.errors import InputError, require

_LIMITS = dict.fromkeys(("ebn0_db", "esn0_db"), (-100, 100))
_LIMITS |= dict.fromkeys(("p", "fer", "ber"), (0, 1))
_RATES = ("fer", "ber")
# Headers, by their letters and digits alone. AFF3CT calls p EP, and its frame errors FE.
_HEADERS = {"ebn0": "ebn0_db", "ebno": "ebn0_db", "esn0": "esn0_db", "bler": "fer", "ep": "p"}
_MOST_BYTES = 2**20


def read_overlays(typed: Sequence[str], axis: str) -> list[Json]:
    """Reads published curves from the files named in `typed`, and returns a row for each point.

    `axis` is "ebn0_db", "esn0_db" or "p". A row has that column, "fer" and "ber" (None where the
    file gives none), the role "overlay", and the file's name as its "decoder". FILE:fer and
    FILE:ber say what the second column of a file with no header holds. It raises InputError for a
    file that is unreadable, over 1 MiB, or not one curve along `axis`.
    """
    files = [_parted(text) for text in dict.fromkeys(typed)]
    is_clear = len({path.stem for path, _ in files}) == len(files)
    rows = []
    for path, rate in files:
        name = {"role": "overlay", "decoder": path.stem if is_clear else str(path)}
        try:
            require(path.stat().st_size <= _MOST_BYTES, "it is larger than the limit of 1 MiB.")
            points = _points(*_table(path, axis, rate), axis)
        except (InputError, OSError) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else error
            raise InputError(f"overlay={path}: {cause}") from error
        name |= {"axis": axis} if axis == "esn0_db" else {}
        rows += [name | point | {"estimator": "published"} for point in points]
    return rows


def _parted(text: str) -> tuple[Path, str]:
    file, _, rate = text.rpartition(":")
    if file and (rate := _key(rate)) in _RATES:
        return Path(file).expanduser(), rate
    return Path(text).expanduser(), ""


def _key(header: str) -> str:
    """Returns gbench's name for the column with this header.

    >>> _key("# Eb/N0 (dB)"), _key("BLER"), _key("Es/N0")
    ('ebn0_db', 'fer', 'esn0_db')
    """
    letters = re.sub(r"[\W_]", "", header.lower()).removesuffix("db")
    return _HEADERS.get(letters, letters) + "%" * ("%" in header)


def _table(path: Path, axis: str, rate: str) -> tuple[TextTable, list[str]]:
    """Returns the file's table, and gbench's name for each of its columns.

    The header is the first line that names `axis` and a rate. A file with none must have two
    columns, of which the second is `rate` ("fer" or "ber"), or it raises InputError.
    """
    lines = text_lines(path)
    if not any(set(line) & set(",;\t|") for line in lines if not _is_comment(line)):
        lines = ["\t".join(line.lstrip("# ").split()) if _is_row(line) else line for line in lines]
    keys = [set(map(_key, re.split(r"[,;\t|]", line))) for line in lines]
    rows = ["" if _is_comment(line) else line for line in lines]
    if headers := [i for i, own in enumerate(keys) if axis in own and own & set(_RATES)]:
        start = headers[0]
        table = with_header([""] * start + [lines[start]] + rows[start + 1 :], bool, "", start)
        names = list(map(_key, table.names))
        require(not rate or rate in names, f"its header has no {rate}.")
        return table, names
    require(
        not any(own & {axis, *_RATES} for own in keys),
        f"it has no header line with {axis}, and fer or ber. Es/N0 or an SNR is no Eb/N0.",
    )
    numbered = (i for i, line in enumerate(rows) if re.search(r"(^|[,;\t|])\W*\d", line))
    start = next(numbered, 0)
    table = without_header([""] * start + rows[start:])
    require(len(table.names) == 2, f"it has no header line with {axis}, and fer or ber.")
    ways = " or ".join(override("overlay", f"{path}:{each}") for each in _RATES)
    require(rate, f"no header says which rate it holds. If it starts with {axis}, type {ways}.")
    return table, [axis, rate]


def _is_comment(line: str) -> bool:
    """Whether the line starts with a # that is no spreadsheet's error, such as #N/A or #REF!."""
    return bool(re.match(r"[\"' \t]*#(?!N/A|[A-Z/0]+[!?])", line))


def _is_row(line: str) -> bool:
    """Whether the line is data or a header, which NumPy writes as a comment."""
    return not _is_comment(line) or bool(set(map(_key, line.split())) & set(_RATES))


def _points(table: TextTable, names: list[str], axis: str) -> list[Json]:
    for key in (axis, *_RATES):
        require(names.count(key) < 2, f"it has two columns for {key}.")
    points = []
    for line, cells in table.rows:
        own = dict(zip(names, cells, strict=True))
        point = {key: _number(table, line, key, own.get(key, "")) for key in (axis, *_RATES)}
        require(point[axis] is not None, f"line {line} has no {axis}.")
        # Where AFF3CT has seen no error, it prints the rates that one error would give.
        points.append(point | dict.fromkeys(_RATES if own.get("fe") == "0" else ()))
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
