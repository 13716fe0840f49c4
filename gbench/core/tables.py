"""Splits a CSV file into a header and rows, also after a spreadsheet has saved it."""

import bz2
import csv
import gzip
import io
import itertools
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from gbench.core.table_formats import FORMATS, as_csv
from gbench.errors import InputError, require

NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf)", re.IGNORECASE | re.ASCII)
COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TITLE_LINES = 20


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are text, without the spaces around them."""

    names: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line number, and a cell for each name
    delimiter: str
    titles: tuple[int, ...] = ()  # the numbers of the lines above the header that are not empty

    def digits(self, cell: str) -> str:
        """Returns a cell's text as `float` reads it, with "-" for a Unicode minus sign.

        Commas become decimal points, unless the comma is the table's delimiter.
        """
        digits = cell.replace("\u2212", "-")
        return digits if self.delimiter == "," else digits.replace(",", ".")


def read_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> TextTable:
    """Reads a file's lines as `with_header` does, and refuses repeated names in any letter case."""
    table = with_header(text_lines(path), is_header, wanted)
    counts = Counter(name.lower() for name in table.names)
    repeated = {name for name in table.names if name and counts[name.lower()] > 1}
    require(not repeated, f"it has two columns named {', '.join(sorted(repeated))}.")
    return table


def text_lines(path: Path) -> list[str]:
    """Returns the lines of a UTF-8 file, which may be compressed, with their line endings.

    A file of one of the `FORMATS`, such as .xlsx, gives the lines of its table as CSV.
    """
    with _text(path) as file:
        return file.readlines()


def with_header(
    lines: list[str], is_header: Callable[[list[str]], bool], wanted: str, first: int = 0
) -> TextTable:
    """Splits lines into a table, and leaves out empty rows and repeats of the header.

    The header must be within 20 lines of `first` and have two names or more. It decides the
    delimiter: a comma, semicolon, tab or bar. It raises InputError if there is no header, or if a
    row has too few cells or too many filled ones.

    Args:
        lines: As `text_lines` gives them.
        is_header: Gets a line's cells in lower case. The first line that it accepts is the header.
        wanted: Ends the message "it has no header line with ...".
        first: The index of the first line that may be the header.
    """
    start, delimiter, names = _find_header(lines, is_header, wanted, first)
    rows = [row for row in _rows(lines, start + 1, delimiter, len(names)) if row[1] != names]
    above = enumerate(lines[:start], 1)
    titles = tuple(number for number, line in above if line.replace(delimiter, "").strip())
    return TextTable(names, rows, delimiter, titles)


def without_header(lines: list[str]) -> TextTable:
    """Splits lines that have no header into a table. Columns are named by number, from 1.

    The delimiter is the first of tab, semicolon, bar and comma that splits each of the first 20
    lines with text. It raises InputError if none does, or if a row does not fit the columns.
    """
    first = list(itertools.islice(filter(str.strip, lines), _TITLE_LINES))
    # The comma comes last, since beside another delimiter it is a decimal point.
    for delimiter in "\t;|,":
        cells = [_cells(line, delimiter) for line in first]
        if min(map(len, cells), default=0) > 1:
            # A spreadsheet may add empty columns.
            width = max((i + 1 for row in cells for i, cell in enumerate(row) if cell), default=1)
            names = [str(number + 1) for number in range(width)]
            return TextTable(names, list(_rows(lines, 0, delimiter, width)), delimiter)
    raise InputError("its lines are not all cells with commas, semicolons or tabs between them.")


def text_bytes(path: Path) -> int:
    """Returns the bytes of a table's unpacked text, or of the file for one of the `FORMATS`."""
    if path.suffix.lower() in FORMATS:
        return path.stat().st_size  # or more, which shows only once it is read
    with _text(path) as file:
        return file.seek(0, io.SEEK_END)


@contextmanager
def _text(path: Path) -> Iterator[IO[str]]:
    if path.suffix.lower() in FORMATS:
        yield io.StringIO(as_csv(path), newline="")
        return
    opener = COMPRESSIONS.get(path.suffix.lower(), open)
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError("it is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if opener is open:
            raise
        raise InputError(f"it cannot be unpacked as {path.suffix} ({error}).") from error


def _parsed(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"it cannot be read as CSV: {error}.") from error


def _cells(line: str, delimiter: str) -> list[str]:
    return next(_parsed([line], delimiter), (0, []))[1]


def _rows(
    lines: list[str], start: int, delimiter: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    for number, cells in _parsed(lines[start:], delimiter):
        line = start + number
        if any(cells):
            require(
                len(cells) >= width and not any(cells[width:]),
                f"line {line} has {len(cells)} cells, and the table has {width} columns.",
            )
            yield line, cells[:width]


def _find_header(
    lines: list[str], is_header: Callable[[list[str]], bool], wanted: str, first: int
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[first : first + _TITLE_LINES], first):
        for delimiter in ",;\t|":
            header = _cells(line, delimiter)
            if sum(map(bool, header)) > 1 and is_header([name.lower() for name in header]):
                while not header[-1]:
                    header.pop()
                return number, delimiter, header
    raise InputError(f"it has no header line with {wanted}.")
