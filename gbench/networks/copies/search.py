"""Decides whether samples that repeat are copies.

- A near copy is far nearer to its original than to any other sample, by more than chance gives in
  that many dimensions. Among more than 100,000 samples they are detected but not sorted out.
- Rows that share three or more finely measured columns, and mostly their label too, are copies.
- Coarse features repeat by chance, so a table is compared with one that is drawn with the same
  dependence between its columns. Data that repeats no more than that, or in at most 1% of its
  samples, is left as it is.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbench.core.limits import MAX_NEAR_COPIES
from gbench.networks.copies.blocks import repeating_block
from gbench.networks.copies.chance import distinct_by_chance, narrowed
from gbench.networks.copies.clusters import (
    Neighbourhoods,
    Numbers,
    Table,
    equal_rows,
    firsts,
    numbered,
)

TOLERATED = 0.01  # real data sets hold a few copies, which move an error by as small a share
# The least gap around a cluster, its chance, and the share of honest rows that may lie in such.
_NEAR = ((1.15, 1e-3, 0.25), (3.0, 1e-4, TOLERATED))
_GENEROUS_CHANCE = 0.05  # once there are copies, it is safer to join too many rows than too few
_UNEXPLAINED = 0.25  # the share of the repeats that chance may leave, since it is only modelled
_LEAST_MULTIPLES = 20  # counts that share a divisor, which chance gives once in 2^20 times


@dataclass(frozen=True)
class Copies:
    """A number for each sample, which the copies of one original share."""

    numbers: Numbers
    # Whether it is unclear which are copies, as when some would be alike by chance.
    are_mixed: bool = False


def find_copies(inputs: NDArray[Any], labels: Numbers, tested: int = 0) -> Copies | None:
    """Finds copies and near copies, or returns None if the samples look like independent draws.

    Args:
        inputs: Images [count, channels, height, width], or a table [count, features].
        labels: Each sample's class [count], from 0.
        tested: How many of the last samples are a test set, in which fewer copies are tolerated.

    Example:
        >>> inputs, labels = np.random.default_rng(0).random((50, 4)), np.arange(50) % 2
        >>> find_copies(inputs, labels) is None
        True
        >>> rows = [*range(50), *range(20)]
        >>> find_copies(inputs[rows], labels[rows]).numbers.tolist() == rows
        True
    """
    table = inputs.reshape(len(inputs), -1)
    same = equal_rows(table)
    if (originals := _undo_repetition(same, labels)) is not None:
        rows = firsts(originals)
        if (further := find_copies(inputs[rows], labels[rows])) is None:
            return Copies(originals)
        return Copies(further.numbers[originals], further.are_mixed)

    partial = _partial_copies(table, same, labels, tested) if inputs.ndim == 2 else None
    near = partial or _near_copies(inputs, same, labels, tested)
    return near or _unexplained(table, same, labels, tested, TOLERATED)


def find_exact_copies(inputs: NDArray[Any], labels: Numbers) -> Copies | None:
    """Finds exact copies beyond chance, or returns None. Near copies are left alone."""
    table = inputs.reshape(len(inputs), -1)
    return _unexplained(table, equal_rows(table), labels, 0, TOLERATED)


def _partial_copies(table: Table, equal: Numbers, labels: Numbers, tested: int) -> Copies | None:
    """Finds rows that share a block of columns, and their label more often than by chance.

    It returns None if there are too few, or if they are all equal in full, as `equal` numbers them.
    """
    if not (block := repeating_block(table)):
        return None
    same = equal_rows(table[:, block])
    # One crowd alone is a special value, such as 0 in every column of a part that is absent.
    repeats = np.sort(np.bincount(same) - 1)[:-1].sum()
    if same.max() == equal.max() or repeats <= TOLERATED * len(table):
        return None
    by_chance = _mixed_share(same, np.random.default_rng(0).permutation(labels))
    if 2 * _mixed_share(same, labels) >= by_chance:
        return None  # such as the facts about each row's town
    found = _unexplained(table[:, block], same, labels, tested, TOLERATED)
    return found if found and not found.are_mixed else None


def _near_copies(
    inputs: NDArray[Any], same: Numbers, labels: Numbers, tested: int
) -> Copies | None:
    """Finds near copies beyond chance, or returns None. `same` numbers the equal rows.

    It compares all rows only if a sample of them shows some. If there are too many rows for that,
    it returns the exact copies alone, marked `are_mixed`.
    """
    table, rows = inputs.reshape(len(inputs), -1), firsts(same)
    around = Neighbourhoods(table[rows], labels[rows], by_column=inputs.ndim == 2)
    if around.largest < 2:
        return None
    in_test = np.flatnonzero(rows >= len(table) - tested)
    samples = [around.probes, in_test[:: len(in_test) // 500 + 1]]
    probed = [around.nearest(sample) for sample in samples if len(sample)]
    for least_gap, chance, tolerated in _NEAR:
        found = (each.cluster_sizes(least_gap, chance) > 0 for each in probed)
        if any(each.sum() > tolerated * len(each) + 2 for each in found):
            if len(rows) > MAX_NEAR_COPIES:
                return Copies(same, are_mixed=True)
            clusters = around.clusters(least_gap, _GENEROUS_CHANCE)
            near, has_run_together = clusters[same], np.bincount(clusters).max() > around.largest
            if copies := _unexplained(_coarse(table, near), near, labels, tested, tolerated / 2):
                return Copies(near, copies.are_mixed or bool(has_run_together))
    return None


def _undo_repetition(same: Numbers, labels: Numbers) -> Numbers | None:
    """Numbers each sample's original if the whole set was repeated, or else returns None.

    `same` numbers the equal inputs. A set was repeated if it has 20 or more different pairs of an
    input and a label, and their counts share a divisor above 1.
    """
    samples = numbered(zip(same.tolist(), labels.tolist(), strict=True))
    counts = np.bincount(samples)
    if len(counts) < _LEAST_MULTIPLES or (times := np.gcd.reduce(counts)) == 1:
        return None
    # Each stretch of the data has its own turn, so that train and test pair up if they are equal.
    order = samples.argsort(kind="stable")
    turn = np.empty_like(samples)
    turn[order] = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
    return numbered(
        zip(samples.tolist(), (turn % (counts // times)[samples]).tolist(), strict=True)
    )


def _coarse(table: Table, clusters: Numbers) -> Table:
    """Replaces each row by its cluster's first, rounded to steps as wide as a cluster."""
    first: Table = table[firsts(clusters)].astype(np.float32 if table.itemsize == 1 else np.float64)
    later = np.setdiff1d(np.arange(len(table)), firsts(clusters))[:5000]
    step = 4 * np.sqrt(np.square(table[later] - first[clusters[later]]).sum(0) / (len(later) or 1))
    centred = first - np.median(first, axis=0)
    coarse: Table = np.where(step > 0, np.rint(centred / np.where(step > 0, step, 1)), centred)
    return coarse[clusters]


