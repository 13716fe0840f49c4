"""One iteration of each schedule on one tile, forward and backward.

`iterate` returns the rows at which its messages and the bits' totals start. `iterate_backward`
finds in `work.gradient` and the first totals what the later iterations, or the output layer, left
of the gradient, and leaves the same for the iteration before.
"""

from typing import NamedTuple

from gbench.decoding.kernels.channel_weights import add_gradient, put_weighted, reweigh
from gbench.decoding.kernels.checks import Backward, Forward
from gbench.decoding.kernels.layout import (
    Check,
    Graph,
    Scratch,
    Weights,
    begin,
    hear,
    reply,
    reply_backward,
    saturate,
    turn,
)
from gbench.decoding.kernels.sweeps import edges_of, sweep
from gbench.simd.compiler import inline
from gbench.simd.functions import add_to, clear, copy_rows
from gbench.simd.memory import at, load, rows_from, store
from gbench.simd.vector import floats


class Flooding(NamedTuple):
    """The schedule in which every check reads the totals of the iteration before."""

    saturates: bool

    def iterate(
        self, graph: Graph, weights: Weights, work: Scratch, t: int, keep: bool
    ) -> tuple[int, int]:
        """Runs iteration t, and returns the first rows of its `work.messages` and `work.totals`.

        The totals alternate between two sets of rows. With `keep`, it stores the checks' inputs.
        """
        current, following = t % 2 * graph.n, (t + 1) % 2 * graph.n
        reweigh(graph, weights, work, t, current)
        copy_rows(work.totals, following, work.llr, 0, graph.n)
        put_weighted(graph, weights, work, t, following)
        sweep(Forward(current, following, False, keep, t == 0), graph, weights, work, t)
        for v in range(following, following + graph.n * self.saturates):
            store(work.totals, v, saturate(graph.rule, load(work.totals, v)))
        return 0, following

    def iterate_backward(
        self, graph: Graph, weights: Weights, work: Scratch, t: int, sums: Weights
    ) -> None:
        """Passes gradients back through iteration t, and adds the weights' to `sums`.

        It updates the messages' gradient in `work.gradient`, and the totals' in `work.totals`,
        where they alternate between two sets of rows.
        """
        later = (graph.T - 1 - t) % 2 * graph.n
        clear(work.totals, graph.n - later, graph.n)
        sweep(Backward(later, graph.n - later, False, sums), graph, weights, work, t)
        found = rows_from(work.totals, graph.n - later)
        add_gradient(graph, weights, work, t, sums, found, 1.0)


class Layered(NamedTuple):
    """The schedule in which each check reads the totals that the checks before it left."""

    saturates: bool

    def iterate(
        self, graph: Graph, weights: Weights, work: Scratch, t: int, keep: bool
    ) -> tuple[int, int]:
        """Runs iteration t, in which each check swaps its old messages in the totals for new.

        It returns the first rows of its `work.messages` and `work.totals`, which are both 0. With
        `keep`, it stores the checks' inputs.
        """
        reweigh(graph, weights, work, t, 0)
        sweep(Forward(0, 0, True, keep, t == 0), graph, weights, work, t)
        return 0, 0

    def iterate_backward(
        self, graph: Graph, weights: Weights, work: Scratch, t: int, sums: Weights
    ) -> None:
        """Passes gradients back through iteration t, and adds the weights' to `sums`.

        It updates the messages' gradient in `work.gradient`, and the totals' in `work.totals`.
        """
        # The channel's weights get what this iteration adds to it.
        add_gradient(graph, weights, work, t, sums, work.totals, -1.0)
        sweep(Backward(0, 0, True, sums), graph, weights, work, t)
        add_gradient(graph, weights, work, t, sums, work.totals, 1.0)


