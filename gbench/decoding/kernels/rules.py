"""The two check rules and their derivatives, for one check and one tile of frames.

A check's `degree` inputs start at row `x` of `inputs`. A forward rule writes its messages from
row `out`. A backward rule finds the gradient of the messages from row `g` of `gradient`, and
leaves that of the inputs there. Both match `gbench.decoding.rules`, ties included.
"""

import math

from gbench.decoding.kernels.compiler import inline
from gbench.decoding.kernels.functions import add_to, bit_probabilities, flip, log
from gbench.decoding.kernels.vector import (
    Array,
    Vector,
    at,
    bits_of,
    floats,
    load,
    magnitude,
    maximum,
    minimum,
    store,
    where,
    words,
)

# Messages saturate, so that a check of degree 1 or a thousand iterations leave them finite.
MIN_SUM_LIMIT = 2.0**15
BP_LIMIT = 40.0
BP_FLOOR = math.exp(-BP_LIMIT)
BP_SCRATCH_ROWS = 8  # for each input of a check


@inline
def _two_smallest(inputs: Array, x: int, degree: int) -> tuple[Vector, Vector, Vector]:
    """The two smallest magnitudes, and the product of all signs in the top bit."""
    least, second, signs = floats(MIN_SUM_LIMIT), floats(MIN_SUM_LIMIT), words(0)
    for i in range(degree):
        value = load(inputs, x + i)
        second = minimum(second, maximum(least, magnitude(value)))
        least = minimum(least, magnitude(value))
        signs = signs ^ bits_of(value)
    return least, second, signs


@inline
def min_sum(
    inputs: Array,
    x: int,
    degree: int,
    scale: Array,
    offset: Array,
    w: int,
    messages: Array,
    out: int,
) -> None:
    """scale · Π sign · max(min |input| - offset, 0) over the other inputs. Weights start at w."""
    least, second, signs = _two_smallest(inputs, x, degree)
    for i in range(degree):
        value = load(inputs, x + i)
        size = maximum(where(magnitude(value) == least, second, least) - at(offset, w + i), 0.0)
        store(messages, out + i, flip(size * at(scale, w + i), signs ^ bits_of(value)))


@inline
def min_sum_backward(
    inputs: Array,
    x: int,
    degree: int,
    scale: Array,
    offset: Array,
    w: int,
    gradient: Array,
    g: int,
    learn_offset: bool,
    weight_gradient: Array,
) -> None:
    """Inputs that tie for a minimum share its gradient equally."""
    least, second, signs = _two_smallest(inputs, x, degree)
    to_least, to_second = floats(0.0), floats(0.0)
    n_least, n_second = floats(0.0), floats(0.0)
    for i in range(degree):
        value = load(inputs, x + i)
        is_least = magnitude(value) == least
        size = where(is_least, second, least) - at(offset, w + i)
        upstream = flip(load(gradient, g + i), signs ^ bits_of(value))
        to_size = where(size > 0.0, upstream * at(scale, w + i), 0.0)
        to_weight = 0.0 - to_size if learn_offset else upstream * maximum(size, 0.0)
        add_to(weight_gradient, w + i, to_weight)
        store(gradient, g + i, to_size)
        to_least = to_least + where(is_least, 0.0, to_size)
        to_second = to_second + where(is_least, to_size, 0.0)
        n_least = n_least + where(is_least, 1.0, 0.0)
        n_second = n_second + where(magnitude(value) == second, 1.0, 0.0)

    # With a tie for the least, each holder is the second smallest to the other holders.
    tied = least == second
    least_share = to_least / maximum(n_least, 1.0)
    second_part = 1.0 / maximum(n_second - where(tied, 1.0, 0.0), 1.0)
    for i in range(degree):
        value = load(inputs, x + i)
        from_others = to_second - where(tied, load(gradient, g + i), 0.0)
        total = where(magnitude(value) == least, least_share, 0.0)
        total = total + where(magnitude(value) == second, from_others * second_part, 0.0)
        store(gradient, g + i, flip(total, bits_of(value)))


@inline
def _xor(even: Vector, odd: Vector, zero: Vector, one: Vector) -> tuple[Vector, Vector]:
    """The distribution of the XOR of two independent bits."""
    return even * zero + odd * one, even * one + odd * zero


@inline
def _parities_of_others(inputs: Array, x: int, degree: int, scratch: Array) -> None:
    """Leaves each input's P(0), P(1), and P(even), P(odd) of the others, in its scratch rows."""
    even, odd = floats(1.0), floats(BP_FLOOR)
    for i in range(degree):
        zero, one = bit_probabilities(load(inputs, x + i), BP_LIMIT)
        row = BP_SCRATCH_ROWS * i
        store(scratch, row, zero)
        store(scratch, row + 1, one)
        store(scratch, row + 2, even)
        store(scratch, row + 3, odd)
        even, odd = _xor(even, odd, zero, one)
    even, odd = floats(1.0), floats(0.0)
    for i in range(degree - 1, -1, -1):
        row = BP_SCRATCH_ROWS * i
        all_even, all_odd = _xor(load(scratch, row + 2), load(scratch, row + 3), even, odd)
        store(scratch, row + 2, all_even)
        store(scratch, row + 3, all_odd)
        even, odd = _xor(even, odd, load(scratch, row), load(scratch, row + 1))


@inline
def sum_product(
    inputs: Array, x: int, degree: int, scratch: Array, messages: Array, out: int
) -> None:
    """2 atanh Π tanh(input / 2), as ln P(even) / P(odd), which float32 holds at any size."""
    _parities_of_others(inputs, x, degree, scratch)
    for i in range(degree):
        row = BP_SCRATCH_ROWS * i
        store(messages, out + i, log(load(scratch, row + 2) / load(scratch, row + 3)))


@inline
def sum_product_backward(
    inputs: Array, x: int, degree: int, scratch: Array, gradient: Array, g: int
) -> None:
    """With t = tanh(input / 2), input i gets P(0) P(1) Σ_j u_j Π t over all but i and j,
    where u_j is message j's gradient over its P(even) P(odd)."""
    _parities_of_others(inputs, x, degree, scratch)
    product, weighted = floats(1.0), floats(0.0)
    for i in range(degree):
        row = BP_SCRATCH_ROWS * i
        t = load(scratch, row) - load(scratch, row + 1)
        u = load(gradient, g + i) / (load(scratch, row + 2) * load(scratch, row + 3))
        store(scratch, row + 4, product)
        store(scratch, row + 5, weighted)
        store(scratch, row + 6, t)
        store(scratch, row + 7, u)
        product, weighted = product * t, weighted * t + product * u
    product, weighted = floats(1.0), floats(0.0)
    for i in range(degree - 1, -1, -1):
        row = BP_SCRATCH_ROWS * i
        total = load(scratch, row + 4) * weighted + load(scratch, row + 5) * product
        slope = load(scratch, row) * load(scratch, row + 1)
        clipped = magnitude(load(inputs, x + i)) > BP_LIMIT
        store(gradient, g + i, where(clipped, 0.0, slope * total))
        t, u = load(scratch, row + 6), load(scratch, row + 7)
        product, weighted = product * t, weighted * t + product * u
