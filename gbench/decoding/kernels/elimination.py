"""The loops of `gbench.decoding.gf2`, and the encoding of 512 frames at a time."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from gbench.simd.compiler import inline, kernel
from gbench.simd.memory import at, load, store
from gbench.simd.vector import Array, Vector, words


class Adjacency(NamedTuple):
    """H as lists: the bits of each check, and the checks of each bit."""

    check_start: Array
    variable: Array
    variable_start: Array
    check: Array


class Encoder(NamedTuple):
    """How the parity bits follow from the message bits."""

    message_bits: Array
    check_start: Array
    variable: Array
    checks: Array  # in order, each gives one of `bits`
    bits: Array
    gap_checks: Array  # where one of these fails, the bits in its row of `flips` are flipped
    gap_bits: Array
    flips: Array  # [gap, words], 64 gap bits a word


@inline
def _bit(index: int) -> np.uint64:
    return np.uint64(1) << np.uint64(index % 64)


@inline
def _xor_into(target: Array, source: Array) -> None:
    for i in range(len(target)):
        target[i] ^= source[i]


@kernel
def peel(
    graph: Adjacency, unknown: Array, degrees: Array, ones: Array, twos: Array, checks: Array,
    bits: Array,
) -> int:  # fmt: skip
    """Orders checks so that each solves one `unknown` bit, and returns how many it has ordered.

    It writes them to `checks`, and the bit that each gives to `bits`. Where no check has just one
    unknown bit, some bits are taken as known and left unsolved (the gap). It changes `unknown`.
    `degrees`, which starts at 0, and the stacks `ones` and `twos` are scratch.
    """
    count = n_ones = n_twos = 0
    for c in range(len(degrees)):
        for e in range(graph.check_start[c], graph.check_start[c + 1]):
            degrees[c] += unknown[graph.variable[e]]
        if degrees[c] == 1:
            ones[n_ones], n_ones = c, n_ones + 1
        elif degrees[c] == 2:
            twos[n_twos], n_twos = c, n_twos + 1
    while True:
        if n_ones:
            chosen, n_ones = ones[n_ones - 1], n_ones - 1
        elif n_twos:
            chosen, n_twos = twos[n_twos - 1], n_twos - 1
        else:
            chosen = -1
            for c in range(len(degrees)):
                if degrees[c] and (chosen < 0 or degrees[c] < degrees[chosen]):
                    chosen = c
            if chosen < 0:
                return count
        # All its unknown bits but the last join the gap.
        for e in range(graph.check_start[chosen], graph.check_start[chosen + 1]):
            v = graph.variable[e]
            if not unknown[v]:
                continue
            if degrees[chosen] == 1:
                checks[count], bits[count], count = chosen, v, count + 1
            unknown[v] = False
            for i in range(graph.variable_start[v], graph.variable_start[v + 1]):
                c = graph.check[i]
                degrees[c] -= 1
                if degrees[c] == 1:
                    ones[n_ones], n_ones = c, n_ones + 1
                elif degrees[c] == 2:
                    twos[n_twos], n_twos = c, n_twos + 1


@kernel
def pull_back(graph: Adjacency, checks: Array, bits: Array, spare: Array, effects: Array) -> None:
    """Fills `effects` with the `spare` checks that change when each bit flips.

    `checks[i]` solves for `bits[i]`, as `peel` ordered them, and those bits follow the flip.
    `effects` [n, words] starts at 0, and has one bit for each spare check.
    """
    for i in range(len(spare)):
        for e in range(graph.check_start[spare[i]], graph.check_start[spare[i] + 1]):
            effects[graph.variable[e], i // 64] ^= _bit(i)
    for i in range(len(checks) - 1, -1, -1):
        for e in range(graph.check_start[checks[i]], graph.check_start[checks[i] + 1]):
            if graph.variable[e] != bits[i]:
                _xor_into(effects[graph.variable[e]], effects[bits[i]])


@kernel
def push_forward(graph: Adjacency, checks: Array, bits: Array, values: Array) -> None:
    """Sets each `values[bits[i]]` in turn to the XOR of the other bits of the check `checks[i]`.

    `values` [n, words] holds many bit-packed words side by side, and those rows start at 0.
    """
    for i in range(len(checks)):
        for e in range(graph.check_start[checks[i]], graph.check_start[checks[i] + 1]):
            if graph.variable[e] != bits[i]:
                _xor_into(values[bits[i]], values[graph.variable[e]])


@kernel
def reduce(
    vectors: Array, basis: Array, sums: Array, dependence: Array, kept: Array, pivots: Array
) -> int:
    """Runs Gauss-Jordan elimination over GF(2) on bit-packed `vectors`, and returns the rank.

    It changes `vectors`, and fills arrays that start at 0: `kept` with the indices of the
    independent vectors, `basis` and `pivots` with their reduced basis, `sums` with the kept vectors
    that each basis vector sums, and `dependence` with those that each dependent vector sums. It may
    stop once `basis` is full.
    """
    rank = 0
    for index in range(len(vectors)):
        if rank == len(basis) <= index:  # the rest are dependent, and are not of the gap
            break
        vector, own = vectors[index], dependence[index]
        for i in range(rank):
            if vector[pivots[i] // 64] & _bit(pivots[i]):
                _xor_into(vector, basis[i])
                _xor_into(own, sums[i])
        word = 0
        while word < len(vector) and not vector[word]:
            word += 1
        if word == len(vector):
            continue
        pivot = 64 * word + int(np.int64(trailing_zeros(vector[word])))
        own[rank // 64] ^= _bit(rank)
        for i in range(rank + 1):
            if i == rank or basis[i, word] & _bit(pivot):
                _xor_into(basis[i], vector)
                _xor_into(sums[i], own)
        kept[rank], pivots[rank], rank = index, pivot, rank + 1
    return rank


@inline
def _parity(encoder: Encoder, check: int, bits: Array) -> Vector:
    total = words(0)
    for e in range(at(encoder.check_start, check), at(encoder.check_start, check + 1)):
        total = total ^ load(bits, at(encoder.variable, e))
    return total


@inline
def _follow_triangle(encoder: Encoder, bits: Array) -> None:
    for i in range(len(encoder.checks)):
        store(bits, at(encoder.bits, i), words(0))
        store(bits, at(encoder.bits, i), _parity(encoder, at(encoder.checks, i), bits))


@inline
def add_parity(encoder: Encoder, bits: Array, spare: Array) -> None:
    """Computes the parity bits in `bits` [n, LANES] from its message bits, in place.

    Each row holds one bit of 512 frames. `spare` is scratch, with a row for each of `gap_bits`.
    """
    gap = len(encoder.gap_bits)
    for i in range(gap):
        store(bits, at(encoder.gap_bits, i), words(0))
    _follow_triangle(encoder, bits)
    for i in range(gap):
        store(spare, i, _parity(encoder, at(encoder.gap_checks, i), bits))
    for i in range(gap):
        for word in range(encoder.flips.shape[1]):
            remaining = encoder.flips[i, word]
            while remaining:
                v = at(encoder.gap_bits, 64 * word + np.int64(trailing_zeros(remaining)))
                store(bits, v, load(bits, v) ^ load(spare, i))
                remaining &= remaining - np.uint64(1)
    if gap:
        _follow_triangle(encoder, bits)
