"""Moves frames between an array's rows and a tile's lanes.

With L lanes, frame i of a tile is part i // L of word i % L. Packing the parts first leaves a
quarter as many words to transpose for bytes.
"""

from typing import Any

from gbench.decoding.kernels.layout import enter, leave, parts
from gbench.simd.compiler import inline, kernel
from gbench.simd.functions import ALL, clear
from gbench.simd.memory import (
    at,
    lanes_of,
    like,
    load,
    load_some,
    prefetch,
    rows_from,
    store,
    store_past_cache,
    store_some,
    tail,
    transpose,
)
from gbench.simd.vector import LANES, Array, Vector, bits_of

_SHORT_STRIP = 256  # bits, whose rows stay in the first-level cache
_CACHED_VALUES = 2**20  # a larger output would leave the cache before it is read
_Starts = tuple[int, int, int, int]  # one for each part that a word can have


@inline
def _strip(rule: Any) -> int:
    """Returns how many bits of each frame to move at a time.

    A tile with many frames outgrows the second-level cache, and long strips then stream better.
    """
    count: int = _SHORT_STRIP * parts(rule) * parts(rule)
    return count


@inline
def bypasses_cache(output: Array) -> bool:
    """Whether an aligned `output` [frames, n] is written past the cache, and needs no prefetch."""
    answer: bool = output.size > _CACHED_VALUES and output.shape[1] % 8 == 0
    return answer


@inline
def packed(rule: Any, tile: Array, llr: Array, starts: _Starts, count: int) -> Vector:
    """Converts vectors of LLRs to the rule's numbers, and packs them as a row of `tile`.

    A 32-bit word holds 1, 2 or 4 frames as its parts. Each part has the `count` floats of `llr`
    from its entry in `starts`, and then zeros.
    """
    words = bits_of(like(tile, 0))
    for part in range(parts(rule)):
        own = enter(rule, load_some(tail(llr, starts[part]), count))
        words = words | own << (32 // parts(rule) * part)
    return like(tile, words)


@inline
def gather(rule: Any, frames: Array, rows: Array, start: int, tile: Array, repeat: bool) -> None:
    """Fills `tile` with as many of `frames[rows[start:]]` as it holds, in the rule's numbers.

    `frames` is [frames, n], and the tile has a row for each bit, with frames side by side. Spare
    lanes hold the last frame with `repeat`, so that early stopping need not wait. Without it they
    hold zeros, and the rule must have one part.
    """
    n, lanes, last = frames.shape[1], lanes_of(tile), len(rows) - 1
    for first in range(0, n, _strip(rule)):
        end = min(first + _strip(rule), n)
        for lane in range(lanes):
            i = start + lane
            starts = (
                at(rows, min(i, last)) * n,
                at(rows, min(i + lanes, last)) * n,
                at(rows, min(i + 2 * lanes, last)) * n,
                at(rows, min(i + 3 * lanes, last)) * n,
            )
            given = end if repeat or i <= last else first
            whole = given - given % lanes
            for v in range(first, whole, lanes):
                store(tile, v + lane, packed(rule, tile, tail(frames, v), starts, lanes))
            for v in range(whole, end, lanes):
                store(tile, v + lane, packed(rule, tile, tail(frames, v), starts, given - v))
        for v in range(first, end, lanes):
            transpose(tile, v)


@inline
def scatter(rule: Any, tile: Array, rows: Array, start: int, frames: Array) -> None:
    """Writes a tile's frames as LLRs to the rows `rows[start:]` of `frames` [frames, n].

    It writes as many as the tile holds, and leaves the tile transposed.
    """
    n, lanes = frames.shape[1], lanes_of(tile)
    for first in range(0, n, _strip(rule)):
        end = min(first + _strip(rule), n)
        for v in range(first, end, lanes):
            transpose(tile, v)
        for i in range(min(lanes * parts(rule), len(rows) - start)):
            frame = tail(frames, at(rows, start + i) * n)
            _write(rule, rows_from(tile, i % lanes), i // lanes, frame, first, end)


@inline
def exchange(
    rule: Any, tile: Array, llr: Array, output: Array, places: Array, held: Array, count: int,
    start: int, taken: int,
) -> None:  # fmt: skip
    """Writes out the frames in the first `count` of a tile's `places`, and puts others there.

    A place is a frame's position within a vector, and `held[place]` is its row of `output`, or -1.
    The first `taken` places get the rows of `llr` from `start` on.
    """
    n, lanes = llr.shape[1], lanes_of(tile)
    for first in range(0, n, _SHORT_STRIP):
        end = min(first + _SHORT_STRIP, n)
        for v in range(first, end, lanes):
            transpose(tile, v)
        for i in range(count):
            place = at(places, i)
            own, part = rows_from(tile, place // parts(rule)), place % parts(rule)
            if at(held, place) >= 0:
                _write(rule, own, part, tail(output, at(held, place) * n), first, end)
            if i < taken:
                _read(rule, own, part, tail(llr, (start + i) * n), first, end)
        for v in range(first, end, lanes):
            transpose(tile, v)


@inline
def _write(rule: Any, tile: Array, part: int, frame: Array, first: int, end: int) -> None:
    """Writes bits `first` to `end` of a frame, from the first rows of transposed squares."""
    whole = end - end % lanes_of(tile)
    bypasses = bypasses_cache(frame)  # its shape is still the whole output's
    for v in range(first, whole, lanes_of(tile)):
        llr = leave(rule, bits_of(load(tile, v)), part)
        if bypasses:
            store_past_cache(tail(frame, v), 0, llr)
        else:
            store(tail(frame, v), 0, llr)
    if whole < end:
        store_some(tail(frame, whole), end - whole, leave(rule, bits_of(load(tile, whole)), part))


@inline
def _read(rule: Any, tile: Array, part: int, frame: Array, first: int, end: int) -> None:
    """Does the opposite of `_write`, and leaves the words' other parts as they are."""
    whole, width = end - end % lanes_of(tile), 32 // parts(rule)
    others = ALL ^ (((1 << width) - 1) << width * part)
    for v in range(first, whole, lanes_of(tile)):
        prefetch(frame.ctypes.data + frame.itemsize * (v + _SHORT_STRIP))
        own = enter(rule, load(tail(frame, v), 0)) << width * part
        store(tile, v, like(tile, bits_of(load(tile, v)) & others | own))
    if whole < end:
        own = enter(rule, load_some(tail(frame, whole), end - whole)) << width * part
        store(tile, whole, like(tile, bits_of(load(tile, whole)) & others | own))


@kernel
def regroup(llr: Array, bits: Array, frames: Array, new_llr: Array, new_bits: Array) -> None:
    """Copies the frames numbered `frames` from `llr` and `bits` to `new_llr` and `new_bits`.

    Both pairs are laid out as `noise.draw_block` fills them. The last frame fills all spare lanes.
    """
    n = len(bits)
    clear(new_bits, 0, n)
    for i in range(len(new_llr) // n * LANES):
        row, lane = divmod(at(frames, min(i, len(frames) - 1)), LANES)
        for v in range(n):
            new_llr[i // LANES * n + v, i % LANES] = llr[row * n + v, lane]
            new_bits[v, i % LANES] |= (bits[v, lane] >> row & 1) << (i // LANES)
