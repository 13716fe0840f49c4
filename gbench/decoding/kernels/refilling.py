"""Early stopping in which no frame waits: a lane takes the next frame as soon as its own ends.

The frames of a tile are then in different iterations. So this is for the layered schedule with
the same weights in every iteration, and with none on the channel or the output.
"""

from gbench.decoding.kernels.checks import Forward
from gbench.decoding.kernels.iterations import codewords
from gbench.decoding.kernels.layout import Graph, Scratch, Weights, parts
from gbench.decoding.kernels.sweeps import fetch_meanwhile, sweep
from gbench.decoding.kernels.transposing import bypasses_cache, exchange
from gbench.simd.memory import at, like, load, put, rows_from, tail
from gbench.simd.references import by_address
from gbench.simd.vector import NATIVE_LANES, Array, Vector, chosen, settled


class _Staggered(Forward):
    """A layered `Forward` whose `starting` is a set of frames: those in their first iteration."""

    def last_message(self, graph: Graph, work: Scratch, edge: int, i: int) -> Vector:
        stored = settled(load(rows_from(work.messages, edge), i))  # a masked load is slower
        return chosen(self.starting, like(work.messages, 0), stored)


def decode_refilling(
    graph: Graph, weights: Weights, work: Scratch, places: Array, llr: Array, output: Array
) -> None:
    """Decodes `llr` [frames, n] into `output`, and stops each frame at its first codeword.

    `places` is scratch, with three integers for each frame that a tile holds.
    """
    graph, weights, work = by_address(graph), by_address(weights), by_address(work)
    size, row_bytes = NATIVE_LANES * parts(graph.rule), llr.strides[0]
    rows = places  # the frame in each place, or -1
    last_turns = tail(places, size)  # at which each has had T iterations
    ended_places = tail(places, 2 * size)
    for place in range(size):
        put(rows, place, -1)
        put(last_turns, place, 0)
    turn = start = fetched = busy = ended = 0
    while True:
        due = new = 0
        for place in range(size):
            put(ended_places, due, place)
            due += (ended >> place & 1) | (at(last_turns, place) == turn)
        taken = min(due, len(llr) - start)
        if due:
            exchange(graph.rule, work.totals, llr, output, ended_places, rows, due, start, taken)
        for i in range(due):
            place = at(ended_places, i)
            put(rows, place, start + i if i < taken else -1)
            put(last_turns, place, turn + graph.T if i < taken else -1)
            new |= (i < taken) << place
            busy &= ~(1 << place)
        start, busy = start + taken, busy | new
        if not busy:
            return
        # It keeps a tile ahead in `llr`, and level with the frames in work in `output`.
        fetched = max(fetched, start * row_bytes)
        following = llr.ctypes.data + fetched
        own = output.ctypes.data + fetched - size * row_bytes
        own = following if bypasses_cache(output) else own
        fetch_meanwhile(graph, work, following, own, (start + size) * row_bytes - fetched)
        sweep(_Staggered(0, 0, True, False, new), graph, weights, work, 0)
        fetched += at(work.ahead, 4)
        turn, ended = turn + 1, codewords(graph, weights, work, 0, busy)
