"""Draws a block of 512 frames: random messages, their codewords, and the channel's LLRs.

Each lane runs its own xoshiro128++ generator (Blackman and Vigna). Codewords are bit-sliced:
bit t of lane l of row v is bit v of frame 16 t + l, so one XOR encodes for all 512 frames.
Stored jobs regenerate their training frames, so what this draws must never change.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from gbench.decoding.kernels.compiler import inline, kernel
from gbench.decoding.kernels.functions import flip, log, sin_cos
from gbench.decoding.kernels.vector import (
    LANES,
    Array,
    Vector,
    at,
    floats,
    load,
    maximum,
    minimum,
    signed_to_float,
    sqrt,
    store,
    where,
    words,
)

TILES = 32
BLOCK = TILES * LANES
AWGN, RAYLEIGH, BSC, BEC = range(4)

State = tuple[Vector, Vector, Vector, Vector]


@inline
def _rotate(x: Vector, distance: int) -> Vector:
    return (x << distance) | (x >> (32 - distance))


@inline
def _next(state: State) -> tuple[Vector, State]:
    a, b, c, d = state
    return _rotate(a + d, 7) + a, (a ^ d ^ b, b ^ c ^ a, c ^ a ^ (b << 9), _rotate(d ^ b, 11))


@inline
def _uniform(random: Vector) -> Vector:
    """In (0, 1], with all 32 bits of resolution near 0, where the Gaussian's tails come from."""
    high = signed_to_float(random >> 8) * 2.0**-24
    return high + (signed_to_float(random & 255) + 0.5) * 2.0**-32


@inline
def _two_normals(state: State) -> tuple[Vector, Vector, State]:
    """Box and Muller's method, with the angle as half a turn and a sign."""
    first, state = _next(state)
    second, state = _next(state)
    radius = flip(sqrt(log(_uniform(first)) * -2.0), second)
    sine, cosine = sin_cos(signed_to_float(second << 1) * (math.pi / 2**32))
    return radius * sine, radius * cosine, state


@inline
def _encode(
    message_bits: Array, parity_bits: Array, rows: Array, bits: Array, state: State
) -> State:
    for i in range(len(message_bits)):
        random, state = _next(state)
        store(bits, at(message_bits, i), random)
    for r in range(len(parity_bits)):
        parity = words(0)
        store(bits, at(parity_bits, r), parity)  # the row holds its own bit too
        for word in range(rows.shape[1]):
            remaining = rows[r, word]
            while remaining:
                parity = parity ^ load(bits, 64 * word + np.int64(trailing_zeros(remaining)))
                remaining &= remaining - np.uint64(1)
        store(bits, at(parity_bits, r), parity)
    return state


@kernel
def draw_block(
    seeds: Array, message_bits: Array, parity_bits: Array, rows: Array, punctured: Array,
    channel: int, sigma: float, p: float, limit: float, bits: Array, llr: Array,
) -> None:  # fmt: skip
    """Fills `bits` [n, LANES] and `llr` [tiles · n, LANES]. `limit` is the largest |LLR|."""
    n = len(bits)
    state = (load(seeds, 0), load(seeds, 1), load(seeds, 2), load(seeds, 3))
    state = _encode(message_bits, parity_bits, rows, bits, state)
    spare = floats(0.0)
    for tile in range(len(llr) // n):
        for v in range(n):
            if channel in (BSC, BEC):
                random, state = _next(state)
                value = where(_uniform(random) > p, limit, -limit if channel == BSC else 0.0)
            else:
                noise = spare
                if v % 2 == 0:
                    noise, spare, state = _two_normals(state)
                gain = floats(1.0)
                if channel == RAYLEIGH:
                    random, state = _next(state)
                    gain = sqrt(0.0 - log(_uniform(random)))
                value = gain * (gain + noise * sigma) * (2 / sigma**2)
                value = minimum(maximum(value, -limit), limit)
            # Every channel is symmetric, so a 1 sees a 0's LLR with the other sign.
            store(llr, tile * n + v, flip(value, load(bits, v) << (31 - tile)))
        for i in range(len(punctured)):
            store(llr, tile * n + at(punctured, i), floats(0.0))
