"""A matrix of zeros and ones, a row a line, with or without separators."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbench.core.limits import check_code_size
from gbench.decoding.code import Code
from gbench.decoding.formats.rows import check_binary
from gbench.decoding.formats.text import Line, stacked


def read_dense(name: str, lines: list[Line]) -> Code:
    """Returns the code whose H has these lines as its rows, with or without separators.

    They must have no header line and no index column. An entry other than 0 or 1, or a line of
    another length, raises InputError.
    """
    n = len(_row(lines[0]))
    check_code_size(n, len(lines))
    rows = [_row(Line(x.number, x.text)) for x in lines]  # copies, so that no line keeps its words
    check_binary(rows)
    return Code.from_matrix(stacked(lines, rows, n), name)


def _row(line: Line) -> NDArray[Any]:
    digits = "".join(line.words)
    if len(line.words) in (1, len(digits)) and not digits.strip("01"):
        return np.frombuffer(digits.encode(), np.int8) - ord("0")
    return line.shifts
