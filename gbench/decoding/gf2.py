"""A code's dimension and its encoder, by sparse elimination over GF(2).

A check with one unknown bit gives that bit. Where no check has just one, a few bits are set
aside as the gap, and a small dense system gives those (Richardson and Urbanke). A triangular
parity part has no gap, and a quasi-cyclic one about a block's worth, so both encode in time near
the number of edges.

The parity bits are the last independent columns of H. Stored jobs draw their frames again from
the message bits, so that choice must never change.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gbench.decoding.kernels import elimination
from gbench.decoding.kernels.elimination import Adjacency, Encoder

Indices = NDArray[np.int32]
BitRows = NDArray[np.uint64]


@dataclass(frozen=True)
class _Triangle:
    """An order in which to solve H: `checks[i]` gives `bits[i]` from the bits known before it.

    `gap` lists the unknown bits that no check gives, and which must be known first.
    """

    checks: Indices
    bits: Indices
    gap: Indices
    spare: Indices  # the checks that gave no bit
    # For each bit, the spare checks that change with it once the triangle has followed.
    effects: BitRows


def systematic_encoder(
    n_checks: int, n: int, check: NDArray[np.int64], variable: NDArray[np.int64]
) -> Encoder:
    """Returns the tables that give a codeword's parity bits from its message bits.

    H is [n_checks, n], with ones at (`check`, `variable`) in row-major order, and may have
    redundant rows. The parity bits are its last independent columns.
    """
    graph = Adjacency(
        np.searchsorted(check, np.arange(n_checks + 1)).astype(np.int32),
        variable.astype(np.int32),
        np.searchsorted(np.sort(variable), np.arange(n + 1)).astype(np.int32),
        check[np.argsort(variable, kind="stable")].astype(np.int32),
    )
    last = np.arange(n) >= n - n_checks
    triangle = _triangulate(graph, last)
    parity = _last_independent_columns(graph, last, triangle)
    if (parity != last).any():
        triangle = _triangulate(graph, parity)
    _, pivots, sums, _ = eliminate(triangle.effects[triangle.gap])
    return Encoder(
        message_bits=np.flatnonzero(~parity).astype(np.int32),
        check_start=graph.check_start,
        variable=graph.variable,
        checks=triangle.checks,
        bits=triangle.bits,
        gap_checks=triangle.spare[pivots],
        gap_bits=triangle.gap,
        flips=sums,
    )


def _triangulate(graph: Adjacency, unknown: NDArray[np.bool_]) -> _Triangle:
    n, n_checks = len(unknown), len(graph.check_start) - 1
    checks, bits, degrees, ones, twos = np.zeros((5, n_checks), np.int32)
    count = elimination.peel(graph, unknown.copy(), degrees, ones, twos, checks, bits)
    checks, bits = checks[:count].copy(), bits[:count].copy()
    spare = np.setdiff1d(np.arange(n_checks), checks).astype(np.int32)
    effects = _bit_rows(n, len(spare))
    elimination.pull_back(graph, checks, bits, spare, effects)
    gap = np.setdiff1d(np.flatnonzero(unknown), bits).astype(np.int32)
    return _Triangle(checks, bits, gap, spare, effects)


def _last_independent_columns(
    graph: Adjacency, last: NDArray[np.bool_], triangle: _Triangle
) -> NDArray[np.bool_]:
    """Returns a mask [n] of the columns of H that are independent of all those to their right.

    `last` marks the last n_checks columns, and `triangle` solves for those.
    """
    order = np.concatenate([triangle.gap, np.flatnonzero(~last)[::-1]])
    kept, _, _, dependence = eliminate(triangle.effects[order], len(triangle.spare))
    parity = last.copy()
    parity[order[kept]] = True

    # Each dependent bit of the gap gives a codeword that lies within the last columns. The first
    # independent positions of those codewords carry the message instead.
    free = np.setdiff1d(np.arange(len(triangle.gap)), kept)
    if len(free):
        sums = np.unpackbits(dependence[free].view(np.uint8), axis=1, bitorder="little")
        within = kept[kept < len(triangle.gap)]
        values = np.zeros((len(triangle.gap), 64 * -(-len(free) // 64)), np.uint8)
        values[within, : len(free)] = sums[:, : len(within)].T
        values[free, np.arange(len(free))] = 1
        codewords = _bit_rows(len(last), len(free))
        codewords[triangle.gap] = np.packbits(values, axis=1, bitorder="little").view(np.uint64)
        elimination.push_forward(graph, triangle.checks, triangle.bits, codewords)
        parity[np.flatnonzero(last)[eliminate(codewords[last], len(free))[0]]] = False
    return parity


def eliminate(
    vectors: BitRows, dimension: int | None = None
) -> tuple[Indices, Indices, BitRows, BitRows]:
    """Runs Gaussian elimination over GF(2), and keeps each vector that is no sum of earlier ones.

    Returns the indices of the kept ones; the pivot position of each vector of their reduced basis;
    and, as rows of bits, which kept ones each of those sums, and which each dependent vector sums.
    `dimension` is an upper limit on the rank, if one is known. It overwrites `vectors`.
    """
    most = len(vectors) if dimension is None else dimension
    kept, pivots = np.zeros((2, most), np.int32)
    basis = np.zeros((most, vectors.shape[1]), np.uint64)
    sums, dependence = _bit_rows(most, most), _bit_rows(len(vectors), most)
    rank = elimination.reduce(vectors, basis, sums, dependence, kept, pivots)
    return kept[:rank], pivots[:rank], sums[:rank], dependence


def _bit_rows(rows: int, bits: int) -> BitRows:
    return np.zeros((rows, -(-bits // 64)), np.uint64)
