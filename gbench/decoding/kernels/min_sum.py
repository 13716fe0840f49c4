"""The min-sum rule and its derivative, in real numbers and in fixed point.

Both match `gbench.decoding.decoders.min_sum`, ties included. `layout` describes their methods.
"""

from typing import NamedTuple

from gbench.decoding.kernels.layout import Check, RealNumbers, Weights
from gbench.decoding.kernels.saturation import FRACTION, MIN_SUM_LIMIT
from gbench.simd.compiler import inline, method
from gbench.simd.functions import ALL, SIGN, add_to, clamp, flip, nearest
from gbench.simd.memory import at, constant_at, like, load, store
from gbench.simd.vector import (
    Array,
    Vector,
    any_bit,
    bits_of,
    floats,
    from_bits,
    lesser,
    magnitude,
    maximum,
    minimum,
    where,
    words,
)

# The least magnitude so far, and the product of all signs in each number's top bit.
Heard = tuple[Vector, ...]
_ONE = 0x3F800000  # the bits of 1.0


largest, sized, signed, message = map(method, ("largest", "sized", "signed", "message"))


class OfOthers:
    """Finds the least of a check's other inputs from those before each and those after it.

    A rule that takes these methods adds three: `largest()` is the limit on magnitudes,
    `sized(weights, w, least)` turns the least into a message's size, and `signed(x, signs)`
    negates x where the bits `signs` are those of a negative number.
    """

    __slots__ = ()

    def begin(self, held: Array) -> Heard:
        """Returns a check's state before any input: the largest magnitude, and a plus sign."""
        return like(held, largest(self)), bits_of(like(held, 0))

    def hear(self, held: Array, heard: Heard, i: int, value: Vector) -> Heard:
        """Returns the least magnitude and sign product in `heard`, with input i's `value` added.

        It stores the least magnitude of the inputs before i in row i of `held`.
        """
        least, signs = heard
        store(held, i, least)
        return lesser(least, magnitude(value)), signs ^ bits_of(value)

    def turn(self, weights: Weights, w: int, held: Array, heard: Heard) -> Heard:
        """Returns `heard` for the replies: the least magnitude reset, and the sign product kept."""
        return like(held, largest(self)), heard[1]

    def reply(
        self, weights: Weights, w: int, held: Array, heard: Heard, i: int, value: Vector
    ) -> tuple[Vector, Heard]:
        """Returns the message to input i, and `heard` with that input's magnitude added.

        Replies go from the last input to the first. `held` has the least magnitude before i,
        `heard` the least after it, and w is the index of the edge's weights.
        """
        later, signs = heard
        sent = message(self, weights, w, lesser(load(held, i), later), signs, value)
        return sent, (lesser(later, magnitude(value)), signs)

    def message(
        self, weights: Weights, w: int, least: Vector, signs: Vector, value: Vector
    ) -> Vector:
        """Returns the message to the input `value`, given the others' `least` and all `signs`."""
        return signed(self, sized(self, weights, w, least), signs ^ bits_of(value))


class MinSum(OfOthers, RealNumbers):
    """The CPU kernels' min-sum rule in floats: scale · Π sign · max(min |input| - offset, 0).

    The product and the minimum are over a check's other inputs.
    """

    def is_light(self) -> bool:
        """Returns True: at a dozen operations an edge, it is worth unrolling for each degree."""
        return True

    def largest(self) -> float:
        """Returns the limit that keeps messages finite."""
        return MIN_SUM_LIMIT

    def sized(self, weights: Weights, w: int, least: Vector) -> Vector:
        """Returns a message's magnitude, scale · max(`least` - offset, 0), by the weights at w."""
        return maximum(least - constant_at(weights.second, w), 0.0) * constant_at(weights.first, w)

    def signed(self, x: Vector, signs: Vector) -> Vector:
        """Negates x where `signs` has its sign bit set."""
        return flip(x, signs)

    def message(
        self, weights: Weights, w: int, least: Vector, signs: Vector, value: Vector
    ) -> Vector:
        """Puts `signs` on the scale, which takes one operation a check if edges share the scale."""
        scale = from_bits(signs & SIGN | _ONE) * constant_at(weights.first, w)
        return flip(maximum(least - constant_at(weights.second, w), 0.0) * scale, bits_of(value))

    def reply_backward(self, weights: Weights, sums: Weights, check: Check) -> None:
        """Replaces the gradient of a check's messages in `check.flow` with that of its inputs.

        It adds the scales' gradient to `sums.first` and the offsets' to `sums.second`, unless
        empty.
        """
        _, w, degree, inputs, flow, _ = check
        least, second, signs = _two_smallest(inputs, degree, MIN_SUM_LIMIT)
        shares = _no_shares()
        for i in range(degree):
            value = load(inputs, i)
            size = where(magnitude(value) == least, second, least) - at(weights.second, w + i)
            upstream = flip(load(flow, i), signs ^ bits_of(value))
            to_size = where(size > 0.0, upstream * at(weights.first, w + i), 0.0)
            if len(sums.first):
                add_to(sums.first, w + i, upstream * maximum(size, 0.0))
            if len(sums.second):
                add_to(sums.second, w + i, 0.0 - to_size)
            store(flow, i, to_size)
            shares = _collect(shares, magnitude(value), least, second, to_size)
        _pass_to_minima(inputs, flow, degree, least, second, shares)


class Steps(NamedTuple):
    """The unit of fixed point as an LLR, its inverse, and the limits in that unit."""

    step: float
    per_step: float
    limit: float
    sum_limit: float


