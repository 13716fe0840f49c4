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
    reply,
    reply_backward,
    saturate,
    turn,
)
from gbench.simd.compiler import inline, method
from gbench.simd.functions import ALL, add_to
from gbench.simd.memory import at, load, prefetch, registers, store, tail
from gbench.simd.vector import Vector, bits_of, words

_LINE = 64  # bytes of the cache

_visit, _check_at = method("visit"), method("check_at")


class Forward(NamedTuple):
    """Takes each check through one iteration. Its flags are constants to the compiler."""

    read: int  # the first row of the totals that checks read
    write: int
    layered: bool  # whether a new total replaces the old one, or a message is added to it
    keep: bool  # whether `work.inputs` must keep the checks' inputs

    def check_at(self, turns: int, checks: int) -> int:
        """Returns the check whose turn it is, in row order."""
        return turns

    def visit(self, graph: Graph, weights: Weights, work: Scratch, check: Check) -> None:
        """Sends a check's messages. An input is a bit's total less the check's last message."""
        first, w, degree, inputs, _, held = check
        rule = graph.rule
        heard = begin(rule, held)
        for i in range(degree):
            total = load(work.totals, self.read + at(graph.variable, first + i))
            value = total - load(work.messages, first + i)
            store(inputs, i, value)
            if self.keep:
                store(work.inputs, w + i, value)
            heard = hear(rule, held, heard, i, value)
        heard = turn(rule, held, heard)
        for i in range(degree - 1, -1, -1):
            value, v = load(inputs, i), self.write + at(graph.variable, first + i)
            message, heard = reply(rule, weights, w + i, held, heard, i, value)
            store(work.messages, first + i, message)
            if self.layered:
                store(work.totals, v, saturate(rule, value + message))
            else:
                add_to(work.totals, v, message)


class Backward(NamedTuple):
    """Takes each check back through one iteration. `work.totals` holds the totals' gradient."""

    read: int
    write: int
    layered: bool
    sums: Weights

    def check_at(self, turns: int, checks: int) -> int:
        """Returns the check whose turn it is: last first if layered, and otherwise in row order."""
        return checks - 1 - turns if self.layered else turns

    def visit(self, graph: Graph, weights: Weights, work: Scratch, check: Check) -> None:
        """Passes the gradient of a check's messages back to its inputs and weights."""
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


class Parity(NamedTuple):
    """Tests a check's parity on the totals that start at row `read`."""

    read: int

    def visit(self, graph: Graph, weights: Weights, work: Scratch, check: Check) -> Vector:
        """Returns words in which a frame's top bit is set if its signs have even parity."""
        even = words(ALL)
        for e in range(check.degree):
            even = even ^ bits_of(load(work.totals, self.read + at(graph.variable, check.edge + e)))
        return even


@inline
def edges_of(graph: Graph, check: int) -> tuple[int, int]:
    """A check's first edge, and its degree."""
    first = at(graph.check_start, check)
    return first, at(graph.check_start, check + 1) - first


@inline
def sweep(direction: Any, graph: Graph, weights: Weights, work: Scratch, t: int) -> None:
    """Takes each check forward or backward through iteration t."""
    checks = len(graph.check_start) - 1
    for turns in range(checks):
        # Memory is slow beside these loops, so each check fetches two lines of what comes next.
        distance = (t * checks + turns) * _LINE
        if distance < at(work.ahead, 2):
            prefetch(at(work.ahead, 0) + distance)
            prefetch(at(work.ahead, 1) + distance)
        visit(direction, graph, weights, work, _check_at(direction, turns, checks), t)


@inline
def visit(visitor: Any, graph: Graph, weights: Weights, work: Scratch, check: int, t: int) -> Any:
    """Calls the visitor's `visit`. The commonest degrees are written out, to work in registers."""
    first, degree = edges_of(graph, check)
    w, known = t * len(graph.variable) + first, degree if is_light(graph.rule) else 0
    if known == 4:
        return _in_registers(visitor, graph, weights, work, first, w, 4)
    if known == 5:
        return _in_registers(visitor, graph, weights, work, first, w, 5)
    if known == 6:
        return _in_registers(visitor, graph, weights, work, first, w, 6)
    if known == 7:
        return _in_registers(visitor, graph, weights, work, first, w, 7)
    if known == 8:
        return _in_registers(visitor, graph, weights, work, first, w, 8)
    flow = tail(work.check, degree * work.check.shape[1])
    own = Check(first, w, degree, work.check, flow, work.rule)
    return _visit(visitor, graph, weights, work, own)


@inline
def _in_registers(
    visitor: Any, graph: Graph, weights: Weights, work: Scratch, first: int, w: int, degree: int
) -> Any:
    inputs, flow, held = registers(work.check), registers(work.check), registers(work.rule)
    return _visit(visitor, graph, weights, work, Check(first, w, degree, inputs, flow, held))
