"""Takes a visitor from `checks` through the parity checks, a run of one degree at a time."""

from typing import Any, NamedTuple

from gbench.decoding.kernels.layout import Check, Graph, Scratch, Weights, is_light, is_uniform
from gbench.simd.compiler import inline, method
from gbench.simd.memory import at, prefetch, put, registers, rows_from
from gbench.simd.vector import Array

_LINE = 64  # bytes of the cache
_FASTEST_PACE = 48  # bytes from each address for each edge decoded; more would stall the decoding

_visit, _visit_long, _check_at = map(method, ("visit", "visit_long", "check_at"))


class Run(NamedTuple):
    """A few consecutive checks of one degree, in iteration t."""

    check: int  # the first
    edge: int  # that check's first
    checks: int
    degree: int
    t: int


@inline
def edges_of(graph: Graph, check: int) -> tuple[int, int]:
    """A check's first edge, and its degree."""
    first = at(graph.check_start, check)
    return first, at(graph.check_start, check + 1) - first


@inline
def run_at(graph: Graph, index: int, t: int) -> Run:
    """Returns the graph's run of checks with this index, for iteration t."""
    check = at(graph.run_start, index)
    edge, degree = edges_of(graph, check)
    return Run(check, edge, at(graph.run_start, index + 1) - check, degree, t)


@inline
def fetch_meanwhile(graph: Graph, work: Scratch, first: int, second: int, size: int) -> None:
    """Makes the next two iterations prefetch `size` bytes from each of two addresses.

    `work.ahead` gets both addresses, the size, the bytes due for each edge, and the bytes done.
    """
    pace = min(size // (2 * len(graph.variable)) + 1, _FASTEST_PACE)
    work.ahead[0], work.ahead[1], work.ahead[2], work.ahead[3] = first, second, size, pace
    work.ahead[4] = 0


@inline
def keep_fetching(graph: Graph, work: Scratch, t: int, edge: int) -> None:
    """Prefetches as much of what `fetch_meanwhile` named as is due by this edge of iteration t.

    Memory is slow beside the decoding, and the two overlap best in small portions.
    """
    due = min((t * len(graph.variable) + edge) * at(work.ahead, 3), at(work.ahead, 2))
    first, second, done = at(work.ahead, 0), at(work.ahead, 1), at(work.ahead, 4)
    while done < due:
        prefetch(first + done)
        prefetch(second + done)
        done += _LINE
    put(work.ahead, 4, done)


@inline
def sweep(direction: Any, graph: Graph, weights: Weights, work: Scratch, t: int) -> None:
    """Visits every check once for iteration t, with `direction`, a `Forward` or a `Backward`.

    That updates `work`.
    """
    runs = len(graph.run_start) - 1
    for turns in range(runs):
        run = run_at(graph, _check_at(direction, turns, runs), t)
        keep_fetching(graph, work, t, run.edge)
        visit_run(direction, graph, weights, work, 0, run)


@inline
def visit_run(
    visitor: Any, graph: Graph, weights: Weights, work: Scratch, state: Any, run: Run
) -> Any:
    """Passes `state` through the visitor's `visit` at each check of a run, and returns it.

    The commonest degrees are written out, to work in registers. The visitor's `visit_long` takes
    the runs of any other degree.
    """
    given = visitor, graph, weights, work, state, run
    known = run.degree if is_light(graph.rule) else 0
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
    return _visit_long(*given)


@inline
def in_memory(
    visitor: Any, graph: Graph, weights: Weights, work: Scratch, state: Any, run: Run
) -> Any:
    """Does what `visit_run` does for a run of any degree, with each check's scratch in `work`."""
    rows = work.check, rows_from(work.check, run.degree), work.rule
    return _each_check(visitor, graph, weights, work, state, run, run.degree, *rows)


@inline
def _in_registers(
    visitor: Any, graph: Graph, weights: Weights, work: Scratch, state: Any, run: Run, degree: int
) -> Any:
    rows = registers(work.check), registers(work.check), registers(work.rule)
    return _each_check(visitor, graph, weights, work, state, run, degree, *rows)


@inline
def _each_check(
    visitor: Any, graph: Graph, weights: Weights, work: Scratch, state: Any, run: Run,
    degree: int, inputs: Array, flow: Array, held: Array,
) -> Any:  # fmt: skip
    for turns in range(run.checks):
        edge = run.edge + _check_at(visitor, turns, run.checks) * degree
        w = run.t if is_uniform(graph.long_rule) else run.t * len(graph.variable) + edge
        state = _visit(
            visitor, graph, weights, work, Check(edge, w, degree, inputs, flow, held), state
        )
    return state
