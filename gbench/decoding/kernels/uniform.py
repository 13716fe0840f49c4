"""Min-sum with the same weights on all edges, as plain and tuned min-sum and ensembles have.

A check then sends only two sizes, so it weighs each once. That pays in long checks, and gives the
other rules' outputs.
"""

from typing import Any

from gbench.decoding.kernels.integers import ByteMinSum, ShortMinSum
from gbench.decoding.kernels.layout import Weights
from gbench.decoding.kernels.min_sum import Heard, MinSum, largest, signed, sized
from gbench.simd.memory import like
from gbench.simd.vector import Array, Vector, bits_of, blend, greater, lesser, magnitude, settled


class _TwoLeast:
    __slots__ = ()

    def is_uniform(self) -> bool:
        return True

    def begin(self, held: Array) -> Heard:
        return like(held, largest(self)), like(held, largest(self)), bits_of(like(held, 0))

    def hear(self, held: Array, heard: Heard, i: int, value: Vector) -> Heard:
        (least, second, signs), size = heard, magnitude(value)
        return lesser(least, size), lesser(second, greater(least, size)), signs ^ bits_of(value)

    def turn(self, weights: Weights, w: int, held: Array, heard: Heard) -> Heard:
        """Returns the least magnitude, the message to the input with it, and that to the others.

        Both messages have the sign of the product of all the inputs.
        """
        least, second, signs = heard
        to_least = signed(self, sized(self, weights, w, second), signs)
        to_others = signed(self, sized(self, weights, w, least), signs)
        return least, settled(to_least), settled(to_others)

    def reply(
        self, weights: Weights, w: int, held: Array, heard: Heard, i: int, value: Vector
    ) -> tuple[Vector, Heard]:
        least, to_least, to_others = heard
        either = blend(magnitude(value) == least, to_least, to_others)
        return signed(self, either, bits_of(value)), heard


class _Reals(_TwoLeast, MinSum): ...


class _Shorts(_TwoLeast, ShortMinSum): ...


class _Bytes(_TwoLeast, ByteMinSum): ...


def uniform(rule: Any) -> Any:
    """Returns a min-sum rule in its faster form, with one scale and offset for each iteration.

    Any rule but `MinSum`, `ShortMinSum` and `ByteMinSum` is returned as an equal copy.
    """
    forms: dict[type, type] = {MinSum: _Reals, ShortMinSum: _Shorts, ByteMinSum: _Bytes}
    return forms.get(type(rule), type(rule))(*rule)