class Weighted(NamedTuple):
    """The schedule of neural BP, flooding or layered: each check input is its own weighted sum."""

    layered: bool

    def iterate(
        self, graph: Graph, weights: Weights, work: Scratch, t: int, keep: bool
    ) -> tuple[int, int]:
        """Runs iteration t into `work.inputs` and `work.messages`, and computes no totals.

        It returns the first row of its messages, and 0. With `keep`, each iteration has rows of its
        own.
        """
        edges = len(graph.variable)
        out, before = (t * edges, max(t - 1, 0) * edges) if keep else (0, 0)
        clear(work.messages, 0, 0 if t else edges)
        if not self.layered:
            _weigh_inputs(graph, weights, work, t, 0, edges, out, before)
        for check in range(len(graph.check_start) - 1):
            first, degree = edges_of(graph, check)
            if self.layered:
                _weigh_inputs(graph, weights, work, t, first, first + degree, out, before)
            rule, held, x = graph.rule, work.rule, out + first
            heard = begin(rule, held)
            for i in range(degree):
                heard = hear(rule, held, heard, i, load(work.inputs, x + i))
            heard = turn(rule, weights, 0, held, heard)
            for i in range(degree - 1, -1, -1):
                message, heard = reply(rule, weights, 0, held, heard, i, load(work.inputs, x + i))
                store(work.messages, x + i, message)
        return out, 0

    def iterate_backward(
        self, graph: Graph, weights: Weights, work: Scratch, t: int, sums: Weights
    ) -> None:
        """Passes gradients back through iteration t, and adds the weights' to `sums`.

        In `work.gradient`, it replaces the messages' gradient with that of the iteration before,
        and uses the rows after those for the inputs'.
        """
        edges = len(graph.variable)
        for check in range(len(graph.check_start) - 2, -1, -1):
            first, degree = edges_of(graph, check)
            inputs = rows_from(work.inputs, t * edges + first)
            flow = rows_from(work.gradient, first)
            reply_backward(
                graph.rule, weights, sums, Check(first, 0, degree, inputs, flow, work.rule)
            )
            for e in range(first, first + degree):
                store(work.gradient, edges + e, load(work.gradient, e))
                store(work.gradient, e, floats(0.0))
            if self.layered:
                _weigh_backward(graph, weights, work, t, first, first + degree, sums)
        if not self.layered:
            _weigh_backward(graph, weights, work, t, 0, edges, sums)


@inline
def _has_sent(edge: int, first: int) -> bool:
    """Whether `edge` has sent its message in this iteration, when the edge `first` is next.

    Flooding has a constant `first` of 0, which lets the compiler drop this test.
    """
    return first > 0 and edge < first


@inline
def _weigh_inputs(
    graph: Graph, weights: Weights, work: Scratch, t: int, first: int, end: int, out: int,
    before: int,
) -> None:  # fmt: skip
    """Writes neural BP's weighted inputs at edges `first` to `end` to `work.inputs`.

    This iteration's rows start at `out`, and the last one's at `before`. Edges below `first` have
    sent their messages in this iteration.
    """
    edges, pairs = len(graph.variable), len(graph.pair_source)
    for e in range(first, end):
        total = load(work.llr, at(graph.variable, e)) * at(weights.first, t * edges + e)
        if t > 0 or first > 0:
            for k in range(at(graph.pair_start, e), at(graph.pair_start, e + 1)):
                source = at(graph.pair_source, k)
                message = load(
                    work.messages, (out if _has_sent(source, first) else before) + source
                )
                total = total + message * at(weights.second, t * pairs + k)
        store(work.inputs, out + e, total)


@inline
def _weigh_backward(
    graph: Graph, weights: Weights, work: Scratch, t: int, first: int, end: int, sums: Weights
) -> None:
    edges, pairs = len(graph.variable), len(graph.pair_source)
    for e in range(first, end):
        upstream = load(work.gradient, edges + e)
        add_to(sums.first, t * edges + e, upstream * load(work.llr, at(graph.variable, e)))
        if t == 0 and first == 0:
            continue
        for k in range(at(graph.pair_start, e), at(graph.pair_start, e + 1)):
            source = at(graph.pair_source, k)
            sent_in = t if _has_sent(source, first) else t - 1
            if sent_in >= 0:
                message = load(work.messages, sent_in * edges + source)
                add_to(sums.second, t * pairs + k, upstream * message)
                add_to(work.gradient, source, upstream * at(weights.second, t * pairs + k))
