"""The flooding schedule, forward and backward, on one tile of 16 frames at a time.

All T iterations run on a tile while it is in cache. Arrays of frames are [rows, LANES], and
a tile is n consecutive rows.
"""

from typing import NamedTuple

from gbench.decoding.kernels.compiler import inline
from gbench.decoding.kernels.functions import add_to, clear, copy_rows
from gbench.decoding.kernels.rules import (
    min_sum,
    min_sum_backward,
    sum_product,
    sum_product_backward,
)
from gbench.decoding.kernels.vector import (
    LANES,
    Array,
    at,
    bits_of,
    floats,
    lane_sum,
    load,
    store,
    where,
    words,
)

SCALED, OFFSET, BP, WEIGHTED_BP = range(4)


class Graph(NamedTuple):
    rule: int
    T: int
    n: int
    check_start: Array  # a check's edges are consecutive
    variable: Array
    pair_start: Array  # so are an edge's pairs
    pair_source: Array


class Weights(NamedTuple):
    """One value (or, for gradients, one vector) for each unshared weight."""

    first: Array  # [T · edges]: min-sum's scales, or NBP's channel weights
    second: Array  # min-sum's offsets [T · edges], or NBP's pair weights [T · pairs]
    output_edge: Array
    output_channel: Array


class Scratch(NamedTuple):
    llr: Array  # n rows
    output: Array  # n
    totals: Array  # 2n: each variable's sum in this iteration and the next
    inputs: Array  # edges; T · edges to keep them for the backward pass
    messages: Array  # edges; T · edges for NBP's backward pass
    gradient: Array  # 2 · edges for the backward pass
    rule: Array


@inline
def _weighted_inputs(
    graph: Graph, weights: Weights, work: Scratch, t: int, previous: int, x: int
) -> None:
    edges, pairs = len(graph.variable), len(graph.pair_source)
    for e in range(edges):
        total = load(work.llr, at(graph.variable, e)) * at(weights.first, t * edges + e)
        if t > 0:
            for k in range(at(graph.pair_start, e), at(graph.pair_start, e + 1)):
                message = load(work.messages, previous + at(graph.pair_source, k))
                total = total + message * at(weights.second, t * pairs + k)
        store(work.inputs, x + e, total)


@inline
def _iterate(graph: Graph, weights: Weights, work: Scratch, t: int, keep: bool, rule: int) -> int:
    """One iteration. Returns the row at which its messages start."""
    n, edges = graph.n, len(graph.variable)
    out = t * edges if keep and rule == WEIGHTED_BP else 0
    current, following = t % 2 * n, (t + 1) % 2 * n
    if rule == WEIGHTED_BP:
        _weighted_inputs(graph, weights, work, t, out - edges if keep else 0, out)
    else:
        copy_rows(work.totals, following, work.llr, 0, n)

    for check in range(len(graph.check_start) - 1):
        first = at(graph.check_start, check)
        degree = at(graph.check_start, check + 1) - first
        if rule == WEIGHTED_BP:
            sum_product(work.inputs, out + first, degree, work.rule, work.messages, out + first)
            continue
        w = t * edges + first
        x = w if keep else 0
        for i in range(degree):
            total = load(work.totals, current + at(graph.variable, first + i))
            store(work.inputs, x + i, total - load(work.messages, first + i))
        if rule == BP:
            sum_product(work.inputs, x, degree, work.rule, work.messages, first)
        else:
            min_sum(work.inputs, x, degree, weights.first, weights.second, w, work.messages, first)
        for e in range(first, first + degree):
            add_to(work.totals, following + at(graph.variable, e), load(work.messages, e))
    return out


@inline
def _output_layer(graph: Graph, weights: Weights, work: Scratch, out: int) -> None:
    for v in range(graph.n):
        store(work.output, v, load(work.llr, v) * at(weights.output_channel, v))
    for e in range(len(graph.variable)):
        weighted = load(work.messages, out + e) * at(weights.output_edge, e)
        add_to(work.output, at(graph.variable, e), weighted)


