"""What is done at each check: an iteration's step, its gradient, and the test of its parity."""

from typing import Any, NamedTuple

from gbench.decoding.kernels.layout import (
    Check,
    Graph,
    Scratch,
    Weights,
    begin,
    hear,
    is_uniform,
    reply,
    reply_backward,
    saturate,
    turn,
)
from gbench.decoding.kernels.sweeps import Run, in_memory, keep_fetching
from gbench.simd.compiler import inline, method
from gbench.simd.functions import add_to
from gbench.simd.memory import alone_at, at, load, row_at, rows_from, store
from gbench.simd.vector import Array, Vector

_last_message = method("last_message")


class Forward(NamedTuple):
    """A visitor for `sweep` that computes each check's messages in one iteration.

    Each schedule has its own copy of the code.
    """

    read: int  # the first row of the totals that checks read
    write: int
    layered: bool  # whether a new total replaces the old one, or a message is added to it
    keep: bool  # whether `work.inputs` must keep the checks' inputs
    starting: int  # true in the first iteration, when the zeros after `work.messages` are read

    def check_at(self, turns: int, checks: int) -> int:
        """Returns the index of the check to visit after `turns` others, which is `turns` itself."""
        return turns

    def last_message(self, graph: Graph, work: Scratch, edge: int, i: int) -> Vector:
        """Returns what the check whose first edge is `edge` last sent to its input i."""
        return load(rows_from(work.messages, len(graph.variable) if self.starting else edge), i)

    def visit(self, graph: Graph, weights: Weights, work: Scratch, check: Check, state: int) -> int:
        """Writes one check's messages to `work.messages`, and updates its bits' `work.totals`.

        An input is a bit's total less the check's last message. With `keep`, the inputs go to
        `work.inputs`. It returns `state` unchanged.
        """
        said = _hear_all(self, graph.rule, graph, weights, work, check)
        _reply_to_all(self, graph.rule, graph, weights, work, check, said)
        return state

    def visit_long(
        self, graph: Graph, weights: Weights, work: Scratch, state: Any, run: Run
    ) -> Any:
        """Does what `visit` does at each check of a run of any degree.

        Hearing waits for loads, and replying for stores. So under a uniform rule, for which the
        edges' order does not matter, a check replies while the next one hears, unless that one
        has to hear the replies.
        """
        rule = graph.long_rule
        if not is_uniform(rule):
            return in_memory(self, graph, weights, work, state, run)
        turns = 0
        while turns < run.checks:
            check = _uniform_check(work, run, turns)
            said = _hear_all(self, rule, graph, weights, work, check)
            turns += 1
            while turns < run.checks and not at(graph.waits, run.check + turns):
                earlier, check = check, _uniform_check(work, run, turns)
                keep_fetching(graph, work, run.t, check.edge)
                heard = begin(rule, check.held)
                for i in range(run.degree):
                    said = _reply(self, rule, graph, weights, work, earlier, said, i)
                    heard = _hear(self, rule, graph, work, check, heard, i)
                said = turn(rule, weights, check.weight, check.held, heard)
                turns += 1
            _reply_to_all(self, rule, graph, weights, work, check, said)
        return state


@inline
def _uniform_check(work: Scratch, run: Run, turns: int) -> Check:
    edge = run.edge + turns * run.degree
    return Check(edge, run.t, run.degree, work.check, work.check, work.rule)


@inline
def _hear_all(
    way: Forward, rule: Any, graph: Graph, weights: Weights, work: Scratch, check: Check
) -> Any:
    heard = begin(rule, check.held)
    for i in range(check.degree):
        heard = _hear(way, rule, graph, work, check, heard, i)
    return turn(rule, weights, check.weight, check.held, heard)


@inline
def _reply_to_all(
    way: Forward, rule: Any, graph: Graph, weights: Weights, work: Scratch, check: Check, said: Any
) -> None:
    for i in range(check.degree - 1, -1, -1):
        said = _reply(way, rule, graph, weights, work, check, said, i)


@inline
def _hear(
    way: Forward, rule: Any, graph: Graph, work: Scratch, check: Check, heard: Any, i: int
) -> Any:
    """Works out a check's input i, and returns `heard` with it added."""
    total = row_at(rows_from(work.totals, way.read), graph.place, check.edge + i)
    value = load(total, 0) - _last_message(way, graph, work, check.edge, i)
    store(check.inputs, i, value)
    if way.keep:
        store(work.inputs, check.weight + i, value)
    return hear(rule, check.held, heard, i, value)


@inline
def _reply(
    way: Forward, rule: Any, graph: Graph, weights: Weights, work: Scratch, check: Check,
    heard: Any, i: int,
) -> Any:  # fmt: skip
    """Sends a check's message to its input i, and returns `heard` for the next reply."""
    value, w = load(check.inputs, i), check.weight + (0 if is_uniform(graph.long_rule) else i)
    total = row_at(rows_from(work.totals, way.write), graph.place, check.edge + i)
    message, heard = reply(rule, weights, w, check.held, heard, i, value)
    store(rows_from(work.messages, check.edge), i, message)
    if way.layered:
        store(total, 0, saturate(rule, value + message))
    else:
        add_to(total, 0, message)
    return heard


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

    def visit_long(
        self, graph: Graph, weights: Weights, work: Scratch, state: Any, run: Run
    ) -> Any:
        """Does what `visit` does at each check of a run of any degree."""
        return in_memory(self, graph, weights, work, state, run)


class _Signs(NamedTuple):
    signs: Array


class Parity(_Signs):
    """A visitor for `visit_run` that tests each check on the frames' `signs` at each bit."""

    check_at, visit_long = Forward.check_at, Backward.visit_long

    def visit(self, graph: Graph, weights: Weights, work: Scratch, check: Check, odd: int) -> int:
        """Returns the set of frames `odd`, with those added that fail this check."""
        parity = 0
        for e in range(check.edge, check.edge + check.degree):
            parity ^= alone_at(self.signs, at(graph.variable, e))
        return odd | parity
