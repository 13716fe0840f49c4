"""Fixed-point min-sum in 16-bit and 8-bit integers, which have no gradients.

Their outputs are exactly those of `FixedMinSum`, which holds the same numbers in floats.
"""

import functools
from collections.abc import Callable

import numpy as np

from gbench.decoding.kernels.layout import Weights, parts
from gbench.decoding.kernels.min_sum import FixedMinSum
from gbench.decoding.kernels.saturation import FRACTION, FRACTION_BITS, MAX_MULTIPLIER
from gbench.simd.functions import clamp, nearest_whole
from gbench.simd.memory import at, constant_at
from gbench.simd.tables import ENTRIES, can_look_up, look_up
from gbench.simd.vector import (
    Array,
    Vector,
    magnitude,
    maximum,
    minimum,
    shift_down,
    signed_to_float,
    with_sign,
)

Spread = Callable[[Array], Array]  # writes shared weights out at each of their places

# An odd number of tables for each bias, so that those in use do not crowd one set of the cache.
_TABLES_A_BIAS = MAX_MULTIPLIER + 2
_HALF = FRACTION // 2  # of the last place


class ShortMinSum(FixedMinSum):
    """Fixed-point min-sum in 16-bit integers, with two frames in each word."""

    def parts(self) -> int:
        """Returns 2, the number of 16-bit frames in a word."""
        return 2

    def enter(self, llr: Vector) -> Vector:
        """Returns LLRs as whole steps within ±`limit`, as integers at the low end of each word."""
        steps = nearest_whole(clamp(llr * self.per_step, self.limit))
        return steps & ((1 << 32 // parts(self)) - 1)

    def leave(self, words: Vector, part: int) -> Vector:
        """Turns the whole steps in one part of each word into LLRs."""
        width = 32 // parts(self)
        steps = shift_down(words << (32 - width * (part + 1)), 32 - width)
        return signed_to_float(steps) * self.step

    def is_light(self) -> bool:
        """Returns True: at a dozen operations an edge, it is worth unrolling for each degree."""
        return True

    def sized(self, weights: Weights, w: int, least: Vector) -> Vector:
        """Returns a message's magnitude in steps: (multiplier · `least` - bias) / 16.

        That is rounded, and clamped to [0, `limit`]. The weights at w are from `prepare`.
        """
        size = shift_down(
            least * constant_at(weights.first, w) + constant_at(weights.second, w), FRACTION_BITS
        )
        return minimum(maximum(size, 0), self.limit)

    def signed(self, x: Vector, signs: Vector) -> Vector:
        """Negates x where `signs` is negative."""
        return with_sign(signs, x)

    def weigh(self, weights: Weights, w: int, llr: Vector) -> Vector:
        """Returns `llr` times the channel weight at w, rounded to whole steps within ±`limit`.

        The weight is a multiplier in sixteenths, from `prepare`.
        """
        size = shift_down(magnitude(llr) * at(weights.channel, w) + _HALF, FRACTION_BITS)
        return with_sign(llr, minimum(size, self.limit))

    def prepare(self, multiplier: Array, bias: Array, spread: Spread) -> tuple[Array, Array]:
        """Returns the two int16 arrays that `sized` reads: the multipliers, and 8 less the biases.

        The 8 rounds a division by 16. `spread` repeats shared values wherever they act.
        """
        return spread(multiplier.astype(np.int16)), spread((_HALF - bias).astype(np.int16))


class ByteMinSum(ShortMinSum):
    """Fixed-point min-sum in bytes. Products would not fit, so are looked up."""

    def parts(self) -> int:
        """Returns 4, the number of 8-bit frames in a word."""
        return 4

    def sized(self, weights: Weights, w: int, least: Vector) -> Vector:
        """Returns a message's magnitude for the `least` input, from the table of the edge at w."""
        return look_up(weights.second, constant_at(weights.first, w), least)

    def weigh(self, weights: Weights, w: int, llr: Vector) -> Vector:
        """Looks up a weighted LLR in the same tables as the messages."""
        return with_sign(llr, look_up(weights.second, at(weights.channel, w), magnitude(llr)))

    def prepare(self, multiplier: Array, bias: Array, spread: Spread) -> tuple[Array, Array]:
        """Returns a table's number for each multiplier and bias, and the array of all tables.

        A table gives a message's magnitude for each least input. `spread` repeats shared numbers
        wherever they act.
        """
        tables = _tables(int(self.limit))
        silent = len(tables) // _TABLES_A_BIAS - 1
        numbers = np.minimum(bias, silent) * _TABLES_A_BIAS + multiplier
        return spread(np.nan_to_num(numbers).astype(np.int32)), tables  # NaN would point anywhere


def narrowest(rule: FixedMinSum, terms: int) -> FixedMinSum:
    """Returns the rule in 8-bit or else 16-bit integers, or unchanged if its sums fit neither.

    `terms` is the most messages that are added before a sum saturates. Bytes also need a small
    limit on messages, and a CPU that can look up tables.
    """
    # A saturated sum loses a check's old message and gains its new one before it saturates again.
    largest = max(rule.sum_limit + 2 * rule.limit, terms * rule.limit)
    if largest < 2**7 and rule.limit < ENTRIES and can_look_up():
        return ByteMinSum(*rule)
    return ShortMinSum(*rule) if largest < 2**15 else rule


@functools.cache
def _tables(limit: int) -> Array:
    """A message's size for each least input, by bias and multiplier. The last bias silences all."""
    biases = np.arange(MAX_MULTIPLIER * limit + 1, dtype=np.int16)[:, None, None]
    products = np.outer(np.arange(_TABLES_A_BIAS), np.arange(ENTRIES)).astype(np.int16)
    sizes = (products - biases + _HALF) >> FRACTION_BITS
    return sizes.clip(0, limit).astype(np.int8).reshape(-1, ENTRIES)