@inline
def _freeze_codewords(graph: Graph, work: Scratch) -> bool:
    """Keeps each frame's first output that is a codeword; says whether all frames have one.

    They are kept in `gradient`, which decoding does not use, with a flag after the n rows.
    """
    n = graph.n
    finished = load(work.gradient, n) > 0.0
    broken = words(0)
    for v in range(n):
        value = where(finished, load(work.gradient, v), load(work.output, v))
        store(work.output, v, value)
        store(work.gradient, v, value)
        broken = broken | (value == 0.0)  # a tie is no decision
    for check in range(len(graph.check_start) - 1):
        parity = words(0)
        for e in range(at(graph.check_start, check), at(graph.check_start, check + 1)):
            parity = parity ^ bits_of(load(work.output, at(graph.variable, e)))
        broken = broken | (parity >> 31)
    store(work.gradient, n, where(broken, 0.0, 1.0))
    return bool(lane_sum(load(work.gradient, n)) == LANES)


@inline
def forward(graph: Graph, weights: Weights, work: Scratch, keep: bool, early_stop: bool) -> int:
    """Decodes `work.llr` into `work.output`, and returns the row of the last messages."""
    copy_rows(work.totals, 0, work.llr, 0, graph.n)
    clear(work.messages, 0, len(graph.variable))
    if early_stop:
        clear(work.gradient, 0, graph.n + 1)
    out = 0
    for t in range(graph.T):
        # A constant rule lets the compiler drop the other rules from the hot loop.
        if graph.rule < BP:
            out = _iterate(graph, weights, work, t, keep, SCALED)
        else:
            out = _iterate(graph, weights, work, t, keep, graph.rule)
        if early_stop or t == graph.T - 1:
            _output_layer(graph, weights, work, out)
        if early_stop and _freeze_codewords(graph, work):
            break
    return out


@inline
def backward(graph: Graph, weights: Weights, work: Scratch, out: int, sums: Weights) -> None:
    """Adds the weights' gradients to `sums`, given the output's gradient in `work.output`."""
    for v in range(graph.n):
        add_to(sums.output_channel, v, load(work.output, v) * load(work.llr, v))
    for e in range(len(graph.variable)):
        upstream = load(work.output, at(graph.variable, e))
        add_to(sums.output_edge, e, upstream * load(work.messages, out + e))
        store(work.gradient, e, upstream * at(weights.output_edge, e))
    for t in range(graph.T - 1, -1, -1):
        if graph.rule == WEIGHTED_BP:
            _weighted_bp_backward(graph, weights, work, t, sums)
        else:
            _min_sum_backward(graph, weights, work, t, sums)


@inline
def _min_sum_backward(graph: Graph, weights: Weights, work: Scratch, t: int, sums: Weights) -> None:
    edges = len(graph.variable)
    learn_offset = graph.rule == OFFSET
    learned = sums.second if learn_offset else sums.first
    clear(work.totals, 0, graph.n)
    for check in range(len(graph.check_start) - 1):
        first = at(graph.check_start, check)
        degree = at(graph.check_start, check + 1) - first
        w = t * edges + first
        min_sum_backward(
            work.inputs, w, degree, weights.first, weights.second, w,
            work.gradient, first, learn_offset, learned,
        )  # fmt: skip
        for e in range(first, first + degree):
            add_to(work.totals, at(graph.variable, e), load(work.gradient, e))
    for e in range(edges if t > 0 else 0):
        store(work.gradient, e, load(work.totals, at(graph.variable, e)) - load(work.gradient, e))


@inline
def _weighted_bp_backward(
    graph: Graph, weights: Weights, work: Scratch, t: int, sums: Weights
) -> None:
    edges, pairs = len(graph.variable), len(graph.pair_source)
    for check in range(len(graph.check_start) - 1):
        first = at(graph.check_start, check)
        degree = at(graph.check_start, check + 1) - first
        sum_product_backward(
            work.inputs, t * edges + first, degree, work.rule, work.gradient, first
        )
    for e in range(edges):
        store(work.gradient, edges + e, load(work.gradient, e))
        store(work.gradient, e, floats(0.0))
    for e in range(edges):
        upstream = load(work.gradient, edges + e)
        add_to(sums.first, t * edges + e, upstream * load(work.llr, at(graph.variable, e)))
        if t > 0:
            for k in range(at(graph.pair_start, e), at(graph.pair_start, e + 1)):
                source = at(graph.pair_source, k)
                message = load(work.messages, (t - 1) * edges + source)
                add_to(sums.second, t * pairs + k, upstream * message)
                add_to(work.gradient, source, upstream * at(weights.second, t * pairs + k))
