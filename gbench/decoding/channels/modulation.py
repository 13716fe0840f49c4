"""The stage between a code and a Gaussian channel: bits to symbols, and symbols back to LLRs.

QPSK and QAM are those of 3GPP TS 38.211, 5.1. A symbol's even bits give its real part and its odd
bits its imaginary part, so each part is a Gray-mapped amplitude of its own.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Name = Literal["bpsk", "qpsk", "qam16", "qam64", "qam256"]


@dataclass(frozen=True)
class Modulation:
    """A constellation of mean energy 1, with `bits` bits in each symbol.

    >>> (MODULATIONS["qam16"].amplitudes * 10**0.5).round().tolist()
    [1.0, 3.0, -1.0, -3.0]
    """

    bits: int

    @property
    def parts(self) -> int:
        """The number of real dimensions of a symbol: 1 for BPSK, and otherwise 2."""
        return min(self.bits, 2)

    @property
    def depth(self) -> int:
        """The bits in each real dimension."""
        return self.bits // self.parts

    @property
    def amplitudes(self) -> NDArray[np.float64]:
        """The 2^depth amplitudes of one real dimension, indexed by its bits as a binary number.

        The first bit is the most significant.
        """
        levels = np.zeros(1)
        for step in range(self.depth):
            levels = np.concatenate([2**step - levels, levels - 2**step])
        return levels / math.sqrt(self.parts * np.mean(levels**2))

    def mapped(self, bits: "Tensor") -> "Tensor":
        """Turns bits [frames, symbols · bits] into amplitudes [frames, symbols, parts]."""
        by_part = bits.unflatten(1, (-1, self.depth, self.parts)).mT
        numbers = by_part @ bits.new_tensor([2**i for i in reversed(range(self.depth))])
        return bits.new_tensor(self.amplitudes)[numbers.long()]

    def demapped(
        self, received: "Tensor", gain: "Tensor", sigma: "Tensor", exact: bool
    ) -> "Tensor":
        """Returns the LLRs [frames, symbols · bits] of what `mapped` gave, after gain and noise.

        `gain` and `sigma` broadcast against `received`. Unless `exact`, the LLRs are max-log.
        """
        import torch

        distance = received[..., None] - gain[..., None] * received.new_tensor(self.amplitudes)
        fit, llrs = -((distance / sigma[..., None]) ** 2) / 2, []
        for bit in range(self.depth):
            by_value = fit.unflatten(-1, (2**bit, 2, -1))
            both = by_value.logsumexp((-3, -1)) if exact else by_value.amax((-3, -1))
            llrs.append(both[..., 0] - both[..., 1])
        return torch.stack(llrs, dim=2).flatten(1)


_BITS = {"bpsk": 1, "qpsk": 2, "qam16": 4, "qam64": 6, "qam256": 8}
MODULATIONS = {name: Modulation(bits) for name, bits in _BITS.items()}
