"""Early stopping in which no frame waits: a lane takes the next frame as soon as its own ends.

The frames of a tile are then in different iterations. So this is for the layered schedule with
the same weights in every iteration, and with none on the channel or the output.
"""

from typing import NamedTuple

from gbench.decoding.kernels.checks import Forward
from gbench.decoding.kernels.iterations import meet_all_checks
from gbench.decoding.kernels.layout import Graph, Scratch, Weights
from gbench.decoding.kernels.sweeps import fetch_meanwhile, sweep
from gbench.decoding.kernels.transposing import exchange
from gbench.simd.functions import ALL, clear
from gbench.simd.memory import at, like, load, put, rows_from, store
from gbench.simd.references import by_address
from gbench.simd.vector import Array, Vector, any_bit, bits_of, blend


class _Staggered(NamedTuple):
    """A layered `Forward` in which only the `new` frames are in their first iteration."""

    read: int
    write: int
    layered: bool
    keep: bool
    new: Vector  # negative in their lanes

    check_at, visit, visit_long = Forward.check_at, Forward.visit, Forward.visit_long

    def last_message(self, graph: Graph, work: Scratch, edge: int, i: int) -> Vector:
        return blend(self.new, like(work.messages, 0), load(rows_from(work.messages, edge), i))


class Places(NamedTuple):
    """Integer arrays with an entry for each of the frames that a tile holds."""

    frame: Array  # the row that is being decoded in each place, or -1
    end: Array  # the turn at which it has had T iterations
    due: Array  # a list of the places whose frames have ended


def decode_refilling(
    graph: Graph, weights: Weights, work: Scratch, places: Places, llr: Array, output: Array
) -> None:
    """Decodes `llr` [frames, n] into `output`, and stops each frame at its first codeword."""
    graph, weights, work = by_address(graph), by_address(weights), by_address(work)
    # Three vectors, with a flag for each place.
    met, new, busy = work.output, rows_from(work.output, 1), rows_from(work.output, 2)
    clear(work.output, 0, 3)
    for place in range(len(places.frame)):
        put(places.frame, place, -1)
        put(places.end, place, 0)
    turn = start = fetched = 0
    tile_bytes = len(places.frame) * llr.strides[0]
    while True:
        due = 0
        for place in range(len(places.frame)):
            put(places.due, due, place)
            due += (at(met, place) != 0) | (at(places.end, place) == turn)
        taken = min(due, len(llr) - start)
        if due:
            moving = places.due, places.frame, due, start, taken
            exchange(graph.rule, work.totals, llr, output, *moving)
        clear(new, 0, 1)
        for i in range(due):
            place = at(places.due, i)
            put(places.frame, place, start + i if i < taken else -1)
            put(places.end, place, turn + graph.T if i < taken else -1)
            put(busy, place, -1 if i < taken else 0)
            put(new, place, -1)
        frames = bits_of(load(busy, 0))
        if not any_bit(frames):
            return
        start += taken
        fetched = max(fetched, start * llr.strides[0])
        lacking = start * llr.strides[0] + tile_bytes - fetched
        addresses = llr.ctypes.data + fetched, output.ctypes.data + fetched - tile_bytes
        fetch_meanwhile(graph, work, *addresses, lacking)
        sweep(_Staggered(0, 0, True, False, load(new, 0)), graph, weights, work, 0)
        fetched += at(work.ahead, 4)
        frames = meet_all_checks(graph, weights, work, 0, frames)
        for v in range(graph.n if any_bit(frames) else 0):
            frames = frames & ((load(work.totals, v) == 0) ^ ALL)  # a tie is no decision
        store(met, 0, like(met, frames))
        turn += 1
