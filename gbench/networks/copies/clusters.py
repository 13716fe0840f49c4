"""Numbers the sets of rows that are equal, or far nearer to each other than to any other row."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = NDArray[Any]  # [rows, columns]
Numbers = NDArray[np.int64]  # one for each row, from 0, in the order of first appearance

_PROBES = 1000
_DIMENSIONS = 128  # wider rows are projected at random, which keeps distances to about a tenth
_LARGEST_CLUSTER = 256
_LINKED = 32  # of a row's nearest others; chains of them join a larger cluster


def numbered(keys: Any) -> Numbers:
    """Numbers the keys from 0 in order of first appearance, so that equal keys share a number.

    >>> numbered(["b", "a", "b"])
    array([0, 1, 0])
    """
    known: dict[Any, int] = {}
    return np.array([known.setdefault(key, len(known)) for key in keys], np.int64)


def equal_rows(table: Table) -> Numbers:
    """Numbers the rows of a table from 0, so that equal rows share a number."""
    rows = np.ascontiguousarray(table + 0 if table.dtype.kind == "f" else table)  # -0 is 0
    return numbered(hashlib.sha1(row.data).digest() for row in rows)


def firsts(numbers: Numbers) -> Numbers:
    """Returns the index of the first row that has each number, from the least number up."""
    rows: Numbers = np.unique(numbers, return_index=True)[1]
    return rows


def joined(*partitions: Numbers) -> Numbers:
    """Merges several numberings of the rows: two rows share a number if any chain links them."""
    rows = np.tile(np.arange(len(partitions[0])), len(partitions))
    return _components(rows, np.concatenate([firsts(p)[p] for p in partitions]), len(partitions[0]))


def _components(starts: Numbers, ends: Numbers, size: int) -> Numbers:
    from scipy.sparse import coo_array, csgraph  # slow to import

    links = coo_array((np.ones(len(starts)), (starts, ends)), (size, size))
    return numbered(csgraph.connected_components(links, directed=False)[1].tolist())


@dataclass(frozen=True)
class Nearest:
    """Some rows' nearest others and their distances, [rows, count], nearest first."""

    others: Numbers
    distances: Table
    largest: int  # the most rows that a cluster may have

    def cluster_sizes(self, least_gap: float, chance: float) -> Numbers:
        """Returns how many neighbours each row has before a jump in distance, or 0 if it has none.

        A jump, or gap, is the ratio of one neighbour's distance to the one before. It counts if it
        is at least `least_gap`, and at most as likely as `chance`. Where rows are spread evenly in
        d dimensions, the gap after the j-th nearest is as wide as g with a chance of g^(-d j).
        """
        distances, rows = self.distances, np.arange(len(self.distances))
        gaps = distances[:, 1 : self.largest] / distances[:, : self.largest - 1]
        strengths = np.where(gaps >= least_gap, np.log(gaps) * np.arange(1, self.largest), 0)
        sizes, strength = strengths.argmax(axis=1) + 1, strengths.max(axis=1)
        if not strength.any():
            return np.zeros(len(sizes), np.int64)
        # The dimension is read off the growth of the distances beyond the gap.
        reach = np.minimum(distances.shape[1], 4 * sizes + 16)
        growth = np.maximum(distances[rows, reach - 1] / distances[rows, sizes], 1.001)
        dimension = np.log(reach / (sizes + 1)) / np.log(growth)
        dimension = np.minimum(dimension, np.median(dimension[strength > 0]))
        found: Numbers = np.where(dimension * strength >= -np.log(chance), sizes, 0)
        return found


class Neighbourhoods:
    """Distinct rows as points, among which it finds nearest neighbours and tight clusters.

    Distances are Euclidean, after a random projection if the rows have over 128 columns.
    """

    def __init__(self, table: Table, labels: Numbers, by_column: bool) -> None:
        """Places the rows as points. With `by_column`, each column is scaled by its own spread."""
        generator, width = np.random.default_rng(0), table.shape[1]
        self.labels, self.probes = labels, generator.permutation(len(table))[:_PROBES]
        some = table[generator.permutation(len(table))[: 5 * _PROBES]].astype(np.float64)
        mean, spread = some.mean(axis=0), some.std(axis=0)
        axes = (
            np.eye(width) if width <= _DIMENSIONS else generator.normal(size=(width, _DIMENSIONS))
        )
        axes /= np.where(by_column & (spread > 0), spread, 1)[:, None]
        pieces = np.array_split(table, -(-table.size // 2**22))
        self.points = np.concatenate([(piece - mean) @ axes for piece in pieces])
        self.squares = np.square(self.points).sum(axis=1)
        # A cluster that is a large part of its class is the shape of the data, and no copy.
        self.largest = min(_LARGEST_CLUSTER, len(table) // (5 * len(np.unique(labels))))

    def nearest(self, rows: Numbers) -> Nearest:
        """Finds the nearest other rows to each of the rows with these indices."""
        count = min(3 * self.largest, len(self.points) - 1)
        pieces = np.array_split(rows, min(len(rows), -(-len(rows) * len(self.points) // 2**23)))
        others, distances = zip(*(self._nearest(piece, count) for piece in pieces), strict=True)
        return Nearest(np.concatenate(others), np.concatenate(distances), self.largest)

    def clusters(self, least_gap: float, chance: float) -> Numbers:
        """Returns a cluster number for each row, which its near copies share.

        Two rows are linked if each has the other before its gap, as `Nearest.cluster_sizes` finds
        it from `least_gap` and `chance`. A row with no link joins those of its label that are about
        as near as linked rows are.
        """
        size, parts = len(self.points), []
        for rows in np.array_split(np.arange(size), -(-size // (2 * _PROBES))):
            near = self.nearest(rows)
            kept = (x[:, :_LINKED].copy() for x in (near.others, near.distances))
            parts.append((*kept, near.cluster_sizes(least_gap, chance)))
        ends, distances, sizes = map(np.concatenate, zip(*parts, strict=True))
        starts = np.broadcast_to(np.arange(size)[:, None], ends.shape)
        is_link = np.arange(ends.shape[1]) < sizes[:, None]
        is_link &= np.isin(ends * size + starts, (starts * size + ends)[is_link])
        if is_link.any():  # a row whose gap is blurred joins those that are as near as copies are
            is_near = distances <= 1.3 * np.median(distances[is_link])
            is_alike = self.labels[starts] == self.labels[ends]
            is_link |= is_near & is_alike & ~is_link.any(axis=1, keepdims=True)
        return _components(starts[is_link], ends[is_link], size)

    def _nearest(self, rows: Numbers, count: int) -> tuple[Numbers, Table]:
        squares = self.squares - 2 * (self.points[rows] @ self.points.T)
        squares[np.arange(len(rows)), rows] = np.inf
        others = np.argpartition(squares, count - 1, axis=1)[:, :count]
        squares = np.take_along_axis(squares, others, 1) + self.squares[rows, None]
        order = squares.argsort(axis=1)
        floor = 1e-12 * self.squares.mean() + 1e-300  # below it, all is rounding
        distances = np.sqrt(np.take_along_axis(squares, order, 1).clip(floor))
        return np.take_along_axis(others, order, 1), distances
