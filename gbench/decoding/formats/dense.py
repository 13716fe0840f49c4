"""A matrix of zeros and ones, a row a line, with or without separators."""

import numpy as np

from gbench.core.limits import check_code_size
from gbench.decoding.code import Code, Indices
from gbench.decoding.formats.rows import not_binary
from gbench.decoding.formats.text import Line, check_width


def read_dense(name: str, lines: list[Line]) -> Code:
    """Returns the code whose H has these lines as its rows, with or without separators.

    They must have no header line and no index column. An entry other than 0 or 1, or a line of
    another length, raises InputError.
    """
    n = len(_row(lines[0]))
    ones, edges = [], 0
    for line in lines:
        row = _row(Line(line.number, line.text))  # a copy, so that parsed rows are not kept
        if (wrong := row[(row < 0) | (row > 1)]).size:
            word = line.words[list(row).index(wrong[0])]
            where = f"line {line.number} has {word} where 0 or 1 belongs"
            raise not_binary([each.shifts for each in lines], where)
        check_code_size(n, len(lines))
        check_width(line, len(row), n)
        ones.append(np.flatnonzero(row))
        edges += len(ones[-1])
        check_code_size(n, edges=edges)
    check = np.repeat(np.arange(len(ones)), [len(columns) for columns in ones])
    return Code.from_edges(name, (len(lines), n), check, np.concatenate(ones))


def _row(line: Line) -> Indices:
    digits = "".join(line.words)
    if len(line.words) in (1, len(digits)) and not digits.strip("01"):
        return np.frombuffer(digits.encode(), np.uint8).astype(np.int64) - ord("0")
    return line.shifts
