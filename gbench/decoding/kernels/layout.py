"""What the CPU kernels work on, and what a check rule or a schedule must provide.

A tile is the frames that one vector holds: with AVX-512, 16 floats, 32 shorts or 64 bytes, and half
as many otherwise. It has one vector for each bit or edge, and all T iterations run on it while it
is in cache. Gradients are summed over lanes, so their tiles have 16 on every CPU. Rules and
schedules are named tuples, so that each pair is compiled into a kernel of its own.

A set of a tile's frames is an integer, with a bit for each place: each element of a vector.

A check hears its inputs in order, and replies in the opposite order, so that each reply joins what
came before its input with what came after. A rule keeps what it must in the rows of `held`, and
has these methods:

- `begin(held)` gives what a check has `heard` before any input, and `hear(held, heard, i, value)`
  adds input i to that. `turn(weights, w, held, heard)` follows the last input.
- `reply(weights, w, held, heard, i, value)` gives the message to input i, whose weights are at w,
  and `heard` with that input added.
- `is_light()` says whether it is short enough to be written out for each degree, with one row of
  `held` an input.
- `is_uniform()` says whether its weights are one for each iteration, and not for each edge. Such
  a rule is a graph's `long_rule`. It keeps nothing in `held`, and can reply in any order.
- `saturate(total)` limits a bit's sum.
- `weigh(weights, w, llr)` gives an LLR times the channel weight at w, and `weigh_slope` with the
  same arguments its derivative by that weight.
- `parts()` is the number of frames in 32 bits. `enter(llr)` gives the bits of LLRs in the rule's
  numbers, at the low end of each word, and `leave(words, part)` one part of the words as LLRs.
- To be trained, it has `step`, the size of its unit as an LLR, and
  `reply_backward(weights, sums, check)`. That finds the messages' gradient in `check.flow`, and
  leaves the inputs' there.

A schedule has `iterate` and `iterate_backward`.
"""

from typing import Any, NamedTuple

from gbench.simd.compiler import method
from gbench.simd.memory import at
from gbench.simd.vector import Array, Vector, bits_of, from_bits

LONGEST_RUN = 16  # in checks
RULE_ROWS = 8  # of scratch, for each input of a check


class Graph(NamedTuple):
    """A decoder without its weights, for the CPU kernels: rule, schedule, T and Tanner graph."""

    rule: Any
    long_rule: Any  # for degrees that are not written out: `rule`, or its form in `uniform`
    schedule: Any
    T: int
    n: int
    weighted_output: bool  # if not, the output is the bits' totals
    check_start: Array  # a check's edges are consecutive
    run_start: Array  # a run is a few consecutive checks of one degree
    waits: Array  # whether each check must hear the messages of the one before it
    variable: Array
    place: Array  # each edge's bit, in bytes from the first of the totals
    pair_start: Array  # an edge's pairs are consecutive
    pair_source: Array
    counted: Array  # the bits that errors and losses count


class Weights(NamedTuple):
    """A decoder's weights as flat arrays, with a value for each edge, pair or bit that they act on.

    Sums of gradients have a vector in place of each value. Under a uniform rule, which weighs all
    edges alike, `first` and `second` have one value for each iteration.
    """

    first: Array  # [T · edges]: min-sum's scales, or NBP's channel weights
    second: Array  # min-sum's offsets [T · edges], or NBP's pair weights [T · pairs]
    output_edge: Array
    output_channel: Array
    channel: Array  # [T · n]: min-sum's weights on the channel's LLRs, or none


class Scratch(NamedTuple):
    """One thread's working memory, in rows of one vector."""

    llr: Array  # n, rounded up to squares of 16; or `totals` itself, if LLRs are read only once
    output: Array  # n, rounded up likewise
    totals: Array  # 2n, and the same room: each bit's sum in this iteration and the next
    inputs: Array  # edges; T · edges to keep them for the backward pass
    messages: Array  # edges, or T · edges for NBP's backward pass, and then a check's zeros
    gradient: Array  # 2 · edges for the backward pass
    rule: Array  # what a rule holds for a check
    check: Array  # 2 · the largest degree: a check's inputs, and their gradient
    signs: Array  # n integers, with a bit for each frame of the tile
    ahead: Array  # the prefetcher's state, which `sweeps.fetch_meanwhile` sets


class Check(NamedTuple):
    """The parity check that a kernel is at: its first edge and weight, its degree, and scratch."""

    edge: int  # its first
    weight: int  # its first in this iteration
    degree: int
    inputs: Array
    flow: Array  # gradients
    held: Array  # whatever the rule keeps


class RealNumbers(NamedTuple):
    """The base of check rules that work on float32 LLRs, with no rounding and no limit on sums."""

    step: float = 1.0

    def parts(self) -> int:
        """Returns the number of frames in each 32-bit word, which is 1 for floats."""
        return 1

    def is_uniform(self) -> bool:
        """Returns False: the rule has weights for each edge, and not one set for all edges."""
        return False

    def enter(self, llr: Vector) -> Vector:
        """Reinterprets LLRs as words, unchanged."""
        return bits_of(llr)

    def leave(self, words: Vector, part: int) -> Vector:
        """Reinterprets words as LLRs, unchanged."""
        return from_bits(words)

    def saturate(self, total: Vector) -> Vector:
        """Returns the total unchanged, since real sums have no limit."""
        return total

    def weigh(self, weights: Weights, w: int, llr: Vector) -> Vector:
        """Multiplies an LLR by the channel weight at w."""
        return llr * at(weights.channel, w)

    def weigh_slope(self, weights: Weights, w: int, llr: Vector) -> Vector:
        """Returns the derivative of `weigh` by its weight, which is the LLR."""
        return llr


begin, hear, turn, reply, is_light = map(method, ("begin", "hear", "turn", "reply", "is_light"))
parts, enter, leave, saturate = map(method, ("parts", "enter", "leave", "saturate"))
weigh, weigh_slope, reply_backward = map(method, ("weigh", "weigh_slope", "reply_backward"))
is_uniform = method("is_uniform")
iterate, iterate_backward = method("iterate"), method("iterate_backward")
