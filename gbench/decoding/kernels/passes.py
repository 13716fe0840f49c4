"""The entry points: decode, count errors, and take gradients, each over many tiles."""

from gbench.decoding.kernels.compiler import inline, kernel
from gbench.decoding.kernels.flooding import Graph, Scratch, Weights, backward, forward
from gbench.decoding.kernels.functions import bit_probabilities, clear, copy_rows, flip
from gbench.decoding.kernels.vector import (
    LANES,
    Array,
    at,
    floats,
    lane_sum,
    load,
    store,
    transpose,
    where,
)

_SIGMOID_LIMIT = 30.0


@inline
def _gather(frames: Array, rows: Array, start: int, tile: Array) -> int:
    """Fills a tile with the frames `rows[start:]`, and zeros. Returns how many frames it took."""
    n, count = frames.shape[1], min(LANES, len(rows) - start)
    if count == LANES <= n:
        for corner in range(0, n, LANES):
            v = min(corner, n - LANES)  # the last square overlaps the one before
            for lane in range(LANES):
                store(tile, v + lane, load(frames[at(rows, start + lane), v:], 0))
            transpose(tile, v)
        return count
    clear(tile, 0, n)
    for lane in range(count):
        for v in range(n):
            tile[v, lane] = frames[at(rows, start + lane), v]
    return count


@inline
def _scatter(work: Scratch, rows: Array, start: int, count: int, frames: Array) -> None:
    """Copies the tile's outputs to the frames `rows[start:]`."""
    n = frames.shape[1]
    if n < LANES:
        for lane in range(count):
            for v in range(n):
                frames[at(rows, start + lane), v] = work.output[v, lane]
        return
    for corner in range(0, n, LANES):
        v = min(corner, n - LANES)
        copy_rows(work.totals, 0, work.output, v, LANES)
        transpose(work.totals, 0)
        for lane in range(count):
            store(frames[at(rows, start + lane), v:], 0, load(work.totals, lane))


@kernel
def decode(
    graph: Graph, weights: Weights, work: Scratch, llr: Array, rows: Array, early_stop: bool,
    output: Array,
) -> None:  # fmt: skip
    """Decodes the given rows of `llr` [frames, n] into the same rows of `output`."""
    for start in range(0, len(rows), LANES):
        count = _gather(llr, rows, start, work.llr)
        forward(graph, weights, work, False, early_stop)
        _scatter(work, rows, start, count, output)


@kernel
def count_errors(
    graph: Graph, weights: Weights, work: Scratch, llr: Array, bits: Array, early_stop: bool,
    hard: Array, soft: Array,
) -> None:  # fmt: skip
    """For each frame of a block: wrong bits, a tie being half of one, and Σ |P(1) - bit|."""
    for tile in range(len(hard)):
        copy_rows(work.llr, 0, llr, tile * graph.n, graph.n)
        forward(graph, weights, work, False, early_stop)
        wrong, doubt = floats(0.0), floats(0.0)
        for v in range(graph.n):
            agreement = flip(load(work.output, v), load(bits, v) << (31 - tile))
            wrong = wrong + where(agreement > 0.0, 0.0, where(agreement == 0.0, 0.5, 1.0))
            doubt = doubt + bit_probabilities(agreement, _SIGMOID_LIMIT)[1]
        store(hard, tile, wrong)
        store(soft, tile, doubt)


@kernel
def gradients(
    graph: Graph, weights: Weights, work: Scratch, llr: Array, rows: Array, given: Array,
    loss_scale: float, sums: Weights, all_sums: Array, result: Array,
) -> None:  # fmt: skip
    """Puts the weights' gradients, summed over the given rows, in `result`.

    With a `loss_scale` of 0, `given` is the output's gradient. Otherwise it holds the sent
    symbols, ±1, and the loss is `loss_scale` times the summed cross-entropy. `sums` are views
    of `all_sums`.
    """
    clear(all_sums, 0, len(all_sums))
    for start in range(0, len(rows), LANES):
        _gather(llr, rows, start, work.llr)
        out = forward(graph, weights, work, True, False)
        _gather(given, rows, start, work.totals)
        for v in range(graph.n):
            upstream = load(work.totals, v)
            if loss_scale:
                wrong = bit_probabilities(load(work.output, v) * upstream, _SIGMOID_LIMIT)[1]
                upstream = wrong * upstream * -loss_scale
            store(work.output, v, upstream)
        backward(graph, weights, work, out, sums)
    for i in range(len(all_sums)):
        result[i] = lane_sum(load(all_sums, i))
