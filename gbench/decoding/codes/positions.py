"""Punctures and shortens a code, and says where its message is. Users count positions from 1."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gbench.core.limits import MAX_SHORT_CODE
from gbench.decoding.code import Code, Indices
from gbench.errors import InputError, require


def positions(key: str, items: Sequence[str], n: int) -> Indices:
    """Turns positions and ranges that count from 1 into indices from 0, in the order given.

    One that is malformed, above n or given twice raises an InputError that names the setting `key`.

    >>> positions("code.punctured", ["7", "2-4"], 8).tolist()
    [6, 1, 2, 3]
    """
    found: list[int] = []
    for item in items:
        if not (match := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", item)):
            raise InputError(f"{key} has {item}. Write positions and ranges as in [3,17,257-320].")
        first, last = int(match[1]), int(match[2] or match[1])
        require(
            1 <= first <= last <= n,
            f"{key} has {item}. Positions count from 1 to n = {n}, and a range must rise.",
        )
        found += range(first - 1, last)
        require(len(found) == len(set(found)), f"{key} names a position in {item} twice.")
    return np.array(found, np.int64)


def as_ranges(indices: Indices) -> str:
    """Returns the text that lists indices from 0 as positions and ranges that count from 1.

    >>> as_ranges(np.array([0, 1, 2, 6]))
    '[1-3,7]'
    """
    runs = np.split(indices + 1, np.flatnonzero(np.diff(indices) != 1) + 1)
    return "[" + ",".join(f"{x[0]}-{x[-1]}" if len(x) > 1 else str(x[0]) for x in runs) + "]"


def adapted(code: Code, punctured: Indices, shortened: Indices, information: Indices) -> Code:
    """Returns the code without sending `punctured`, and with `shortened` fixed at 0 and cut out.

    The message is at those of `information` that are left, if there are any. All three are indices
    from 0 into the given code. It raises InputError if they conflict, leave nothing to send, or
    cannot carry the message.
    """
    if len(both := np.intersect1d(punctured, shortened)):
        raise InputError(f"Position {both[0] + 1} is in both code.punctured and code.shortened.")
    require(
        not (len(code.readout) and len(shortened)),
        "code.shortened needs a systematic code, whose message bits are bits of the codeword.",
    )
    require(
        not (len(information) and len(code.information) + len(code.readout)),
        "This code already says where its message is, so it takes no code.information.",
    )
    code = dataclasses.replace(code, information=information) if len(information) else code
    if len(punctured) or len(shortened):
        code = _cut(code, punctured, shortened)
    if len(information):
        _check_information(code)
    return code


def _cut(code: Code, punctured: Indices, shortened: Indices) -> Code:
    columns = np.setdiff1d(np.arange(code.n), shortened)
    h = code.sparse()[:, columns]
    rows = np.flatnonzero(h.sum(axis=1)) if len(shortened) else np.arange(code.n_checks)
    require(len(rows), "code.shortened leaves no parity check.")

    def renumbered(bits: Indices) -> Indices:
        return np.searchsorted(columns, bits[~np.isin(bits, shortened)])

    cut = code.cut(rows, columns) if len(shortened) else code
    cut = dataclasses.replace(cut, information=renumbered(code.information), readout=code.readout)
    sent = renumbered(code.sent[~np.isin(code.sent, punctured)])
    require(len(sent), "code.punctured and code.shortened leave no bit to send.")
    require(cut.k, "code.shortened leaves no message bit.")
    return cut.sending(sent)


def _check_information(code: Code) -> None:
    given = code.information
    require(
        len(given) == code.k,
        f"code.information leaves {len(given)} positions, but the message has k = {code.k} bits.",
    )
    order = np.concatenate([given, np.setdiff1d(np.arange(code.n), given)])
    # The encoder takes the last independent columns as parity bits.
    free = Code.from_matrix(code.sparse()[:, order]).encoder.message_bits
    require(
        free.max() < code.k,
        "code.information cannot carry the message, since a parity check ties some of those bits "
        "together.",
    )


def with_generator(code: Code, generator: Code) -> Code:
    """Returns the code with its message defined as the u of each codeword uG.

    `generator` holds G [k, n] in place of an H. A systematic G sets `information`, and any other
    sets `readout`. It raises InputError if G does not generate the code.
    """
    g, name = generator.sparse(), "code.generator"
    require(
        g.shape == (code.k, code.n),
        f"{name} has {g.shape[0]} rows and {g.shape[1]} columns, but H needs k = {code.k} rows and "
        f"n = {code.n} columns.",
    )
    products = (g @ code.sparse().T).tocoo()
    if len(odd := np.flatnonzero(products.data % 2)):
        row, check = products.row[odd[0]] + 1, products.col[odd[0]] + 1
        raise InputError(f"{name} does not fit H: its row {row} breaks check {check}.")
    is_alone = generator.column_weights[generator.variable] == 1
    rows, first = np.unique(generator.check[is_alone], return_index=True)
    if len(rows) == code.k:
        return dataclasses.replace(code, information=generator.variable[is_alone][first])
    require(
        code.n <= MAX_SHORT_CODE,
        f"A {name} that is not systematic needs an n of at most {MAX_SHORT_CODE:,}.",
    )
    readout = np.zeros((code.k, code.n), np.uint8)
    readout[:, code.message_bits] = _inverse(g[:, code.message_bits].toarray() > 0).T
    return dataclasses.replace(code, readout=readout)


def _inverse(square: NDArray[np.bool_]) -> NDArray[np.bool_]:
    size = len(square)
    both = np.hstack([square, np.eye(size, dtype=bool)])
    for column in range(size):
        pivot = column + int(both[column:, column].argmax())
        require(both[pivot, column], "The rows of code.generator are not independent.")
        both[[column, pivot]] = both[[pivot, column]]
        both[both[:, column] & (np.arange(size) != column)] ^= both[column]
    return both[:, size:]
