"""What is done at each check: an iteration's step, its gradient, and the test of its parity."""

from typing import Any, NamedTuple

from gbench.decoding.kernels.layout import (
    Check,
    Graph,
    Scratch,
    Weights,
    begin,
    hear,
    is_light,
    is_uniform,
    reply,
    reply_backward,
    saturate,
    turn,
)
from gbench.simd.compiler import inline, method
from gbench.simd.functions import add_to
from gbench.simd.memory import at, load, prefetch, registers, row_at, rows_from, store
from gbench.simd.vector import Array, Vector, bits_of

LINE = 64  # bytes of the cache

_visit, _check_at = method("visit"), method("check_at")


class Forward(NamedTuple):
    """A visitor for `sweep` that computes each check's messages in one iteration.

    Each schedule has its own copy of the code.
    """

    read: int  # the first row of the totals that checks read
    write: int
    layered: bool  # whether a new total replaces the old one, or a message is added to it
    keep: bool  # whether `work.inputs` must keep the checks' inputs
    is_first: bool  # if so, `work.messages` is stale, and the zeros after it are read

    def check_at(self, turns: int, checks: int) -> int:
        """Returns the index of the check to visit after `turns` others, which is `turns` itself."""
        return turns

    def visit(self, graph: Graph, weights: Weights, work: Scratch, check: Check, state: int) -> int:
        """Writes one check's messages to `work.messages`, and updates its bits' `work.totals`.

        An input is a bit's total less the check's last message. With `keep`, the inputs go to
        `work.inputs`. It returns `state` unchanged.
        """
        first, w, degree, inputs, _, held = check
        rule = graph.rule
        old, new = rows_from(work.totals, self.read), rows_from(work.totals, self.write)
        earlier = rows_from(work.messages, len(graph.variable) if self.is_first else first)
        heard = begin(rule, held)
        for i in range(degree):
            value = load(row_at(old, graph.place, first + i), 0) - load(earlier, i)
            store(inputs, i, value)
            if self.keep:
                store(work.inputs, w + i, value)
            heard = hear(rule, held, heard, i, value)
        heard = turn(rule, weights, w, held, heard)
        for i in range(degree - 1, -1, -1):
            value, total = load(inputs, i), row_at(new, graph.place, first + i)
            message, heard = reply(rule, weights, w + i, held, heard, i, value)
            store(work.messages, first + i, message)
            if self.layered:
                store(total, 0, saturate(rule, value + message))
            else:
                add_to(total, 0, message)
        return state


class Backward(NamedTuple):
    """A visitor for `sweep` that passes gradients back through each check in one iteration.

    `work.totals` holds the totals' gradient, and the weights' is added to `sums`.
    """

    read: int
    write: int
    layered: bool
    sums: Weights

    def check_at(self, turns: int, checks: int) -> int:
        """Returns the index of the check to visit after `turns` others: last first if layered."""
        return checks - 1 - turns if self.layered else turns

    def visit(self, graph: Graph, weights: Weights, work: Scratch, check: Check, state: int) -> int:
        """Passes the gradient of one check's messages back to its inputs and weights.

        It adds to `sums` and to the totals' gradient in `work.totals`, and leaves the gradient of
        the check's earlier messages in `work.gradient`. It returns `state` unchanged.
        """
        first, w, degree, inputs, flow, _ = check
        for i in range(degree):
            total = load(work.totals, self.read + at(graph.variable, first + i))
            store(flow, i, load(work.gradient, first + i) + total)
            store(inputs, i, load(work.inputs, w + i))
        reply_backward(graph.rule, weights, self.sums, check)
        for i in range(degree):
            v = self.write + at(graph.variable, first + i)
            total = load(work.totals, v) + load(flow, i)
            store(work.totals, v, total)
            store(work.gradient, first + i, 0.0 - (total if self.layered else load(flow, i)))
        return state


class Parity(NamedTuple):
    """A visitor for `visit_run` that tests each check on the totals' signs, from row `read`."""

    read: int

    def check_at(self, turns: int, checks: int) -> int:
        """Returns the index of the check to visit after `turns` others, which is `turns` itself."""
        return turns

    def visit(
        self, graph: Graph, weights: Weights, work: Scratch, check: Check, odd: Vector
    ) -> Vector:
        """Returns the mask `odd`, with a frame's top bit also set if its signs fail this check."""
        totals, signs = rows_from(work.totals, self.read), odd ^ odd
        for e in range(check.edge, check.edge + check.degree):
            signs = signs ^ bits_of(load(row_at(totals, graph.place, e), 0))
        return odd | signs


@inline
def edges_of(graph: Graph, check: int) -> tuple[int, int]:
    """A check's first edge, and its degree."""
    first = at(graph.check_start, check)
    return first, at(graph.check_start, check + 1) - first


@inline
def sweep(direction: Any, graph: Graph, weights: Weights, work: Scratch, t: int) -> None:
    """Visits every check once for iteration t, with `direction`, a `Forward` or a `Backward`.

    That updates `work`. Meanwhile it prefetches the memory that `work.ahead` names.
    """
    runs = len(graph.run_start) - 1
    for turns in range(runs):
        # Memory is slow beside these loops, so each run fetches some of what comes next.
        start = (t * runs + turns) * at(work.ahead, 3)
        for distance in range(start, min(start + at(work.ahead, 3), at(work.ahead, 2)), LINE):
            prefetch(at(work.ahead, 0) + distance)
            prefetch(at(work.ahead, 1) + distance)
        visit_run(direction, graph, weights, work, _check_at(direction, turns, runs), t, 0)


@inline
def visit_run(
    visitor: Any, graph: Graph, weights: Weights, work: Scratch, run: int, t: int, state: Any
) -> Any:
    """Passes `state` through the visitor's `visit` at each check of a run, and returns it.

    A run is a few consecutive checks of one degree, and t is the iteration. The commonest degrees
    are written out, to work in registers.
    """
    check = at(graph.run_start, run)
    (first, degree), count = edges_of(graph, check), at(graph.run_start, run + 1) - check
    given = visitor, graph, weights, work, state, first, count, t
    known = degree if is_light(graph.rule) else 0
    if known == 4:
        return _in_registers(*given, 4)
    if known == 5:
        return _in_registers(*given, 5)
    if known == 6:
        return _in_registers(*given, 6)
    if known == 7:
        return _in_registers(*given, 7)
    if known == 8:
        return _in_registers(*given, 8)
    return _each_check(*given, degree, work.check, rows_from(work.check, degree), work.rule)


@inline
def _in_registers(
    visitor: Any, graph: Graph, weights: Weights, work: Scratch, state: Any, first: int,
    count: int, t: int, degree: int,
) -> Any:  # fmt: skip
    rows = registers(work.check), registers(work.check), registers(work.rule)
    return _each_check(visitor, graph, weights, work, state, first, count, t, degree, *rows)


@inline
def _each_check(
    visitor: Any, graph: Graph, weights: Weights, work: Scratch, state: Any, first: int,
    count: int, t: int, degree: int, inputs: Array, flow: Array, held: Array,
) -> Any:  # fmt: skip
    for turns in range(count):
        edge = first + _check_at(visitor, turns, count) * degree
        w = t if is_uniform(graph.rule) else t * len(graph.variable) + edge
        state = _visit(
            visitor, graph, weights, work, Check(edge, w, degree, inputs, flow, held), state
        )
    return state