def _unexplained(
    table: Table, numbers: Numbers, labels: Numbers, tested: int, tolerated: float
) -> Copies | None:
    size, rows = len(numbers), firsts(numbers)
    leaked = np.isin(numbers[size - tested :], numbers[: size - tested]).sum()
    has_leak = leaked > 2 * tolerated * tested + 2
    if size - len(rows) <= tolerated * size + 2 and not has_leak:
        return None
    table = narrowed(table)
    is_fine = distinct_by_chance(table[rows], alike=False) >= (1 - TOLERATED) * len(rows)
    if is_fine and _mixed_share(numbers, labels) > 0.5:
        return None  # such as blank images: a copy would carry its original's label
    found = len(firsts(equal_rows(table)))
    allowed = 2 + _UNEXPLAINED * min(found, size - found)
    if not (is_fine and has_leak):  # a small test set may be all copies
        allowed += TOLERATED * size
    if distinct_by_chance(table, alike=False) <= found + allowed:
        return None
    if distinct_by_chance(table, alike=True) <= found + allowed:
        return None
    return Copies(numbers, are_mixed=not is_fine)


def _mixed_share(numbers: Numbers, labels: Numbers) -> float:
    """Returns the share of the repeated rows whose number occurs with more than one label.

    Rows with equal `numbers` repeat each other, and the first of them is not counted.
    """
    repeats = np.bincount(numbers) - 1
    is_mixed = np.bincount(numbers, labels != labels[firsts(numbers)][numbers]) > 0
    return float(repeats[is_mixed].sum() / max(1, repeats.sum()))
