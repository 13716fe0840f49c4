"""A matrix of zeros and ones, a row a line, with or without separators."""

import numpy as np

from gbench.decoding.code import Code, Indices
from gbench.decoding.formats.text import Line, check_width
from gbench.errors import InputError
from gbench.limits import check_code_size


def read_dense(name: str, lines: list[Line]) -> Code:
    n = len(_row(lines[0]))
    check_code_size(n, len(lines))
    ones, edges = [], 0
    for line in lines:
        row = _row(Line(line.number, line.text))  # a copy, so that parsed rows are not kept
        check_width(line, len(row), n)
        if (wrong := row[(row < 0) | (row > 1)]).size:
            raise InputError(
                f"line {line.number} has {wrong[0]} where 0 or 1 belongs. For a base matrix, "
                "add code.lift=Z. For a table, remove its header row and index column."
            )
        ones.append(np.flatnonzero(row))
        edges += len(ones[-1])
        check_code_size(n, edges=edges)
    check = np.repeat(np.arange(len(ones)), [len(columns) for columns in ones])
    return Code.from_edges(name, (len(lines), n), check, np.concatenate(ones))


def _row(line: Line) -> Indices:
    digits = "".join(line.words)
    if len(line.words) in (1, len(digits)) and not digits.strip("01"):
        return np.frombuffer(digits.encode(), np.uint8).astype(np.int64) - ord("0")
    return line.values
