"""The entry points: decode, count errors, and take gradients, each over many tiles.

`gbench.simd.compiler.variant` compiles each for one rule and one schedule.
"""

from gbench.decoding.kernels.iterations import backward, forward, list_frames
from gbench.decoding.kernels.layout import Graph, RealNumbers, Scratch, Weights, leave, parts
from gbench.decoding.kernels.sweeps import fetch_meanwhile
from gbench.decoding.kernels.transposing import bypasses_cache, gather, packed, scatter
from gbench.simd.compiler import inline, kernel
from gbench.simd.functions import bit_probabilities, clear, copy_rows, flip
from gbench.simd.memory import at, like, load, store, tail
from gbench.simd.references import by_address
from gbench.simd.vector import LANES, NATIVE_LANES, Array, Vector, bits_of, lane_sum, where

_SIGMOID_LIMIT = 30.0
_SHARES = LANES // NATIVE_LANES  # the vectors in a row of a block of noise


@inline
def _in_block(row: int, n: int, v: int) -> int:
    """Finds the vector of a block that holds bit v, for the frames from `row` × NATIVE_LANES."""
    return (row // _SHARES * n + v) * _SHARES + row % _SHARES


@inline
def _agreement(graph: Graph, work: Scratch, bits: Array, row: int, i: int) -> Vector:
    """Returns the output at counted bit i, negated where a 1 was sent, for a `row` of frames."""
    v = at(graph.counted, i)
    output = leave(graph.rule, bits_of(load(work.output, v)), row % parts(graph.rule))
    return flip(output, load(bits, _in_block(row % _SHARES, graph.n, v)) << (31 - row // _SHARES))


def decode(
    graph: Graph, weights: Weights, work: Scratch, llr: Array, rows: Array, early_stop: bool,
    output: Array, left: Array,
) -> int:  # fmt: skip
    """Decodes the given rows of `llr` [frames, n] into the same rows of `output`.

    Unless `left` is empty, early stopping may leave a few slow frames unfinished. It writes their
    positions in `rows` to `left`, and returns their count.
    """
    graph, weights, work = by_address(graph), by_address(weights), by_address(work)
    frames, count = NATIVE_LANES * parts(graph.rule), 0
    are_consecutive = rows[-1] - rows[0] < len(rows)
    for start in range(0, len(rows), frames):
        gather(graph.rule, llr, rows, start, work.llr, True)
        first, size = at(rows, start) * llr.strides[0], frames * llr.strides[0]
        following, own = llr.ctypes.data + first + size, output.ctypes.data + first
        own = following if bypasses_cache(output) else own
        fetch_meanwhile(graph, work, following, own, size if are_consecutive else 0)
        slow = forward(graph, weights, work, False, early_stop, len(left) > 0)[1]
        count = list_frames(graph, slow, start, len(rows), left, count)
        scatter(graph.rule, work.output, rows, start, output)
    return count


def count_errors(
    graph: Graph, weights: Weights, work: Scratch, llr: Array, bits: Array, early_stop: bool,
    hard: Array, soft: Array, left: Array,
) -> int:  # fmt: skip
    """Decodes a block of frames, and writes each one's errors to `hard` and `soft`.

    `llr` and the sent `bits` are as `noise.draw_block` fills them. `hard` counts wrong bits, with a
    tie as a half, and `soft` is Σ |P(1) - bit|. Both have a row for each vector of frames, and an
    empty `soft` is not computed.

    Unless `left` is empty, early stopping may leave a few slow frames unfinished, with counts that
    mean nothing. It writes their numbers to `left`, and returns how many there are.
    """
    graph, weights, work = by_address(graph), by_address(weights), by_address(work)
    rule, n, count = graph.rule, graph.n, 0
    for row in range(len(hard)):
        if row % parts(rule) == 0:
            starts = (
                _in_block(row, n, 0) * NATIVE_LANES,
                _in_block(row + 1, n, 0) * NATIVE_LANES,
                _in_block(row + 2, n, 0) * NATIVE_LANES,
                _in_block(row + 3, n, 0) * NATIVE_LANES,
            )
            for v in range(n):
                bit = tail(llr, v * LANES)
                store(work.llr, v, packed(rule, work.llr, bit, starts, NATIVE_LANES))
            half = parts(rule) * n * NATIVE_LANES * llr.itemsize // 2
            following = llr.ctypes.data + 2 * half * (row // parts(rule) + 1)
            fetch_meanwhile(graph, work, following, following + half, half)
            slow = forward(graph, weights, work, False, early_stop, len(left) > 0)[1]
            start, end = row * NATIVE_LANES, len(hard) * NATIVE_LANES
            count = list_frames(graph, slow, start, end, left, count)
        wrong = doubt = like(hard, 0.0)
        for i in range(len(graph.counted)):
            agreement = _agreement(graph, work, bits, row, i)
            wrong = wrong + where(agreement > 0.0, 0.0, where(agreement == 0.0, 0.5, 1.0))
        store(hard, row, wrong)
        if len(soft):
            for i in range(len(graph.counted)):
                agreement = _agreement(graph, work, bits, row, i)
                doubt = doubt + bit_probabilities(agreement, _SIGMOID_LIMIT)[1]
            store(soft, row, doubt)
    return count


def gradients(
    graph: Graph, weights: Weights, work: Scratch, llr: Array, rows: Array, given: Array,
    loss_scale: float, sums: Weights, all_sums: Array, result: Array,
) -> None:  # fmt: skip
    """Puts the weights' gradients, summed over the given rows, in `result`.

    With a `loss_scale` of 0, `given` is the output's gradient. Otherwise it holds the sent
    symbols, ±1, and the loss is `loss_scale` times the cross-entropy summed over the counted
    bits. `sums` are views of `all_sums`.
    """
    graph, weights, work = by_address(graph), by_address(weights), by_address(work)
    sums = by_address(sums)
    clear(all_sums, 0, len(all_sums))
    for start in range(0, len(rows), LANES):
        gather(graph.rule, llr, rows, start, work.llr, False)
        out = forward(graph, weights, work, True, False, False)[0]
        if loss_scale:
            gather(RealNumbers(1.0), given, rows, start, work.gradient, False)
            copy_rows(work.totals, 0, work.output, 0, graph.n)
            clear(work.output, 0, graph.n)
            for i in range(len(graph.counted)):
                v = at(graph.counted, i)
                symbol = load(work.gradient, v)
                output = leave(graph.rule, bits_of(load(work.totals, v)), 0)
                wrong = bit_probabilities(output * symbol, _SIGMOID_LIMIT)[1]
                store(work.output, v, wrong * symbol * -loss_scale)
        else:
            gather(RealNumbers(1.0), given, rows, start, work.output, False)
        backward(graph, weights, work, out, sums)
    for i in range(len(all_sums)):
        result[i] = lane_sum(load(all_sums, i))


@kernel
def add_groups(by_group: Array, limit: float, total: Array) -> None:
    """Writes to `total` the sum of the rows of `by_group`, added in order.

    Any `limit` but 0 then clips each sum to ±`limit`, and turns NaN into 0.
    """
    for i in range(len(total)):
        total[i] = 0
    for group in range(len(by_group)):
        for i in range(len(total)):
            total[i] += by_group[group, i]
    for i in range(len(total) if limit else 0):
        total[i] = min(max(total[i], -limit), limit) if total[i] == total[i] else 0
