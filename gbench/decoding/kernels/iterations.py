"""T iterations of any schedule on one tile, the output layer, and their backward pass."""

from gbench.decoding.kernels.channel_weights import add_gradient
from gbench.decoding.kernels.checks import Parity
from gbench.decoding.kernels.layout import Graph, Scratch, Weights, iterate, iterate_backward, parts
from gbench.decoding.kernels.sweeps import run_at, visit_run
from gbench.simd.compiler import inline
from gbench.simd.functions import add_to, clear, copy_rows
from gbench.simd.memory import at, like, load, put, store
from gbench.simd.vector import NATIVE_LANES, Array, bits_of, chosen, count_bits, sign_bits

# In iterations: what a slow frame costs when it starts again, beyond the t that it has had, and
# what a tile saves on average by not waiting for such frames, if that many are still to go.
_RESTART, _SAVED = 5, 1.5


@inline
def forward(
    graph: Graph, weights: Weights, work: Scratch, keep: bool, early_stop: bool, may_leave: bool
) -> tuple[int, int]:
    """Decodes `work.llr` into `work.output`, and overwrites `work.totals`.

    With `keep`, it leaves what `backward` needs. With `may_leave`, it does not wait for a few slow
    frames, which cost less when they are decoded again together.

    Returns:
        The row of the last messages, and the set of the frames that it left with no output.
    """
    if work.totals.ctypes.data != work.llr.ctypes.data:  # they may be one array
        copy_rows(work.totals, 0, work.llr, 0, graph.n)
    unfinished, out = sign_bits(like(work.output, -1)), 0
    size = count_bits(unfinished)
    for t in range(graph.T):
        out, latest = iterate(graph.schedule, graph, weights, work, t, keep)
        is_last = t == graph.T - 1
        if not (early_stop or is_last):
            continue
        if graph.weighted_output:
            latest = graph.n - latest  # where the next iteration will not look
            _output_layer(graph, weights, work, out, latest)
        finished = unfinished if is_last else codewords(graph, weights, work, latest, unfinished)
        if finished:
            for v in range(graph.n):
                total = load(work.totals, latest + v)
                store(work.output, v, chosen(finished, total, load(work.output, v)))
            unfinished ^= finished
            share = count_bits(unfinished) / size
            is_worth_it = share * (t + _RESTART) <= _SAVED < graph.T - 1 - t
            if not unfinished or (may_leave and is_worth_it):
                break
    return out, unfinished


@inline
def list_frames(graph: Graph, frames: int, start: int, end: int, found: Array, count: int) -> int:
    """Writes the numbers of a set of `frames` to `found`, from index `count` on.

    The tile's first frame has the number `start`, and numbers from `end` on are left out. It
    returns the new count.
    """
    for i in range(min(NATIVE_LANES * parts(graph.rule), end - start) if frames else 0):
        if frames >> (i % NATIVE_LANES * parts(graph.rule) + i // NATIVE_LANES) & 1:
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
def codewords(graph: Graph, weights: Weights, work: Scratch, first: int, frames: int) -> int:
    """Returns those of a set of `frames` whose totals, from row `first`, satisfy every check.

    A total of exactly 0 is no decision, so a frame with one is left out.
    """
    tied = bits_of(like(work.totals, 0))
    for v in range(graph.n):
        total = load(work.totals, first + v)
        put(work.signs, v, sign_bits(total))
        tied = tied | (total == 0)
    odd: int = sign_bits(like(work.totals, tied))
    for run in range(len(graph.run_start) - 1):
        odd = visit_run(Parity(work.signs), graph, weights, work, odd, run_at(graph, run, 0))
        if not frames & ~odd:
            break
    return frames & ~odd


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
