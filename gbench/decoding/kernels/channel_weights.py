"""Min-sum's weights on the channel's LLRs, which may change from one iteration to the next.

Each function does nothing for a decoder that has none.
"""

from gbench.decoding.kernels.layout import Graph, Scratch, Weights, saturate, weigh, weigh_slope
from gbench.simd.compiler import inline
from gbench.simd.functions import add_to
from gbench.simd.memory import load, store
from gbench.simd.vector import Array


@inline
def put_weighted(graph: Graph, weights: Weights, work: Scratch, t: int, first: int) -> None:
    """Sets the n rows of `work.totals` from `first` to the LLRs times iteration t's weights.

    It does nothing for a decoder with no channel weights.
    """
    for v in range(graph.n if len(weights.channel) else 0):
        store(
            work.totals, first + v, weigh(graph.rule, weights, t * graph.n + v, load(work.llr, v))
        )


@inline
def reweigh(graph: Graph, weights: Weights, work: Scratch, t: int, first: int) -> None:
    """Swaps the weighted LLRs within `work.totals`, from row `first`, for those of iteration t.

    At t = 0 it sets the totals to them. It does nothing for a decoder with no channel weights.
    """
    if t == 0:
        put_weighted(graph, weights, work, t, first)
        return
    rule, n = graph.rule, graph.n
    for v in range(n if len(weights.channel) else 0):
        llr, w = load(work.llr, v), t * n + v
        change = weigh(rule, weights, w, llr) - weigh(rule, weights, w - n, llr)
        store(work.totals, first + v, saturate(rule, load(work.totals, first + v) + change))


@inline
def add_gradient(
    graph: Graph, weights: Weights, work: Scratch, t: int, sums: Weights, rows: Array, scale: float
) -> None:
    """Adds the gradient of iteration t's channel weights to `sums.channel`, unless that is empty.

    `scale` × `rows` [n] is the gradient of the weighted LLRs, or a part of it.
    """
    for v in range(graph.n if len(sums.channel) else 0):
        slope = weigh_slope(graph.rule, weights, t * graph.n + v, load(work.llr, v))
        add_to(sums.channel, t * graph.n + v, load(rows, v) * slope * scale)
