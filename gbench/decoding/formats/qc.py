"""Base matrices of quasi-cyclic codes.

AFF3CT's form has a header "columns rows Z", then the shifts, and may end with a line that has
0 for each block of columns that is punctured. Without a header, Z comes from `code.lift`.
"""

import numpy as np

from gbench.decoding.code import Code, Indices
from gbench.decoding.formats.text import Line, check_width
from gbench.errors import require
from gbench.limits import check_code_size


def has_header(lines: list[Line]) -> bool:
    if len(lines) < 2 or len(lines[0].words) != 3:
        return False
    columns, rows, _ = lines[0].values
    # A bare matrix of three columns starts with three numbers too.
    if len(lines[1].words) == 3:
        return bool(columns == 3 and len(lines) - 1 in (rows, rows + 1))
    return bool(columns > 1)


def read_qc(name: str, lines: list[Line], lift: int | None) -> Code:
    if not has_header(lines):
        require(lift, 'there is no header "columns rows Z". Add code.lift=Z.')
        columns = len(lines[0].words)
        check_code_size(columns * (lift or 0), len(lines) * (lift or 0))
        return expand_bare(name, _matrix(lines, columns), lift or 0)

    columns, rows, size = map(int, lines[0].values)
    require(min(columns, rows, size) > 0, "the header must hold three positive numbers.")
    check_code_size(columns * size, rows * size)
    require(lift in (None, size), f"the header says Z = {size}, but code.lift={lift}.")
    require(
        len(lines) - 1 in (rows, rows + 1),
        f"the header promises {rows} rows, and {len(lines) - 1} follow.",
    )
    table = _matrix(lines[1:], columns)
    sent = table[rows:].ravel()
    require(
        np.isin(sent, (0, 1)).all(),
        f"line {lines[-1].number} follows the {rows} rows, so it must be a puncturing pattern "
        "of 0 and 1.",
    )
    return _expand(name, table[:rows], size, np.flatnonzero(sent == 0).tolist())


def expand_bare(name: str, shifts: Indices, lift: int) -> Code:
    """For a matrix that only `code.lift` says is a base matrix."""
    require(
        shifts.min() < 0 or shifts.max() > 1,
        "it holds only 0 and 1, as H itself does. Drop code.lift; or, if these are shifts, save "
        'them as text under a header "columns rows Z".',
    )
    return _expand(name, shifts, lift)


def _expand(name: str, shifts: Indices, lift: int, punctured: list[int] | None = None) -> Code:
    require(shifts.min() >= -1, f"{shifts.min()} is no shift. A zero block is -1.")
    # Standards scale shifts to a smaller Z by different rules, so none can be assumed.
    require(
        shifts.max() < lift,
        f"the shift {shifts.max()} is not below Z = {lift}. Check code.lift, or reduce the "
        "shifts by your standard's rule.",
    )
    return Code.from_shifts(name, shifts, lift, punctured or ())


def _matrix(lines: list[Line], columns: int) -> Indices:
    for line in lines:
        check_width(line, len(line.values), columns)
    return np.stack([line.values for line in lines])
