"""The sum-product rule and its derivative, for one check and one tile of frames."""

from gbench.decoding.kernels.layout import RULE_ROWS, Check, RealNumbers, Weights
from gbench.decoding.kernels.saturation import BP_FLOOR, BP_LIMIT
from gbench.simd.compiler import inline
from gbench.simd.functions import bit_probabilities, log
from gbench.simd.memory import like, load, store
from gbench.simd.vector import Array, Vector, floats, magnitude, where

Parity = tuple[Vector, Vector]  # P(even) and P(odd)


class SumProduct(RealNumbers):
    """The rule of belief propagation. `layout` describes its methods."""

    def is_light(self) -> bool:
        """Returns False: with an exponential and a logarithm an edge, it is not worth unrolling."""
        return False

    def begin(self, held: Array) -> Parity:
        """Returns P(even) and P(odd) before any input: 1, and a floor that limits the messages."""
        return like(held, 1.0), like(held, BP_FLOOR)

    def hear(self, held: Array, heard: Parity, i: int, value: Vector) -> Parity:
        """Returns the parity's P(even) and P(odd) with input i, the LLR `value`, added to `heard`.

        It stores that input's P(0) and P(1), and `heard`, in `held` for `reply`.
        """
        return _with_input(held, heard, i, value)

    def turn(self, weights: Weights, w: int, held: Array, heard: Parity) -> Parity:
        """Returns `heard` for the replies: the parity of no inputs, P(even) = 1 and P(odd) = 0."""
        return like(held, 1.0), like(held, 0.0)

    def reply(
        self, weights: Weights, w: int, held: Array, heard: Parity, i: int, value: Vector
    ) -> tuple[Vector, Parity]:
        """Returns the message to input i, and `heard`, the later inputs' parity, with i added.

        The message is 2 atanh Π tanh(input / 2) over the other inputs, computed as ln P(even) /
        P(odd), which float32 can hold.
        """
        (even, odd), heard = _of_others(held, heard, i)
        return log(even / odd), heard

    def reply_backward(self, weights: Weights, sums: Weights, check: Check) -> None:
        """Replaces the gradient of a check's messages in `check.flow` with that of its inputs.

        The rule has no weights of its own, so `sums` is unchanged.
        """
        _reply_backward(check.held, check.inputs, check.flow, check.degree)


@inline
def _xor(even: Vector, odd: Vector, zero: Vector, one: Vector) -> tuple[Vector, Vector]:
    """The distribution of the XOR of two independent bits."""
    return even * zero + odd * one, even * one + odd * zero


@inline
def _with_input(scratch: Array, before: Parity, i: int, value: Vector) -> Parity:
    """Returns the parity `before` with input i added.

    It leaves the input's P(0) and P(1), and `before`, in that input's scratch rows.
    """
    (zero, one), (even, odd), row = bit_probabilities(value, BP_LIMIT), before, RULE_ROWS * i
    store(scratch, row, zero)
    store(scratch, row + 1, one)
    store(scratch, row + 2, even)
    store(scratch, row + 3, odd)
    return _xor(even, odd, zero, one)


@inline
def _of_others(scratch: Array, later: Parity, i: int) -> tuple[Parity, Parity]:
    """The parity of all inputs but this one, and of this one and the later ones."""
    (even, odd), row = later, RULE_ROWS * i
    others = _xor(load(scratch, row + 2), load(scratch, row + 3), even, odd)
    return others, _xor(even, odd, load(scratch, row), load(scratch, row + 1))


@inline
def _reply_backward(scratch: Array, inputs: Array, flow: Array, degree: int) -> None:
    """Replaces the gradient of a check's sum-product messages in `flow` with that of its inputs.

    With t = tanh(input / 2), input i gets P(0) P(1) Σ_j u_j Π t over all but i and j, where u_j is
    message j's gradient over its P(even) P(odd). A clipped input gets 0.
    """
    parity = floats(1.0), floats(BP_FLOOR)
    for i in range(degree):
        parity = _with_input(scratch, parity, i, load(inputs, i))
    parity = floats(1.0), floats(0.0)
    for i in range(degree - 1, -1, -1):
        (even, odd), parity = _of_others(scratch, parity, i)
        store(scratch, RULE_ROWS * i + 2, even * odd)
    product, weighted = floats(1.0), floats(0.0)
    for i in range(degree):
        row = RULE_ROWS * i
        t = load(scratch, row) - load(scratch, row + 1)
        u = load(flow, i) / load(scratch, row + 2)
        store(scratch, row + 4, product)
        store(scratch, row + 5, weighted)
        store(scratch, row + 6, t)
        store(scratch, row + 7, u)
        product, weighted = product * t, weighted * t + product * u
    product, weighted = floats(1.0), floats(0.0)
    for i in range(degree - 1, -1, -1):
        row = RULE_ROWS * i
        total = load(scratch, row + 4) * weighted + load(scratch, row + 5) * product
        slope = load(scratch, row) * load(scratch, row + 1)
        clipped = magnitude(load(inputs, i)) > BP_LIMIT
        store(flow, i, where(clipped, 0.0, slope * total))
        t, u = load(scratch, row + 6), load(scratch, row + 7)
        product, weighted = product * t, weighted * t + product * u
