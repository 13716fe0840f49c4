"""OSD's loops. It eliminates on H, whose least reliable independent columns are the parity bits.

The other bits are the most reliable basis. A candidate is a set of bits that differ from the
channel's hard decisions, and costs the sum of their |LLR|. The cheapest is the likeliest codeword.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from gbench.simd.compiler import inline, kernel
from gbench.simd.vector import Array

_ONE = np.uint64(1)


class Scratch(NamedTuple):
    """One thread's working arrays for OSD. A column of H is `words` of 64 checks each."""

    columns: Array  # [words, n + 1]: H's, least reliable first, and then the syndrome
    hit: Array  # [n + 1]: all ones where a column has the pivot's row
    free: Array  # [words]: the rows that have no pivot yet
    parity_bit: Array  # [64 · words]: the bit that each row gives
    parity_cost: Array  # and its |LLR|
    basis: Array  # [k]: the basis's columns, by rising `change`
    change: Array  # [k]: what flipping one adds to the cost
    flips: Array  # [2, order]: the places in `basis` of the candidate at hand, and of the best
    costs: Array  # [order + 1]: of the basis, after each of those flips
    parities: Array  # [order + 1, words]: the parity bits that then differ

    @classmethod
    def of(cls, words: int, n: int, k: int, order: int) -> "Scratch":
        """Allocates the memory for an (n, k) code, and an order of at most k."""
        return cls(
            columns=np.zeros((words, n + 1), np.uint64),
            hit=np.zeros(n + 1, np.uint64),
            free=np.zeros(words, np.uint64),
            parity_bit=np.zeros(64 * words, np.int64),
            parity_cost=np.zeros(64 * words),
            basis=np.zeros(k, np.int64),
            change=np.zeros(k),
            flips=np.zeros((2, order), np.int64),
            costs=np.zeros(order + 1),
            parities=np.zeros((order + 1, words), np.uint64),
        )


@kernel
def decode(h: Array, ranking: Array, llr: Array, ones: Array, work: Scratch) -> None:
    """Runs OSD, and overwrites each row of the hard decisions `ones` [frames, n] with a codeword.

    That is the likeliest, by the channel's `llr` [frames, n], of those that flip at most `order`
    decisions of the most reliable basis. `work` is scratch memory, whose shape gives the order. `h`
    is H's packed columns [words, n], and `ranking` lists each frame's bits from the least reliable.
    """
    for frame in range(len(llr)):
        bits, own, decided = ranking[frame], llr[frame], ones[frame]
        _eliminate(h, bits, own, work)
        _start(bits, own, decided, work)
        _write(bits, own, decided, _search(work), work)


@inline
def _eliminate(h: Array, bits: Array, llr: Array, work: Scratch) -> None:
    """Runs Gauss-Jordan elimination on H's columns in the order `bits`, and on the syndrome.

    It fills `columns`, `free`, `parity_bit`, `parity_cost` and `basis` of `work`. A basis column
    becomes the parity bits that flip with it.
    """
    columns, n, count = work.columns, len(bits), 0
    for word in range(len(h)):
        syndrome = np.uint64(0)
        for i in range(n):
            columns[word, i] = h[word, bits[i]]
            syndrome ^= columns[word, i] * np.uint64(llr[bits[i]] < 0)
        columns[word, n], work.free[word] = syndrome, ~np.uint64(0)
    for i in range(n):
        word = 0
        while word < len(h) and not columns[word, i] & work.free[word]:
            word += 1
        if word == len(h):
            work.basis[count], count = i, count + 1
            continue
        row = np.uint64(trailing_zeros(columns[word, i] & work.free[word]))
        work.free[word] ^= _ONE << row
        work.parity_bit[64 * word + np.int64(row)] = bits[i]
        work.parity_cost[64 * word + np.int64(row)] = abs(llr[bits[i]])
        columns[word, i] ^= _ONE << row
        hit, later = work.hit[i + 1 :], columns[word, i + 1 :]
        for j in range(n - i):
            hit[j] = np.uint64(0) - (later[j] >> row & _ONE)
        for other in range(len(h)):
            rows, later = columns[other, i], columns[other, i + 1 :]
            for j in range(n - i if rows else 0):
                later[j] ^= rows & hit[j]


@inline
def _start(bits: Array, llr: Array, ones: Array, work: Scratch) -> None:
    """Sets up in `work` the candidate with no flips, which keeps the decisions `ones` on the basis.

    It also sorts the basis by `change`, the cost of flipping a bit. That is negative where an
    earlier decoder overruled the channel.
    """
    work.costs[0] = 0
    for word in range(len(work.columns)):
        work.parities[0, word] = work.columns[word, len(bits)]
    for i in range(len(work.basis)):
        column = work.basis[i]
        change = np.float64(abs(llr[bits[column]]))
        if ones[bits[column]] != (llr[bits[column]] < 0):
            work.costs[0], change = work.costs[0] + change, -change
            for word in range(len(work.columns)):
                work.parities[0, word] ^= work.columns[word, column]
        place = i
        while place and work.change[place - 1] > change:
            work.basis[place], work.change[place] = work.basis[place - 1], work.change[place - 1]
            place -= 1
        work.basis[place], work.change[place] = column, change


@inline
def _search(work: Scratch) -> int:
    """Finds the cheapest set of at most `order` flips of the basis, and returns how many it has.

    It goes depth first, and leaves that set at the start of `work.flips[1]`.
    """
    order, k, change = work.flips.shape[1], len(work.basis), work.change
    best, count, depth, i = _cost(work, 0, np.inf), 0, 0, 0
    while order and depth >= 0:
        # Changes rise, so no later choice at this depth can cost less than this.
        least = work.costs[depth] + change[i] if i < k else np.inf
        j = i + 1
        while j < min(k, i + order - depth) and change[j] < 0:
            least, j = least + change[j], j + 1
        if least >= best:
            depth -= 1
            i = work.flips[0, max(depth, 0)] + 1
            continue
        work.flips[0, depth], work.costs[depth + 1] = i, work.costs[depth] + change[i]
        for word in range(len(work.columns)):
            flipped = work.columns[word, work.basis[i]]
            work.parities[depth + 1, word] = work.parities[depth, word] ^ flipped
        cost = _cost(work, depth + 1, best)
        if cost < best:
            best, count = cost, depth + 1
            for j in range(count):
                work.flips[1, j] = work.flips[0, j]
        depth, i = min(depth + 1, order - 1), i + 1
    return count


@inline
def _cost(work: Scratch, depth: int, enough: float) -> float:
    """Returns the cost of the candidate with `depth` flips, but stops adding at `enough`."""
    cost: float = work.costs[depth]
    for word in range(len(work.columns) - 1, -1, -1):
        rows = work.parities[depth, word]
        while rows and cost < enough:
            cost += work.parity_cost[64 * word + np.int64(trailing_zeros(rows))]
            rows &= rows - _ONE
    return cost


@inline
def _write(bits: Array, llr: Array, ones: Array, count: int, work: Scratch) -> None:
    for j in range(count):
        column = work.basis[work.flips[1, j]]
        ones[bits[column]] = not ones[bits[column]]
        for word in range(len(work.columns)):
            work.parities[0, word] ^= work.columns[word, column]
    for word in range(len(work.columns)):
        pivots = ~work.free[word]
        while pivots:
            row = np.uint64(trailing_zeros(pivots))
            bit = work.parity_bit[64 * word + np.int64(row)]
            ones[bit] = (llr[bit] < 0) != (work.parities[0, word] >> row & _ONE == _ONE)
            pivots &= pivots - _ONE
