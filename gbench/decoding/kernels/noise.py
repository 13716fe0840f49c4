"""Draws a block of 512 frames: random messages, their codewords, and the channel's LLRs.

Each lane runs its own xoshiro128++ generator (Blackman and Vigna). Codewords are bit-sliced:
bit t of lane l of row v is bit v of frame 16 t + l, so one XOR encodes for all 512 frames.
Stored jobs regenerate their training frames, so what this draws must never change.
"""

import math
from typing import NamedTuple

from gbench.decoding.kernels.elimination import Encoder, add_parity
from gbench.simd.compiler import inline, kernel
from gbench.simd.functions import clamp, exp, flip, log, sin_cos
from gbench.simd.memory import at, load, store
from gbench.simd.vector import (
    LANES,
    Array,
    Vector,
    bits_of,
    floats,
    from_bits,
    signed_to_float,
    sqrt,
    where,
)

TILES = 32
BLOCK = TILES * LANES
AWGN, RAYLEIGH, BSC, BEC = range(4)

State = tuple[Vector, Vector, Vector, Vector]


class Noise(NamedTuple):
    """A channel, as the kernel draws it."""

    kind: int
    llr_max: float
    limit: float  # the largest |LLR| of one use of the channel
    sigma: float = 1.0
    spread_db: float = 0.0
    p: float = 0.0


@inline
def _rotate(x: Vector, distance: int) -> Vector:
    return (x << distance) | (x >> (32 - distance))


@inline
def next_word(state: State) -> tuple[Vector, State]:
    """Returns 32 random bits in each lane, and the next state."""
    a, b, c, d = state
    return _rotate(a + d, 7) + a, (a ^ d ^ b, b ^ c ^ a, c ^ a ^ (b << 9), _rotate(d ^ b, 11))


@inline
def _uniform(random: Vector) -> Vector:
    """Turns random words into uniform floats in (0, 1].

    They keep all 32 bits of resolution near 0, where the Gaussian's tails come from.
    """
    high = signed_to_float(random >> 8) * 2.0**-24
    return high + (signed_to_float(random & 255) + 0.5) * 2.0**-32


@inline
def _two_normals(state: State) -> tuple[Vector, Vector, State]:
    """Returns two vectors of standard normals and the next state, by Box and Muller's method.

    The angle is drawn as half a turn and a sign.
    """
    first, state = next_word(state)
    second, state = next_word(state)
    noise, other = _on_circle(_radius(_uniform(first)), second)
    return noise, other, state


@inline
def _radius(uniform: Vector) -> Vector:
    return sqrt(log(uniform) * -2.0)


@inline
def _on_circle(radius: Vector, random: Vector) -> tuple[Vector, Vector]:
    sine, cosine = sin_cos(signed_to_float(random << 1) * (math.pi / 2**32))
    return flip(radius, random) * sine, flip(radius, random) * cosine


@inline
def draw_gaussians(state: State, rows: Array, count: int) -> State:
    """Fills the first `count` rows with standard normals, and returns the generators' next state.

    An odd `count` fills one row more. The loops are short, so that a CPU can overlap their rounds.
    """
    for v in range(0, count, 2):
        first, state = next_word(state)
        second, state = next_word(state)
        store(rows, v, _uniform(first))
        store(rows, v + 1, from_bits(second))
    for v in range(0, count, 2):
        store(rows, v, _radius(load(rows, v)))
    for v in range(0, count, 2):
        noise, other = _on_circle(load(rows, v), bits_of(load(rows, v + 1)))
        store(rows, v, noise)
        store(rows, v + 1, other)
    return state


@inline
def draw_loudness(state: State, spread_db: float) -> tuple[Vector, State]:
    """Returns each frame's factor on σ, uniform in dB within ±`spread_db`, and the next state.

    With no spread, the factor is 1 and nothing is drawn.
    """
    if not spread_db:
        return floats(1.0), state
    random, state = next_word(state)
    return exp((_uniform(random) - 0.5) * (spread_db * math.log(10) / 10)), state


@inline
def draw_gain(state: State) -> tuple[Vector, State]:
    """Returns a Rayleigh gain of mean power 1 for each lane, and the generators' next state."""
    random, state = next_word(state)
    return sqrt(0.0 - log(_uniform(random))), state


@inline
def draw_words(seeds: Array, encoder: Encoder, bits: Array, spare: Array) -> State:
    """Fills `bits` [n, LANES] with 512 random codewords, and returns the generators' next state.

    `seeds` is their first state, and `spare` is scratch for the encoder.
    """
    state = (load(seeds, 0), load(seeds, 1), load(seeds, 2), load(seeds, 3))
    for i in range(len(encoder.message_bits)):
        random, state = next_word(state)
        store(bits, at(encoder.message_bits, i), random)
    add_parity(encoder, bits, spare)
    return state


@kernel
def draw_codewords(seeds: Array, encoder: Encoder, bits: Array, spare: Array) -> None:
    """Fills `bits` [n, LANES] with the codewords that `draw_block` would send."""
    draw_words(seeds, encoder, bits, spare)


@kernel
def draw_block(
    seeds: Array, encoder: Encoder, punctured: Array, repeated: Array, channel: Noise,
    bits: Array, spare: Array, llr: Array,
) -> None:  # fmt: skip
    """Draws 512 random codewords into `bits`, and their LLRs after `channel` into `llr`.

    Frame 16 t + l has its bit v in bit t of `bits[v, l]`, and its LLR in `llr[t · n + v, l]`. A
    `punctured` bit's LLR is 0, and a `repeated` bit's is the clipped sum over its uses. `seeds` is
    the generators' first state, and `spare` is scratch.
    """
    n, kind, limit = len(bits), channel.kind, channel.limit
    state = draw_words(seeds, encoder, bits, spare)
    unused = floats(0.0)
    for tile in range(len(llr) // n):
        louder, state = draw_loudness(state, channel.spread_db)
        sigma, to_llr = louder * channel.sigma, (2 / channel.sigma**2) / (louder * louder)
        done = n - n % 2 if kind == AWGN else 0
        state = draw_gaussians(state, llr[tile * n :], done)
        for v in range(done):
            value = clamp((1.0 + load(llr, tile * n + v) * sigma) * to_llr, limit)
            store(llr, tile * n + v, flip(value, load(bits, v) << (31 - tile)))
        for i in range(done, n + len(repeated)):
            if kind in (BSC, BEC):
                random, state = next_word(state)
                value = where(_uniform(random) > channel.p, limit, -limit if kind == BSC else 0.0)
            else:
                noise = unused
                if i % 2 == 0:
                    noise, unused, state = _two_normals(state)
                gain = floats(1.0)
                if kind == RAYLEIGH:
                    gain, state = draw_gain(state)
                value = clamp(gain * (gain + noise * sigma) * to_llr, limit)
            # Every channel is symmetric, so a 1 sees a 0's LLR with the other sign.
            v = i if i < n else at(repeated, i - n)
            value = flip(value, load(bits, v) << (31 - tile))
            if i >= n:
                value = clamp(value + load(llr, tile * n + v), channel.llr_max)
            store(llr, tile * n + v, value)
        for i in range(len(punctured)):
            store(llr, tile * n + at(punctured, i), floats(0.0))
