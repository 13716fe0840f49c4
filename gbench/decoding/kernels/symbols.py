"""Draws a block of 512 frames that go through the channel as symbols, and demaps them to LLRs.

The layout is that of `noise`. Stored jobs draw their training frames again, so what this draws must
never change.
"""

from typing import NamedTuple

from gbench.decoding.kernels.elimination import Encoder
from gbench.decoding.kernels.noise import (
    State,
    draw_gain,
    draw_gaussians,
    draw_loudness,
    draw_words,
    next_word,
)
from gbench.simd.compiler import inline, kernel
from gbench.simd.functions import clamp, clear, exp, flip, log
from gbench.simd.memory import at, load, rows_from, store
from gbench.simd.vector import Array, Vector, floats, magnitude, maximum, minimum, where

SCRATCH_ROWS = 36  # beside one for each bit that is sent
_LEVELS = 16  # the most amplitudes in a dimension
_FAR = 80.0  # the cost at which an amplitude's likelihood is cut, before it leaves float32
_SURE = 60.0  # an LLR above this may have met that cut, and max-log is then as good


class Link(NamedTuple):
    """A modulation and a Gaussian channel, as the kernel draws them."""

    amplitudes: Array  # see `Modulation`
    parts: int
    depth: int
    is_exact: bool
    coherence: int  # the symbols that share a gain, or 0 without fading
    sigma: float
    spread_db: float
    llr_max: float


@kernel
def draw_symbols(
    seeds: Array, encoder: Encoder, order: Array, link: Link, bits: Array, spare: Array,
    scratch: Array, llr: Array,
) -> None:  # fmt: skip
    """Draws random codewords into `bits`, and their LLRs after `link`'s channel into `llr`.

    `order` lists the bits as they are put into symbols. A bit that is sent twice gets the sum of
    its LLRs, and an unsent one 0. `bits` [n, LANES] and `llr` [tiles · n, LANES] are laid out as in
    `noise.draw_block`. `spare` and `scratch` are overwritten.
    """
    n, state = len(bits), draw_words(seeds, encoder, bits, spare)
    for tile in range(len(llr) // n):
        given = state, order, link, bits, tile, scratch, rows_from(llr, tile * n)
        # Each depth is written out, so that its loops are unrolled.
        if link.depth == 1:
            state = _send(*given, 1)
        elif link.depth == 2:
            state = _send(*given, 2)
        elif link.depth == 3:
            state = _send(*given, 3)
        else:
            state = _send(*given, 4)


@inline
def _send(
    state: State, order: Array, link: Link, bits: Array, tile: int, scratch: Array, llr: Array,
    depth: int,
) -> State:  # fmt: skip
    """Modulates one tile's frames, adds noise, writes their LLRs to `llr`, and returns the state.

    `state` is the random generators'. Random bits fill up the last symbol.
    """
    size, noise = link.parts * depth, rows_from(scratch, 2 * _LEVELS)
    symbols, unit = -(-len(order) // size), at(link.amplitudes, 0)
    for level in range(1 << depth):
        unit = min(unit, abs(at(link.amplitudes, level)))
    louder, state = draw_loudness(state, link.spread_db)
    filler, state = next_word(state)
    state = draw_gaussians(state, noise, symbols * link.parts)
    clear(llr, 0, len(bits))
    reach = 1.0 / (louder * link.sigma)  # of an amplitude of 1, in standard deviations
    faded = reach
    for symbol in range(symbols):
        if link.coherence and symbol % link.coherence == 0:
            gain, state = draw_gain(state)
            faded = reach * gain
        for part in range(link.parts):
            first, sent = symbol * size + part, floats(0.0)
            for step in range(depth):
                i = first + (depth - 1 - step) * link.parts
                is_real = i < len(order)
                bit = load(bits, at(order, i)) << (31 - tile) if is_real else filler << i % size
                sent = flip((1 << step) - sent, bit)
            received = sent * unit * faded + load(noise, symbol * link.parts + part)
            _weigh_levels(link, received, faded, scratch, depth)
            for step in range(depth):
                value = _next_llr(link, scratch, 1 << depth - 1 - step)
                i = first + step * link.parts
                if i < len(order):
                    total = clamp(value, link.llr_max) + load(llr, at(order, i))
                    store(llr, at(order, i), total)
    for v in range(len(bits)):
        store(llr, v, clamp(load(llr, v), link.llr_max))
    return state


@inline
def _weigh_levels(link: Link, received: Vector, gain: Vector, rows: Array, depth: int) -> None:
    """Writes each amplitude's cost, which is minus its log-likelihood, to the first `rows`.

    For exact demapping at a `depth` above 1, the relative likelihoods follow from row 16.
    """
    least = floats(3e38)
    for level in range(1 << depth):
        distance = received - gain * at(link.amplitudes, level)
        store(rows, level, distance * distance * 0.5)
        least = minimum(least, load(rows, level))
    if link.is_exact and depth > 1:
        for level in range(1 << depth):
            store(rows, _LEVELS + level, exp(maximum(least - load(rows, level), -_FAR)))


@inline
def _next_llr(link: Link, rows: Array, half: int) -> Vector:
    """Returns the LLR of the highest bit of 2 · `half` amplitudes, from their costs in `rows`.

    It merges the two halves of `rows` in place, ready for the next bit.
    """
    zero, one = load(rows, 0), load(rows, half)
    for level in range(half):
        low, high = load(rows, level), load(rows, half + level)
        zero, one = minimum(zero, low), minimum(one, high)
        store(rows, level, minimum(low, high))
    max_log = one - zero
    if not (link.is_exact and link.depth > 1):
        return max_log
    zero = one = floats(0.0)
    for level in range(_LEVELS, _LEVELS + half):
        low, high = load(rows, level), load(rows, half + level)
        zero, one = zero + low, one + high
        store(rows, level, low + high)
    return where(magnitude(max_log) > _SURE, max_log, log(zero / one))
