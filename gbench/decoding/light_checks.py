"""Finds light parity checks of a code, on which message passing does better than on a dense H.

Any word of the dual code is a check. Reducing H on random orders of its columns gives light ones,
as rows and as sums of two rows. Everything here depends on H alone, and never on any frame.
"""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbench.core.limits import MAX_SHORT_CODE
from gbench.core.seeds import permutation
from gbench.decoding.code import Code
from gbench.errors import require

Words = NDArray[np.uint64]  # [words, ⌈n/64⌉], each a row of H in bits

_ORDERS = 150  # of the columns. Longer codes get fewer, so that the search takes seconds
_OF_A_WEIGHT = 3000  # the most words of one weight that are kept
_LIGHTEST_SUMS = 400  # of two rows, that are kept for each order


def with_checks(code: Code, count: int, variant: int = 0) -> Code:
    """Returns the same code with `count` low-weight checks in place of H.

    They are a stack of bases of the dual code, each as light as it can be without the words that
    are used already, since the lightest words alone need not span it. Each `variant` breaks the
    ties between equal weights in another way. It raises InputError if `count` is below n - k, or
    above the number of checks that the search finds.

    >>> code = Code.from_matrix([[1, 1, 1, 1], [1, 1, 1, 0]])
    >>> with_checks(code, 2).sparse().toarray().tolist()
    [[0, 0, 0, 1], [1, 1, 1, 0]]
    """
    words, rank = light_words(code), code.n - code.k
    require(
        count >= rank,
        f"decoder.checks={count} is too few: it takes n - k = {rank} to define {code.name}.",
    )
    require(
        count <= len(words),
        f"gbench finds only {len(words):,} light checks of {code.name}. Lower decoder.checks.",
    )
    words = words[permutation(len(words), variant, "checks")]
    left, chosen = words[np.argsort(_weights(words), kind="stable")], words[:0]
    while len(chosen) < count:
        basis = _first_independent(left)
        chosen, left = np.concatenate([chosen, left[basis]]), np.delete(left, basis, axis=0)
    return on_graph(code, _unpacked(chosen[:count], code.n))


def on_graph(code: Code, matrix: NDArray[np.uint8]) -> Code:
    """Returns a copy of the code with `matrix` [checks, n] as its H, and no stored base matrix.

    The matrix must have the same null space, which is not checked.
    """
    check, variable = np.nonzero(matrix)
    none = code.base_rows[:0]
    graph: dict[str, Any] = {"n_checks": len(matrix), "check": check, "variable": variable}
    if code.information_only:  # another H would lead the encoder to other positions
        graph["information"] = code.message_bits
    return dataclasses.replace(code, **graph, base_rows=none, base_columns=none, lift=0)


def check_length(code: Code, key: str) -> None:
    """Raises InputError, naming the setting `key`, if n is too large to search the dual code."""
    require(
        code.n <= MAX_SHORT_CODE,
        f"{key} is for short codes, with n up to {MAX_SHORT_CODE:,}, and {code.name} has n = "
        f"{code.n:,}.",
    )


@functools.lru_cache(maxsize=4)
def light_words(code: Code) -> Words:
    """Returns distinct low-weight words that span the dual code, packed as [words, ⌈n/64⌉].

    They go from the lightest up, and are followed by any that it takes to complete the span. The
    search is seeded, and need not find the lightest of all. Too long a code raises InputError.
    """
    check_length(code, "decoder.checks")
    matrix = code.sparse().toarray().astype(np.uint8)
    given = _packed(matrix)
    found, basis = [given], given[_first_independent(given)]
    first, second = np.triu_indices(len(basis), 1)
    for order in range(max(8, min(_ORDERS, _ORDERS * 128**2 // code.n**2))):
        basis = _reduced(basis, permutation(code.n, order, "columns"))
        sums = basis[first] ^ basis[second]
        found += [basis, sums[np.argsort(_weights(sums), kind="stable")[:_LIGHTEST_SUMS]]]
    words = _lightest(np.concatenate(found))
    with_shifts = np.concatenate([basis, _packed(np.roll(matrix, 1, axis=1))])
    if len(_first_independent(with_shifts)) == len(basis):  # a cyclic code's come in whole orbits
        some = _unpacked(words[: _OF_A_WEIGHT // 10], code.n)
        orbits = [_packed(np.roll(some, shift, axis=1)) for shift in range(code.n)]
        words = _lightest(np.concatenate([words, *orbits]))
    # What was cut may have been needed to span the dual code.
    every = np.concatenate([words, basis])
    return every[np.union1d(np.arange(len(words)), _first_independent(every))]


def _lightest(words: Words) -> Words:
    """Returns the distinct nonzero words by rising weight, with at most 3,000 of each weight."""
    words = np.unique(words[words.any(axis=1)], axis=0)
    words = words[permutation(len(words), 0, "words")]
    words = words[np.argsort(_weights(words), kind="stable")]
    weights = _weights(words)
    kept: Words = words[np.arange(len(words)) - np.searchsorted(weights, weights) < _OF_A_WEIGHT]
    return kept


def _first_independent(words: Words) -> NDArray[np.int32]:
    """Returns the index of each word that is no sum of earlier ones."""
    from gbench.decoding.gf2 import eliminate  # numba is slow to import

    return eliminate(words.copy(), min(len(words), 64 * words.shape[1]))[0]


def _reduced(basis: Words, columns: NDArray[np.int64]) -> Words:
    """Returns the basis in reduced echelon form, with pivots sought in the order of `columns`."""
    basis, is_free = basis.copy(), np.ones(len(basis), bool)
    for column in columns.tolist():
        has = basis[:, column // 64] >> np.uint64(column % 64) & np.uint64(1) > 0
        if (candidates := has & is_free).any():
            pivot = candidates.argmax()
            has[pivot] = is_free[pivot] = False
            basis[has] ^= basis[pivot]
            if not is_free.any():
                break
    return basis


def _weights(words: Words) -> NDArray[np.int64]:
    weights: NDArray[np.int64] = np.bitwise_count(words).sum(axis=1, dtype=np.int64)
    return weights


def _packed(matrix: NDArray[np.uint8]) -> Words:
    padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % 64)))
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


def _unpacked(words: Words, n: int) -> NDArray[np.uint8]:
    return np.unpackbits(words.view(np.uint8), axis=1, count=n, bitorder="little")
