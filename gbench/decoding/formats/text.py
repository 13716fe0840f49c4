"""Splits a text file into numbered lines of whole numbers."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gbench.decoding.code import Indices
from gbench.errors import InputError, require

# A spreadsheet's #DIV/0! or #N/A is a broken cell, not a comment. Its sep= line is one.
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)|%|//|^sep=")
_BRACKETS = str.maketrans("[]{}\"'\u2212", "      -")
_DELIMITER = re.compile(r"[,;|]")
_ZERO_BLOCKS = ("-", "--", "\u2013", "\u2014", "nan")


@dataclass(frozen=True)
class Line:
    """A line of a text file that holds something, with its `number` in the file, from 1.

    Its `text` has no comment, no brackets, and no delimiters at either end.
    """

    number: int
    text: str
    starts_empty: bool = False  # whether its first cell was empty

    @cached_property
    def words(self) -> list[str]:
        cells = _DELIMITER.split(self.text)
        if not all(cell.strip() for cell in cells):
            raise InputError(f"line {self.number} has an empty cell. Write a number in each.")
        words = " ".join(cells).split()
        require(
            len(cells) == 1 or len(words) == 1 + max(map(self.text.count, ",;|")),
            f"line {self.number} mixes separators. Write one row a line, with no decimal commas.",
        )
        return words

    @cached_property
    def values(self) -> Indices:
        return self._whole(self.words)

    @cached_property
    def shifts(self) -> Indices:
        """The line's whole numbers, with -1 for a dash or NaN, which mark a zero block."""
        return self._whole(["-1" if word.lower() in _ZERO_BLOCKS else word for word in self.words])

    @property
    def is_numbers(self) -> bool:
        try:
            return len(self.shifts) > 0
        except InputError:
            return False

    def _whole(self, words: list[str]) -> Indices:
        numbers = np.array([number_or_nan(word) for word in words])
        wrong = (numbers != np.rint(numbers)) | (np.abs(numbers) > 2**53)
        if wrong.any():
            raise InputError(
                f"line {self.number} has {words[wrong.argmax()][:20]!r} where a whole number "
                "belongs. For a header row, add code.header=true. Start any other text with #."
            )
        return numbers.astype(np.int64)


def number_or_nan(word: str) -> float:
    """Returns the number that `word` spells, or NaN if it is none."""
    try:
        return float(word)
    except ValueError:
        return np.nan


def read_lines(path: Path) -> list[Line]:
    """Returns the file's lines that hold something, without comments, brackets and quotes.

    A comment starts with #, % or //. It raises InputError for a zip file, a file with NUL bytes, or
    one with no such line.
    """
    # Only ASCII matters, so a comment in another encoding does no harm.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    require(not text.startswith("PK\x03"), "this is a workbook or a zip file. Save it as CSV.")
    require("\0" not in text, "this is not UTF-8 text. Save it as UTF-8, .npy, .npz or .mat.")
    lines = []
    for number, raw in enumerate(text.split("\n"), start=1):
        content = _COMMENT.split(raw, maxsplit=1)[0].translate(_BRACKETS).rstrip()
        if bare := content.strip().strip(",;| \t"):
            by_tab = content.lstrip(" ").startswith("\t") and "\t" in bare and "," not in bare
            lines.append(Line(number, bare, by_tab or content.lstrip()[0] in ",;"))
    require(lines, "the file holds no numbers.")
    return lines


def stacked(lines: list[Line], rows: list[Indices], columns: int) -> Indices:
    """Returns a matrix of the `rows` read from `lines`, or refuses one of another width."""
    for line, row in zip(lines, rows, strict=True):
        require(
            len(row) == columns,
            f"line {line.number} has {len(row)} entries where the matrix has {columns} columns.",
        )
    return np.stack(rows)
