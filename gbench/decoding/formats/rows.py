"""Reads H from a file that has a line for each check, which lists that check's bits."""

from collections.abc import Sequence

import numpy as np

from gbench.core.limits import check_code_size
from gbench.decoding.code import Code, Indices
from gbench.decoding.formats.text import Line
from gbench.errors import InputError, require


def read_rows(name: str, lines: list[Line], header: bool | None) -> Code:
    """Returns the code whose H has a check for each line, which lists that check's bits.

    Bits count from 0 if one of them is 0, and otherwise from 1. A line may be padded with -1, and
    then every 0 is a bit. If zeros stand only at the ends of lines, they are padding where the
    lines rise and are equally long, or one ends in two zeros, and are refused otherwise.

    `header` says whether to skip the first line. None refuses one that may be the matrix's size.
    """
    rows = [line.values for line in (lines[1:] if header else lines)]
    require(rows, "the file ends after its header.")
    if header is None and len(rows) > 1:
        largest = max(int(row.max()) for row in rows[1:])
        sizes = ({len(rows) - 1, largest}, {len(rows) - 1, largest + 1})
        require(
            not (len(rows[0]) == 2 and set(rows[0].tolist()) in sizes),
            f"line {lines[0].number} may give the matrix's size. If it does, add "
            "code.header=true; if it is a check, code.header=false.",
        )
    return _code(name, rows)


def could_be_rows(rows: Sequence[Indices]) -> bool:
    """Whether these rows would make a valid H if each listed one check's bits.

    It must also have more bits than checks, and more ones than bits.
    """
    try:
        code = _code("", rows)
    except InputError:
        return False
    return code.n > code.n_checks and code.edges > code.n


def not_binary(rows: Sequence[Indices], fault: str) -> InputError:
    """Returns, without raising it, the InputError for rows of whole numbers that are no binary H.

    Its message is `fault`, and then advice to add `code.format=rows` or `code.lift`.
    """
    if could_be_rows(rows):
        return InputError(f"{fault}. If each line lists one check's bits, add code.format=rows.")
    return InputError(
        f"{fault}. For a base matrix, with -1 for a zero block, add code.lift=Z. gbench reads no "
        "non-binary matrix and no DVB address table."
    )


def _code(name: str, rows: Sequence[Indices]) -> Code:
    lists = [_unpadded(row, -1) for row in rows]
    bare = [_unpadded(row, 0) for row in lists]
    counts_from_0 = any(0 in row for row in bare) or any(-1 in row for row in rows)
    if not counts_from_0:
        is_padding = all((np.diff(row) > 0).all() for row in bare) and len(set(map(len, rows))) == 1
        is_padding = is_padding or any(
            len(a) > len(b) + 1 for a, b in zip(lists, bare, strict=True)
        )
        require(
            is_padding or not any(0 in row for row in lists),
            "0 stands only at the ends of lines, so it may be padding or bit 0. Put each line's "
            "bits in rising order.",
        )
        lists = bare
    bits = np.concatenate(lists)
    require(len(bits) and bits.min() >= 0, "a list of bits is empty, or has a negative number.")
    bits = bits - (bits.min() > 0)
    check_code_size(int(bits.max()) + 1, len(lists), len(bits))
    require(
        not (len(lists) > 2 and all(len(row) > 1 and row[0] == len(row) - 1 for row in lists)),
        "each line starts with the count of its bits. Remove those counts.",
    )
    unused = np.flatnonzero(np.bincount(bits) == 0)
    require(
        not len(unused),
        f"{len(unused):,} of its {bits.max() + 1:,} bits are in no list, so these are not the "
        "lists of a whole H.",
    )
    checks = np.repeat(np.arange(len(lists)), [len(row) for row in lists])
    return Code.from_edges(name, (len(lists), int(bits.max()) + 1), checks, bits)


def _unpadded(row: Indices, padding: int) -> Indices:
    return row[: len(np.trim_zeros(row - padding, "b"))]
