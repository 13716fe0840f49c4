"""Base matrices of quasi-cyclic codes.

AFF3CT's form has a header "columns rows Z", then the shifts, and may end with a line that has
0 for each block of columns that is punctured. Without a header, Z comes from `code.lift`.
"""

import numpy as np
from numpy.typing import ArrayLike

from gbench.core.limits import check_code_size
from gbench.decoding.code import Code, Indices
from gbench.decoding.formats.rows import could_be_rows
from gbench.decoding.formats.table import table_body
from gbench.decoding.formats.text import Line, stacked
from gbench.errors import require


def has_header(lines: list[Line]) -> bool:
    """Whether the first line is the header "columns rows Z" of a base matrix.

    Three numbers count as one unless the lines fit a bare matrix or lists of bits better.
    """
    if len(lines) < 2 or len(lines[0].words) != 3 or not lines[0].is_numbers:
        return False
    columns, rows, _ = lines[0].shifts
    # A bare matrix of three columns starts with three numbers too, and so may a list of bits.
    if len(lines[1].words) == 3:
        return bool(columns == 3 and len(lines) - 1 in (rows, rows + 1))
    return bool(columns > 1) and not (
        all(x.is_numbers for x in lines)
        and could_be_rows([x.shifts for x in lines])
        and columns != len(lines[1].words)
    )


def read_bare_base(name: str, lines: list[Line], lift: int, is_certain: bool) -> Code:
    """Returns the quasi-cyclic code, with Z = `lift`, whose base matrix is these lines of shifts.

    Unless `is_certain`, it refuses lines that may be H itself or lists of bits.
    """
    columns = len(lines[0].words)
    check_code_size(columns * lift, len(lines) * lift)
    return expand_bare(name, stacked(lines, [x.shifts for x in lines], columns), lift, is_certain)


def read_qc(name: str, lines: list[Line], lift: int | None) -> Code:
    """Returns the quasi-cyclic code of a base matrix under a header "columns rows Z".

    One more line may follow, with 0 for each punctured block of columns and 1 for the others. Z
    comes from the header, and a `lift` is only checked to equal it.
    """
    columns, rows, size = map(int, lines[0].values)
    require(min(columns, rows, size) > 0, "the header must hold three positive numbers.")
    check_code_size(columns * size, rows * size)
    require(lift in (None, size), f"the header says Z = {size}, but code.lift={lift}.")
    require(
        len(lines) - 1 in (rows, rows + 1),
        f"the header promises {rows} rows, and {len(lines) - 1} follow.",
    )
    body = table_body(lines[1:], header=False, index=False, least=0)
    table = stacked(body, [line.shifts for line in body], columns)
    sent = table[rows:].ravel()
    require(
        np.isin(sent, (0, 1)).all(),
        f"line {lines[-1].number} follows the {rows} rows, so it must be a puncturing pattern "
        "of 0 and 1.",
    )
    return _expand(name, table[:rows], size, np.flatnonzero(sent == 0))


def expand_bare(name: str, shifts: Indices, lift: int, is_certain: bool) -> Code:
    """Returns the quasi-cyclic code with the base matrix `shifts` and circulants of size `lift`.

    It refuses a shift outside -1 to `lift` - 1. It also refuses a matrix that may be H itself or
    lists of bits, unless `is_certain` says that `code.format=base` was given.
    """
    require(
        is_certain or shifts.min() < 0 or not could_be_rows(list(shifts)),
        "each line may list one check's bits. If so, give code.format=rows in place of code.lift; "
        "if these are shifts, add code.format=base.",
    )
    require(
        is_certain or shifts.min() < 0 or shifts.max() > 1,
        "it holds only 0 and 1, as H itself does. Drop code.lift; or, if these are shifts, add "
        "code.format=base.",
    )
    return _expand(name, shifts, lift)


def _expand(name: str, shifts: Indices, lift: int, punctured: ArrayLike = ()) -> Code:
    require(shifts.min() >= -1, f"{shifts.min()} is no shift. A zero block is -1.")
    # Standards scale shifts to a smaller Z by different rules, so none can be assumed.
    require(
        shifts.max() < lift,
        f"the shift {shifts.max()} is not below Z = {lift}. Check code.lift, or reduce the "
        "shifts by your standard's rule.",
    )
    return Code.from_shifts(name, shifts, lift, punctured)
