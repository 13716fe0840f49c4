"""Fixed point: values are whole numbers of a step, and gradients pass straight through.

docs/export.md gives the arithmetic. `Quantiser()` stands for real numbers, and does nothing.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gbench.decoding.kernels.saturation import FRACTION, MAX_BIAS, MAX_MULTIPLIER

if TYPE_CHECKING:
    from torch import Tensor


def straight_through(exact: "Tensor", rounded: "Tensor") -> "Tensor":
    """The value of `rounded` with the gradient of `exact`."""
    return rounded.detach() + (exact - exact.detach()) if exact.requires_grad else rounded


@dataclass(frozen=True)
class Quantiser:
    """Fixed-point arithmetic with messages of `bits` bits, in units of the LLR `step`.

    Sums have two bits more. If `bits` is None, values stay real and nothing is rounded or clamped.

    >>> Quantiser(5, 0.5).limit, Quantiser(5, 0.5).sum_limit
    (15, 63)
    """

    bits: int | None = None
    step: float = 1.0

    @property
    def limit(self) -> int:
        return (1 << (self.bits or 1) - 1) - 1

    @property
    def sum_limit(self) -> int:
        return 4 * self.limit + 3

    @property
    def per_step(self) -> float:
        """1 / step in float32, so that every backend rounds alike."""
        return float(np.float32(1 / self.step))

    def enter(self, llr: "Tensor") -> "Tensor":
        """Returns LLRs as whole numbers of steps within ±`limit`, or unchanged without `bits`."""
        if self.bits is None:
            return llr
        steps = (llr * self.per_step).clamp(-self.limit, self.limit)
        return straight_through(steps, steps.round())

    def saturate(self, total: "Tensor") -> "Tensor":
        """Returns a bit's sum clamped to ±`sum_limit`, or unchanged without `bits`.

        The gradient passes as if nothing were clamped.
        """
        if self.bits is None:
            return total
        return straight_through(total, total.clamp(-self.sum_limit, self.sum_limit))

    def weigh(self, weight: "Tensor", llr: "Tensor") -> "Tensor":
        """Returns channel LLRs times their weights.

        In fixed point, `llr` is in steps, `weight` is in sixteenths, and the product is rounded to
        whole steps within ±`limit`.
        """
        if self.bits is None:
            return weight * llr
        exact = weight * llr.abs() / FRACTION
        rounded = (exact + 0.5).floor().clamp(max=self.limit)
        return llr.sign() * straight_through(exact * (exact < self.limit), rounded)

    def leave(self, total: "Tensor") -> "Tensor":
        """Turns whole steps back into LLRs. Without `bits`, it returns `total` unchanged."""
        return total if self.bits is None else total * self.step

    def integers(
        self, scale: "Tensor", offset: "Tensor", **others: "Tensor"
    ) -> dict[str, "Tensor"]:
        """Turns min-sum's scale and offset into the whole numbers "multiplier" and "bias".

        The multiplier is 16 · scale, and the bias is 16 · scale · offset / step, each clamped and
        rounded. Any other weights become multipliers too, and keep their names.
        """
        multiplier = (FRACTION * scale).clamp(0, MAX_MULTIPLIER)
        bias = (multiplier * offset * self.per_step).clamp(0, MAX_BIAS)
        pairs = {"multiplier": multiplier, "bias": bias}
        pairs |= {name: (FRACTION * x).clamp(0, MAX_MULTIPLIER) for name, x in others.items()}
        return {name: straight_through(exact, exact.round()) for name, exact in pairs.items()}
