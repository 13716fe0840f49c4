"""BPSK in Gaussian noise, with or without fading."""

import math
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field
from typing_extensions import override

from gbench.core.settings import Neutral
from gbench.decoding.channels.spec import ChannelSpec, Transmit

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from gbench.decoding.kernels.noise import Noise


def noise_sigma(ebn0_db: float, rate: float) -> float:
    """The noise's standard deviation for symbols of energy 1: σ² = 1 / (2 R Eb/N0).

    >>> round(noise_sigma(0, 1 / 3), 6)
    1.224745
    """
    return math.sqrt(1 / (2 * rate * 10 ** (ebn0_db / 10)))


class Awgn(ChannelSpec):
    """Additive white Gaussian noise. A frame's Eb/N0 is uniform within `spread_db` of `ebn0_db`."""

    fades: ClassVar[bool] = False

    ebn0_db: Annotated[float, Field(ge=-100, le=100)]
    spread_db: Annotated[float, Field(ge=0, le=50), Neutral(0.0)] = 0.0

    @property
    @override
    def is_plain_awgn(self) -> bool:
        return not (self.fades or self.spread_db or self.is_altered)

    @override
    def build(self, rate: float) -> Transmit:
        def transmit(bits: "Tensor", generator: "Generator") -> "Tensor":
            spread = bits.new_empty(len(bits), 1).uniform_(-1, 1, generator=generator)
            sigma = noise_sigma(self.ebn0_db, rate) * 10 ** (spread * self.spread_db / 20)
            gain = bits.new_ones(bits.shape)
            if self.fades:
                gain = gain.exponential_(generator=generator).sqrt()
            noise = bits.new_empty(bits.shape).normal_(generator=generator)
            llr: Tensor = 2 * gain * (gain * (1 - 2 * bits) + sigma * noise) / sigma**2
            return llr

        return transmit

    @override
    def kernel_noise(self, rate: float) -> "Noise":
        from gbench.decoding.kernels.noise import AWGN, RAYLEIGH, Noise

        kind, sigma = RAYLEIGH if self.fades else AWGN, noise_sigma(self.ebn0_db, rate)
        return Noise(kind, self.llr_max, self.llr_max, sigma, self.spread_db)


class Rayleigh(Awgn):
    """AWGN after fading: each bit has its own gain of mean power 1, which the receiver knows."""

    fades = True
