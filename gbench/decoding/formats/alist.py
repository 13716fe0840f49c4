"""MacKay's alist format.

In full: "n checks"; the largest column and row weights; all column weights; all row weights;
each column's checks; each row's variables. Indices start at 1, and 0 is padding. Real files
change or leave out the padding, leave out the weights or one of the two lists, and wrap long
lines. Whatever a file holds twice must agree.
"""

import contextlib
from collections.abc import Iterable, Iterator

import numpy as np

from gbench.core.limits import check_code_size
from gbench.decoding.code import Code, Indices
from gbench.decoding.formats.text import Line
from gbench.errors import InputError, require

_BINARY = "gbench reads no non-binary alist."


def looks_like_alist(lines: list[Line]) -> bool:
    """Whether the first line is two whole numbers, at least one above 1, as in an alist."""
    return len(lines[0].words) == 2 and lines[0].is_numbers and bool(lines[0].shifts.max() > 1)


def read_alist(name: str, lines: list[Line]) -> Code:
    """Returns the code, named `name`, that the lines of an alist file give.

    The lines of weights, the padding and one of the two lists may be missing. It raises InputError
    if the file's parts disagree, or if it can be read in two ways.
    """
    require(len(lines[0].values) == 2, f'line {lines[0].number} must be "n checks". {_BINARY}')
    n, n_checks = map(int, lines[0].values)
    require(min(n, n_checks) > 0, f"line {lines[0].number} must hold two positive numbers.")
    check_code_size(n, n_checks)

    require(len(lines) > 2, "the file ends after its header.")
    largest, body = lines[1], lines[2:]
    require(
        len(largest.values) == 2,
        f"line {largest.number} must hold the largest column and row weights. If the file is no "
        "alist, set code.format.",
    )
    try:
        code = Code.from_edges(name, (n_checks, n), *_with_weights(body, n, n_checks))
    except InputError:
        readings = list(_without_weights(name, body, n, n_checks, largest.values.tolist()))
        if not readings:
            raise
        require(len(readings) == 1, "it can be read in two ways. Add the missing sections.")
        code = readings[0]
    require(
        largest.values[0] >= code.d_v and largest.values[1] >= code.d_c,
        f"line {largest.number} gives largest weights below the real {code.d_v} and {code.d_c}.",
    )
    return code


def _with_weights(body: list[Line], n: int, n_checks: int) -> tuple[Indices, Indices]:
    numbers = np.concatenate([line.values for line in body])
    require(len(numbers) > n + n_checks, "the file ends before its lists of indices.")
    column_weights, row_weights, rest = np.split(numbers, [n, n + n_checks])
    edges = int(column_weights.sum())
    require(
        edges == row_weights.sum() and min(column_weights.min(), row_weights.min()) >= 0,
        f"the column weights add up to {edges} and the row weights to {row_weights.sum()}, or "
        "a number is negative. Check them against the header.",
    )
    check_code_size(n, n_checks, edges)
    indices = _without_padding(rest, column_weights, row_weights)
    require(
        len(indices) in (edges, 2 * edges),
        f"its weights promise {edges} indices in each list, but it has {len(indices)} in all. "
        f"It may be cut short. {_BINARY}",
    )
    by_column = (indices[:edges] - 1, np.repeat(np.arange(n), column_weights))
    by_row = (np.repeat(np.arange(n_checks), row_weights), indices[-edges:] - 1)
    if len(indices) == 2 * edges:
        return _agreed(by_column, by_row, n, n_checks)
    if _has_counts(by_column[0], row_weights):
        return by_column
    require(_has_counts(by_row[1], column_weights), "its list does not match its weights.")
    return by_row


def _without_padding(numbers: Indices, column_weights: Indices, row_weights: Indices) -> Indices:
    """Returns the indices in an alist's lists, counting from 1, without the padding between them.

    If both lists are there, unpadded or padded with any one number, the weights say where each
    ends, and indices may count from 0. Otherwise it drops the zeros.
    """
    in_columns, in_rows = (np.arange(w.max()) < w[:, None] for w in (column_weights, row_weights))
    both = np.concatenate([in_columns.ravel(), in_rows.ravel()])
    for is_index in (np.ones(2 * column_weights.sum(), bool), both):
        if len(is_index) == len(numbers) and len(set(numbers[~is_index].tolist())) <= 1:
            indices: Indices = numbers[is_index]
            # With both lists to check each other, counting from 0 is safe to take too.
            if (indices == 0).sum() == column_weights[0] + row_weights[0]:
                return indices + 1
            if indices.size and indices.min() > 0:
                return indices
    return numbers.compress(numbers != 0)


def _without_weights(
    name: str, body: list[Line], n: int, n_checks: int, largest: list[int]
) -> Iterator[Code]:
    """Yields each code that `body` can give if it has no lines of weights, and one list a line.

    The lists may be of columns, of rows, or of both. `largest` is the header's largest column and
    row weights.
    """
    with contextlib.suppress(InputError):
        if len(body) == n + n_checks:
            by_column, by_row = _listed(body[:n])[::-1], _listed(body[n:])
            yield Code.from_edges(name, (n_checks, n), *_agreed(by_column, by_row, n, n_checks))
        # A lone list can be checked only against the largest weights, so those must be exact.
        own, listed = _listed(body)
        for count, other, ends in ((n, n_checks, (listed, own)), (n_checks, n, (own, listed))):
            if len(body) == count and np.array_equal(np.unique(listed), np.arange(other)):
                code = Code.from_edges(name, (n_checks, n), *ends)
                if [code.d_v, code.d_c] == largest:
                    yield code


def _listed(lines: list[Line]) -> tuple[Indices, Indices]:
    entries = [line.values[line.values != 0] - 1 for line in lines]
    return np.repeat(np.arange(len(lines)), [len(e) for e in entries]), np.concatenate(entries)


def _has_counts(indices: Indices, counts: Indices) -> bool:
    in_range = indices.size and indices.max() < len(counts)
    return bool(in_range and (np.bincount(indices, minlength=len(counts)) == counts).all())


def _agreed(
    by_column: tuple[Indices, Indices], by_row: tuple[Indices, Indices], n: int, n_checks: int
) -> tuple[Indices, Indices]:
    for check, variable in (by_column, by_row):
        require(
            ((check >= 0) & (check < n_checks) & (variable >= 0) & (variable < n)).all(),
            f"an index is out of range for n = {n} and {n_checks} checks.",
        )
    lonely = np.setxor1d(by_column[0] * n + by_column[1], by_row[0] * n + by_row[1])
    if lonely.size:
        row, column = divmod(int(lonely[0]), n)
        raise InputError(f"its two lists disagree about row {row + 1}, column {column + 1}.")
    return by_column


def format_alist(code: Code) -> str:
    """Returns the code as the text of a full alist, padded with zeros."""
    lists = [
        *np.append(code.check + 1, 0)[code.edges_of_variable],
        *np.append(code.variable + 1, 0)[code.edges_of_check],
    ]
    header: list[Iterable[int]] = [
        (code.n, code.n_checks),
        (code.d_v, code.d_c),
        code.column_weights,
        code.row_weights,
    ]
    return "".join(" ".join(map(str, line)) + "\n" for line in [*header, *lists])
