"""Finds a column whose many repeated values fix the label, as a donor's or a file's name does.

The rows with one such value are about one thing, so they may not be independent draws. The column's
header plays no part in the test.
"""

import numpy as np

from gbench.networks.copies.clusters import Numbers, Table
from gbench.networks.copies.search import TOLERATED

_FEWEST_VALUES = 10  # with fewer, a column is a category that says much about the label
_VALUES_A_CLASS = 1.5  # with fewer, it is the label by another name
_CHANCE = 1e-4  # that an unrelated column looks as pure


def fixes_label(values: Table, labels: Numbers, *, is_measured: bool) -> bool:
    """Whether a column has many repeated values that largely decide the label, as a donor's id may.

    Rows with one value must differ in their labels less than half as often as any two rows do, and
    beyond chance. At least ten values must repeat, and there must be 1.5 values for each class.

    Args:
        values: A number or a text for each row.
        labels: Each row's class, counted from 0.
        is_measured: Whether the values are amounts. An amount may well predict the label, so it
            counts only if neighbouring values do not share their labels too.

    Example:
        >>> donors = np.arange(300) // 10
        >>> fixes_label(donors, donors % 2, is_measured=True)
        True
        >>> fixes_label(donors, donors // 15, is_measured=True)
        False
    """
    from scipy import sparse, special  # slow to import

    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    classes, repeats = np.bincount(labels), counts - 1
    if (
        np.count_nonzero(repeats) < _FEWEST_VALUES
        or len(counts) < _VALUES_A_CLASS * np.count_nonzero(classes)
        or repeats.sum() <= TOLERATED * len(labels) + 2
    ):
        return False
    shares = sparse.csr_array((1 / counts[codes], (codes, labels)))  # of each class, by value
    # Each value has as many independent pairs of rows as it has repeats.
    differing = (counts * (1 - (shares * shares).sum(axis=1))).sum()
    within, anywhere = differing / repeats.sum(), 1 - np.square(classes / len(labels)).sum()
    if 2 * within >= anywhere or special.bdtr(round(differing), repeats.sum(), anywhere) > _CHANCE:
        return False
    if not is_measured:
        return True
    unlike = 1 - (shares[1:] * shares[:-1]).sum(axis=1)
    between = np.average(unlike, weights=repeats[1:] + repeats[:-1])
    return bool(2 * between > within + anywhere)


def are_amounts(values: Table) -> bool:
    """Whether some value is a float with a fraction, so that the column holds measured amounts.

    Whole numbers and texts may be names, and give False.
    """
    return values.dtype.kind == "f" and bool((values % 1 > 0).any())
