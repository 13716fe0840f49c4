"""Reads H from a file that has a line for each check, which lists that check's bits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbench.decoding.code import Code, Indices
from gbench.decoding.formats.table import table_body
from gbench.decoding.formats.text import Line
from gbench.errors import InputError, require


def read_rows(name: str, lines: list[Line], header: bool | None, index: bool | None) -> Code:
    """Returns the code whose H has a check for each line, which lists that check's bits.

    Bits count from 0 if one of them is 0, and otherwise from 1. A line that may be padded is
    refused. `header` and `index` say whether to skip the first line and the first column. None
    refuses a line that may be the matrix's size, and a column that may number the lines.
    """
    rows = [line.values for line in table_body(lines, bool(header), index, least=3)]
    if header is None and len(rows) > 1:
        largest = max(int(row.max()) for row in rows[1:])
        sizes = ({len(rows) - 1, largest}, {len(rows) - 1, largest + 1})
        require(
            not (len(rows[0]) == 2 and set(rows[0].tolist()) in sizes),
            f"line {lines[0].number} may give the matrix's size. If it does, add "
            "code.header=true; if it is a check, code.header=false.",
        )
    require(
        all(len(row) == 1 or row[-1] > 0 for row in rows),
        "a line ends in 0 or less, which may be padding. Remove any padding, and put bit 0 first.",
    )
    return _code(name, rows)


def could_be_rows(rows: Sequence[Indices]) -> bool:
    """Whether these rows would make a valid H if each listed one check's bits, and then padding.

    It must also have more bits than checks, and more ones than bits.
    """
    try:
        code = _code("", [row[: len(np.trim_zeros(row > 0, "b"))] for row in rows])
    except InputError:
        return False
    return code.n > code.n_checks and code.edges > code.n


def check_binary(rows: Sequence[NDArray[Any]]) -> None:
    """Refuses rows with an entry other than 0 or 1, and names the key that may read them."""
    for number, row in enumerate(rows, start=1):
        if (wrong := row[(row != 0) & (row != 1)]).size:
            fault = f"row {number} has {wrong[0]:g} where 0 or 1 belongs."
            whole = [np.nan_to_num(x, nan=-1, posinf=-1, neginf=-1).astype(np.int64) for x in rows]
            require(
                not could_be_rows(whole),
                f"{fault} If each line lists one check's bits, add code.format=rows.",
            )
            raise InputError(
                f"{fault} For a base matrix, with -1 for a zero block, add code.lift=Z. gbench "
                "reads no non-binary matrix and no DVB address table."
            )


def _code(name: str, rows: Sequence[Indices]) -> Code:
    bits = np.concatenate(rows)
    require(len(bits) and bits.min() >= 0, "a list of bits is empty, or has a negative number.")
    require(
        not (len(rows) > 2 and all(len(row) > 1 and row[0] == len(row) - 1 for row in rows)),
        "each line starts with the count of its bits. Remove those counts.",
    )
    bits = bits - (bits.min() > 0)
    n = int(bits.max()) + 1
    unused = n - len(np.unique(bits))
    require(not unused, f"{unused:,} of its {n:,} bits are in no list, so this is no whole H.")
    checks = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    return Code.from_edges(name, (len(rows), n), checks, bits)
