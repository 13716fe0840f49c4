"""Channels that flip or erase each bit."""

import math
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field
from typing_extensions import override

from gbench.core.settings import Share
from gbench.decoding.channels.spec import ChannelSpec, Transmit

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from gbench.decoding.kernels.noise import Noise


class Bec(ChannelSpec):
    """The binary erasure channel: each bit is lost with probability p."""

    flips: ClassVar[bool] = False

    p: Share

    @property
    def llr_size(self) -> float:
        """The magnitude of the LLR of a bit that is not erased.

        It is `llr_max`, or on the BSC ln((1 - p) / p) if that is less, cut to 14 significant bits.
        Min-sum's sums of it are then exact in float32, and a tie stays a tie in whatever order a
        backend adds.
        """
        size = self.llr_max
        if self.flips and self.p > 0:
            size = min(size, math.log((1 - self.p) / self.p))
        fraction, exponent = math.frexp(size)
        return math.ldexp(math.floor(fraction * 2**14), exponent - 14)

    @override
    def build(self, rate: float) -> Transmit:
        def transmit(bits: "Tensor", generator: "Generator") -> "Tensor":
            hit = bits.new_empty(bits.shape).uniform_(generator=generator) < self.p
            return self.llr_size * (1 - 2 * bits) * (1 - (1 + self.flips) * hit)

        return transmit

    @override
    def kernel_noise(self, rate: float) -> "Noise":
        from gbench.decoding.kernels.noise import BEC, BSC, Noise

        return Noise(BSC if self.flips else BEC, self.llr_max, self.llr_size, p=self.p)


class Bsc(Bec):
    """The binary symmetric channel: each bit is flipped with probability p."""

    flips = True

    p: Annotated[float, Field(ge=0, le=0.5)]