class FixedMinSum(OfOthers, Steps):
    """Min-sum on whole numbers, held in floats so that it has gradients."""

    is_uniform, signed = RealNumbers.is_uniform, MinSum.signed

    def parts(self) -> int:
        """Returns the number of frames in each 32-bit word, which is 1 for floats."""
        return 1

    def enter(self, llr: Vector) -> Vector:
        """Rounds LLRs to whole steps within the limit, and returns those floats' bits."""
        return bits_of(nearest(clamp(llr * self.per_step, self.limit)))

    def leave(self, words: Vector, part: int) -> Vector:
        """Turns whole steps back into LLRs."""
        return from_bits(words) * self.step

    def saturate(self, total: Vector) -> Vector:
        """Clamps a bit's sum to ±`sum_limit`."""
        return clamp(total, self.sum_limit)

    def weigh(self, weights: Weights, w: int, llr: Vector) -> Vector:
        """Returns `llr` times the channel weight at w, rounded to whole steps within ±`limit`.

        `llr` is in steps, and the weight in sixteenths.
        """
        size = nearest(magnitude(llr) * at(weights.channel, w) * (1 / FRACTION) + 0.25 / FRACTION)
        return flip(minimum(size, self.limit), bits_of(llr))

    def weigh_slope(self, weights: Weights, w: int, llr: Vector) -> Vector:
        """Returns the derivative of `weigh` by its weight, which is 0 beyond the limit."""
        is_inside = magnitude(llr) * at(weights.channel, w) < FRACTION * self.limit
        return where(is_inside, llr * (1 / FRACTION), 0.0)

    def is_light(self) -> bool:
        """Returns False, so it is not unrolled for each degree: integers do most decoding."""
        return False

    def largest(self) -> float:
        """Returns the limit on messages, in steps."""
        return self.limit

    def sized(self, weights: Weights, w: int, least: Vector) -> Vector:
        """Returns a message's magnitude in steps: (multiplier · `least` - bias) / 16.

        That is rounded, and clamped to [0, `limit`]. The multiplier and the bias are those at w.
        """
        size = (least * constant_at(weights.first, w) - constant_at(weights.second, w)) * (
            1 / FRACTION
        )
        return minimum(maximum(nearest(size + 0.25 / FRACTION), 0.0), self.limit)

    def reply_backward(self, weights: Weights, sums: Weights, check: Check) -> None:
        """Replaces the gradient of a check's messages in `check.flow` with that of its inputs.

        It adds the multipliers' gradient to `sums.first` and the biases' to `sums.second`.
        Gradients pass straight through the rounding.
        """
        _, w, degree, inputs, flow, _ = check
        least, second, signs = _two_smallest(inputs, degree, self.limit)
        shares = _no_shares()
        for i in range(degree):
            value = load(inputs, i)
            size = where(magnitude(value) == least, second, least)
            exact = size * at(weights.first, w + i) - at(weights.second, w + i)
            upstream = flip(load(flow, i), signs ^ bits_of(value)) * (1 / FRACTION)
            upstream = where((exact > 0.0) & (exact < FRACTION * self.limit), upstream, 0.0)
            add_to(sums.first, w + i, upstream * size)
            add_to(sums.second, w + i, 0.0 - upstream)
            to_size = upstream * at(weights.first, w + i)
            store(flow, i, to_size)
            shares = _collect(shares, magnitude(value), least, second, to_size)
        _pass_to_minima(inputs, flow, degree, least, second, shares)


@inline
def _two_smallest(inputs: Array, degree: int, limit: float) -> tuple[Vector, ...]:
    """Returns the two least magnitudes, at most `limit`, and the signs' product in the top bit."""
    least, second, signs = floats(limit), floats(limit), words(0)
    for i in range(degree):
        value = load(inputs, i)
        second = minimum(second, maximum(least, magnitude(value)))
        least = lesser(least, magnitude(value))
        signs = signs ^ bits_of(value)
    return least, second, signs


# The gradients of the least and the second magnitude, and how many inputs hold each.
_Shares = tuple[Vector, Vector, Vector, Vector]


@inline
def _no_shares() -> _Shares:
    return floats(0.0), floats(0.0), floats(0.0), floats(0.0)


@inline
def _collect(shares: _Shares, size: Vector, least: Vector, second: Vector, g: Vector) -> _Shares:
    to_least, to_second, n_least, n_second = shares
    return (
        to_least + where(size == least, 0.0, g),
        to_second + where(size == least, g, 0.0),
        n_least + where(size == least, 1.0, 0.0),
        n_second + where(size == second, 1.0, 0.0),
    )


@inline
def _pass_to_minima(
    inputs: Array, flow: Array, degree: int, least: Vector, second: Vector, shares: _Shares
) -> None:
    """Writes the inputs' gradient to `flow`. Only the two smallest get any, and ties share it."""
    to_least, to_second, n_least, n_second = shares
    if not any_bit((n_least + n_second == 2.0) ^ ALL | (least == second)):  # usually, in floats
        for i in range(degree):
            value = load(inputs, i)
            total = where(magnitude(value) == second, to_second, 0.0)
            store(flow, i, flip(where(magnitude(value) == least, to_least, total), bits_of(value)))
        return
    # With a tie for the least, each holder is the second smallest to the other holders.
    tied = least == second
    least_share = to_least / maximum(n_least, 1.0)
    second_part = 1.0 / maximum(n_second - where(tied, 1.0, 0.0), 1.0)
    for i in range(degree):
        value = load(inputs, i)
        from_others = to_second - where(tied, load(flow, i), 0.0)
        total = where(magnitude(value) == least, least_share, 0.0)
        total = total + where(magnitude(value) == second, from_others * second_part, 0.0)
        store(flow, i, flip(total, bits_of(value)))
