"""T iterations of any schedule on one tile, the output layer, and their backward pass."""

from gbench.decoding.kernels.channel_weights import add_gradient
from gbench.decoding.kernels.checks import Parity
from gbench.decoding.kernels.layout import Graph, Scratch, Weights, iterate, iterate_backward, parts
from gbench.decoding.kernels.sweeps import run_at, visit_run
from gbench.simd.compiler import inline
from gbench.simd.functions import ALL, add_to, clear, copy_rows
from gbench.simd.memory import at, lanes_of, like, load, store
from gbench.simd.vector import Array, Vector, any_bit, bits_of, count_bits, lane

# In iterations: what a slow frame costs when it starts again, beyond the t that it has had, and
# what a tile saves on average by not waiting for such frames, if that many are still to go.
_RESTART, _SAVED = 5, 1.5


@inline
def forward(
    graph: Graph, weights: Weights, work: Scratch, keep: bool, early_stop: bool, may_leave: bool
) -> tuple[int, Vector]:
    """Decodes `work.llr` into `work.output`, and overwrites `work.totals`.

    With `keep`, it leaves what `backward` needs. With `may_leave`, it does not wait for a few slow
    frames, which cost less when they are decoded again together.

    Returns:
        The row of the last messages, and a mask of the frames that it left with no output.
    """
    if work.totals.ctypes.data != work.llr.ctypes.data:  # they may be one array
        copy_rows(work.totals, 0, work.llr, 0, graph.n)
    none = bits_of(like(work.output, 0))
    unfinished, out = none ^ ALL, 0
    for t in range(graph.T):
        out, latest = iterate(graph.schedule, graph, weights, work, t, keep)
        is_last = t == graph.T - 1
        if not (early_stop or is_last):
            continue
        if graph.weighted_output:
            latest = graph.n - latest  # where the next iteration will not look
            _output_layer(graph, weights, work, out, latest)
        finished = unfinished
        if not is_last:
            finished = meet_all_checks(graph, weights, work, latest, unfinished)
        if any_bit(finished):
            tied = _copy_output(graph, work, latest, finished)
            unfinished = unfinished ^ (finished & (tied ^ ALL))  # a tie is no decision
            share = count_bits(unfinished) / (32 * lanes_of(work.output))
            is_worth_it = share * (t + _RESTART) <= _SAVED < graph.T - 1 - t
            if not share or (may_leave and is_worth_it):
                return out, unfinished
    return out, none


@inline
def list_frames(
    graph: Graph, lanes: int, frames: Vector, start: int, end: int, found: Array, count: int
) -> int:
    """Writes the numbers of the frames in the mask `frames` to `found`, from index `count` on.

    The mask's first frame has the number `start`, and numbers from `end` on are left out. It
    returns the new count.
    """
    for i in range(min(lanes * parts(graph.rule), end - start) if any_bit(frames) else 0):
        if lane(frames, i % lanes) >> (32 // parts(graph.rule) * (i // lanes)) & 1:
            found[count] = start + i
            count += 1
    return count


@inline
def _output_layer(graph: Graph, weights: Weights, work: Scratch, out: int, first: int) -> None:
    for v in range(graph.n):
        store(work.totals, first + v, load(work.llr, v) * at(weights.output_channel, v))
    for e in range(len(graph.variable)):
        weighted = load(work.messages, out + e) * at(weights.output_edge, e)
        add_to(work.totals, first + at(graph.variable, e), weighted)


@inline
def meet_all_checks(
    graph: Graph, weights: Weights, work: Scratch, first: int, frames: Vector
) -> Vector:
    """Returns the mask of those `frames` whose totals, from row `first`, satisfy every check."""
    width = 32 // parts(graph.rule)
    meeting = frames & (ALL // ((1 << width) - 1) << (width - 1))  # their sign bits
    odd = meeting ^ meeting
    for run in range(len(graph.run_start) - 1):
        odd = visit_run(Parity(first), graph, weights, work, odd, run_at(graph, run, 0))
        meeting = meeting & (odd ^ ALL)
        if not any_bit(meeting):
            break
    return meeting | (meeting - (meeting >> (width - 1)))


@inline
def _copy_output(graph: Graph, work: Scratch, first: int, frames: Vector) -> Vector:
    """Copies the totals from row `first` to `work.output`, for the frames in the mask `frames`.

    It returns the mask of all frames, in `frames` or not, that have a total of exactly 0.
    """
    tied = frames ^ frames
    for v in range(graph.n):
        total, old = load(work.totals, first + v), bits_of(load(work.output, v))
        store(work.output, v, like(work.output, old ^ ((old ^ bits_of(total)) & frames)))
        tied = tied | (total == 0)
    return tied


@inline
def backward(graph: Graph, weights: Weights, work: Scratch, out: int, sums: Weights) -> None:
    """Adds the weights' gradients to `sums`, given the output's gradient in `work.output`.

    It follows a `forward` with `keep`, and `out` is the first part of its result. It overwrites
    `work.totals` and `work.gradient`.
    """
    for v in range(len(sums.output_channel)):
        add_to(sums.output_channel, v, load(work.output, v) * load(work.llr, v))
    for e in range(len(graph.variable)):
        upstream = load(work.output, at(graph.variable, e))
        if len(sums.output_edge):
            add_to(sums.output_edge, e, upstream * load(work.messages, out + e))
        store(work.gradient, e, upstream * (at(weights.output_edge, e) * graph.rule.step))
    if not graph.weighted_output:
        add_gradient(graph, weights, work, graph.T - 1, sums, work.output, graph.rule.step)
    clear(work.totals, 0, graph.n)
    for t in range(graph.T - 1, -1, -1):
        iterate_backward(graph.schedule, graph, weights, work, t, sums)
