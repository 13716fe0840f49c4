"""Takes a header row and an index column off a matrix in text, and never guesses either."""

import re

import numpy as np

from gbench.decoding.formats.text import Line, number_or_nan
from gbench.errors import require

_FIRST_CELL = re.compile(r"[^,;|\s]+\s*[,;|]?\s*")


def table_body(
    lines: list[Line], header: bool | None, index: bool | None, least: int
) -> list[Line]:
    """Returns the lines without the first row if `header`, and the first column if `index`.

    Where either is None, it refuses a row or column that may be one, but takes a header's empty
    first cell to mean an index column. A first column that counts up is in doubt only if there are
    at least `least` rows. It also refuses an empty first cell, or one between tabs.
    """
    first, body = lines[0], lines[1:] if header else lines
    require(body, "the file ends after its header.")
    if header is None and len(lines) > 1:
        is_counting = first.is_numbers and len(first.words) > 2 and _counts_up(first.words)
        require(
            not is_counting,
            f"line {first.number} counts the columns, so it may be a header row. If it is, add "
            "code.header=true; if it is a row of the matrix, code.header=false.",
        )
    for line in body:
        require(
            not line.starts_empty and not re.search(r"\t *\t", line.text),
            f"line {line.number} has an empty cell. Write a number in each, or if the first column "
            "is empty, remove it.",
        )
    # pandas and R leave the index column's header empty, or leave it out.
    if index is None and header and first.starts_empty:
        index = True
    if index is None and len(body) >= least and len(body[0].words) > 1:
        require(
            not _counts_up([re.split(r"[,;|\s]", line.text, maxsplit=1)[0] for line in body]),
            "its first column counts the rows, so it may be an index column. If it is, add "
            "code.index=true; if it is a column of the matrix, code.index=false.",
        )
    if not index:
        return body
    return [Line(line.number, _FIRST_CELL.sub("", line.text, count=1)) for line in body]


def _counts_up(words: list[str]) -> bool:
    numbers = np.array([number_or_nan(word) for word in words])
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())
