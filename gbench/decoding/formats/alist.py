"""MacKay's alist format.

In full: "n checks"; the largest column and row weights; all column weights; all row weights;
each column's checks; each row's variables. Indices start at 1, and 0 is padding. Real files
leave out padding, the weights or one of the two lists, and wrap long lines. Whatever a file
holds twice must agree.
"""

from collections.abc import Iterable

import numpy as np

from gbench.decoding.code import Code, Indices
from gbench.decoding.formats.text import Line
from gbench.errors import InputError, require
from gbench.limits import check_code_size


def looks_like_alist(lines: list[Line]) -> bool:
    """Two numbers alone start no matrix of any use."""
    return len(lines[0].words) == 2 and bool(lines[0].values.max() > 1)


def read_alist(name: str, lines: list[Line]) -> Code:
    require(len(lines[0].values) == 2, f'line {lines[0].number} must be "n checks".')
    n, n_checks = map(int, lines[0].values)
    require(min(n, n_checks) > 0, f"line {lines[0].number} must hold two positive numbers.")
    check_code_size(n, n_checks)

    # The line of largest weights may be absent too. Every reading is tried, and must agree.
    readings, problems = {}, []
    for reader in (_with_weights, _lists_only):
        for body in (lines[2:], lines[1:]):
            if len(body) < len(lines) - 1 and (len(lines) < 3 or len(lines[1].values) != 2):
                continue
            try:
                code = Code.from_edges(name, (n_checks, n), *reader(body, n, n_checks))
                if len(body) < len(lines) - 1:
                    _check_largest(lines[1], code)
                readings[code.digest] = code
            except InputError as problem:
                problems.append(problem)
        if readings:
            break
    if not readings:
        raise problems[0]
    require(len(readings) == 1, "it can be read in two ways. Add the missing sections.")
    return readings.popitem()[1]


def _check_largest(line: Line, code: Code) -> None:
    require(
        line.values[0] >= code.d_v and line.values[1] >= code.d_c,
        f"line {line.number} gives largest weights below the real {code.d_v} and {code.d_c}.",
    )


def _with_weights(body: list[Line], n: int, n_checks: int) -> tuple[Indices, Indices]:
    require(body, "the file ends after its header.")
    numbers = np.concatenate([line.values for line in body])
    require(len(numbers) > n + n_checks, "the file ends before its lists of indices.")
    column_weights, row_weights, rest = np.split(numbers, [n, n + n_checks])
    edges, indices = int(column_weights.sum()), rest[rest != 0]
    require(
        edges == row_weights.sum() and numbers.min() >= 0,
        f"the column weights add up to {edges} and the row weights to {row_weights.sum()}, or "
        "a number is negative. Check them against the header.",
    )
    check_code_size(n, n_checks, edges)
    require(
        len(indices) in (edges, 2 * edges),
        f"its weights promise {edges} indices in each list, but it has {len(indices)} in all. "
        "It is cut short, or counts from 0 where alist counts from 1.",
    )
    by_column = (indices[:edges] - 1, np.repeat(np.arange(n), column_weights))
    by_row = (np.repeat(np.arange(n_checks), row_weights), indices[-edges:] - 1)
    if len(indices) == 2 * edges:
        return _agreed(by_column, by_row, n, n_checks)
    if _has_counts(by_column[0], row_weights):
        return by_column
    require(_has_counts(by_row[1], column_weights), "its list does not match its weights.")
    return by_row


def _lists_only(body: list[Line], n: int, n_checks: int) -> tuple[Indices, Indices]:
    # A lone list has nothing to be checked against: a cut file would pass for one.
    require(len(body) == n + n_checks, "it lacks both the weights and one of the lists.")
    variable, check = _listed(body[:n])
    return _agreed((check, variable), _listed(body[n:]), n, n_checks)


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
    """The full form, padded with zeros."""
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
