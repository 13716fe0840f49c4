"""Elementary functions on vectors, as series that are good to about one float32 rounding."""

import math

from gbench.simd.compiler import inline
from gbench.simd.memory import like, load, store
from gbench.simd.vector import (
    Array,
    Vector,
    bits_of,
    fma,
    from_bits,
    magnitude,
    maximum,
    minimum,
    signed_to_float,
    where,
)

SIGN, ALL = 0x80000000, 0xFFFFFFFF
_LN2 = math.log(2)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest whole number in the low bits
_SQRT_HALF_BITS = 0x3F3504F3


@inline
def add_to(array: Array, row: int, value: Vector) -> None:
    """Adds the vector `value` to a row of the array, in place."""
    store(array, row, load(array, row) + value)


@inline
def clear(array: Array, first: int, count: int) -> None:
    """Sets `count` rows of the array to 0, from the row `first` on."""
    for row in range(first, first + count):
        store(array, row, like(array, 0))


@inline
def copy_rows(target: Array, target_row: int, source: Array, source_row: int, count: int) -> None:
    """Copies `count` rows of `source`, from `source_row` on, into `target` from `target_row` on."""
    for i in range(count):
        store(target, target_row + i, load(source, source_row + i))


@inline
def flip(x: Vector, signs: Vector) -> Vector:
    """x, negated in the lanes where `signs` has its top bit set."""
    return from_bits(bits_of(x) ^ (signs & SIGN))


@inline
def clamp(x: Vector, limit: float) -> Vector:
    """x, kept within ±limit."""
    return minimum(maximum(x, -limit), limit)


@inline
def nearest(x: Vector) -> Vector:
    """Rounds each lane to the nearest whole float, and to the even one at a tie, for |x| < 2^22."""
    return (x + _ROUNDER) - _ROUNDER


@inline
def nearest_whole(x: Vector) -> Vector:
    """Rounds each lane as `nearest` does, but returns uint32 words in place of floats.

    Their low 22 bits hold the whole number in two's complement, and the rest must be ignored.
    """
    return bits_of(x + _ROUNDER)


@inline
def exp(x: Vector) -> Vector:
    """e^x for |x| ≤ 80."""
    shifted = fma(x, 1 / _LN2, _ROUNDER)
    power = shifted - _ROUNDER
    r = fma(power, 0.693359375 - _LN2, fma(power, -0.693359375, x))
    series = fma(fma(fma(r, 1 / 720, 1 / 120), r, 1 / 24), r, 1 / 6)
    series = fma(fma(fma(series, r, 1 / 2), r, 1.0), r, 1.0)
    return from_bits(bits_of(series) + (bits_of(shifted) << 23))


@inline
def log(x: Vector) -> Vector:
    """ln x for normal x > 0, and exactly 0 at 1."""
    power = (bits_of(x) - _SQRT_HALF_BITS) & 0xFF800000
    fraction = from_bits(bits_of(x) - power)  # between √½ and √2
    s = (fraction - 1.0) / (fraction + 1.0)
    square = s * s
    series = fma(fma(fma(fma(square, 2 / 9, 2 / 7), square, 2 / 5), square, 2 / 3), square, 2.0)
    return fma(signed_to_float(power), _LN2 / 2**23, s * series)


@inline
def bit_probabilities(llr: Vector, limit: float) -> tuple[Vector, Vector]:
    """P(0) and P(1) for an LLR clipped to ±limit, each to full relative precision."""
    odds = exp(0.0 - minimum(magnitude(llr), limit))
    likely = 1.0 / (1.0 + odds)
    unlikely = odds * likely
    return where(llr < 0.0, unlikely, likely), where(llr < 0.0, likely, unlikely)


@inline
def sin_cos(x: Vector) -> tuple[Vector, Vector]:
    """Computes the sine and the cosine of x, for |x| ≤ π/2."""
    s = x * x
    sine = fma(fma(fma(s, -1 / 39916800, 1 / 362880), s, -1 / 5040), s, 1 / 120)
    cosine = fma(fma(fma(s, 1 / 479001600, -1 / 3628800), s, 1 / 40320), s, -1 / 720)
    return (
        x * fma(fma(sine, s, -1 / 6), s, 1.0),
        fma(fma(fma(cosine, s, 1 / 24), s, -1 / 2), s, 1.0),
    )
