"""Finds the columns of a table that repeat together, as a patient's do over several visits."""

import itertools

import numpy as np

from gbench.networks.copies.clusters import Numbers, Table

_LEAST_LEVELS, _LEAST_COLUMNS = 10, 3
_MOST_COLUMNS, _MOST_ROWS = 32, 10_000
_GROWTH = 1.2  # of the number of distinct rows, that a column of the block may bring


def repeating_block(table: Table) -> list[int]:
    """Returns the indices of three or more columns whose values repeat together, or else [].

    Each column has over ten different values but is not nearly all distinct, and two of them nearly
    decide the rest. At most 10,000 rows are examined.
    """
    generator = np.random.default_rng(0)
    some = table[generator.permutation(len(table))[:_MOST_ROWS]]
    ranks = {
        index: np.unique(values, return_inverse=True)[1] for index, values in enumerate(some.T)
    }
    fine = [index for index in ranks if _LEAST_LEVELS <= ranks[index].max() < 0.99 * len(some) - 1]
    fine = sorted(fine, key=lambda index: -ranks[index].max())[:_MOST_COLUMNS]
    if len(fine) < _LEAST_COLUMNS:
        return []
    shuffled = {index: generator.permutation(ranks[index]) for index in fine}

    def shortfall(pair: tuple[int, int]) -> float:
        first, second = ranks[pair[0]], ranks[pair[1]]
        # Of two columns with the same order, one is a function of the other.
        is_derived = (first == second).all() or (first == second.max() - second).all()
        return is_derived or _distinct(first, second) / _distinct(first, shuffled[pair[1]])

    first, second = (ranks[index] for index in min(itertools.combinations(fine, 2), key=shortfall))
    both = np.unique(first * len(some) + second, return_inverse=True)[1]
    most = min(_GROWTH * (both.max() + 1), (both.max() + len(some)) / 2)
    block = [index for index in fine if _distinct(both, ranks[index]) <= most]
    return block if len(block) >= _LEAST_COLUMNS else []


def _distinct(first: Numbers, second: Numbers) -> int:
    return len(np.unique(first * len(second) + second))
