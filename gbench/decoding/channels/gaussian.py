"""Gaussian noise, with or without fading, on the symbols of any modulation."""

import math
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field
from typing_extensions import override

from gbench.core.settings import Count, Neutral, Role
from gbench.decoding.channels.modulation import MODULATIONS, Name
from gbench.decoding.channels.spec import ChannelSpec, Transmit

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from gbench.decoding.kernels.noise import Noise
    from gbench.decoding.kernels.symbols import Link

_WHOLE_FRAME = 2**40  # in symbols


def noise_sigma(ebn0_db: float, rate: float) -> float:
    """Returns the noise's standard deviation σ in each real dimension, for symbols of energy 1.

    σ² = 1 / (2 R Eb/N0), where `rate` is R, the message bits in each symbol.

    >>> round(noise_sigma(0, 1 / 3), 6)
    1.224745
    """
    return math.sqrt(1 / (2 * rate * 10 ** (ebn0_db / 10)))


class Awgn(ChannelSpec):
    """Additive white Gaussian noise. A frame's Eb/N0 is uniform within `spread_db` of `ebn0_db`."""

    ebn0_db: Annotated[float, Field(ge=-100, le=100)]
    spread_db: Annotated[float, Field(ge=0, le=50), Neutral(0.0)] = 0.0
    modulation: Annotated[Name, Neutral("bpsk")] = "bpsk"
    demapper: Annotated[Literal["exact", "max_log"], Neutral("exact")] = "exact"
    # Planning turns it into `ebn0_db`, which is all that the noise and the job's id rest on.
    esn0_db: Annotated[float | None, Field(ge=-100, le=100), Role.CONTENT] = None

    @override
    def symbol_bits(self) -> int:
        return MODULATIONS[self.modulation].bits

    @property
    def symbols_a_gain(self) -> int:
        """How many consecutive symbols share a fading gain, or 0 without fading."""
        return 0

    @property
    def is_bitwise(self) -> bool:
        """Whether the modulation is BPSK, and no two bits share a fading gain."""
        return self.modulation == "bpsk" and self.symbols_a_gain <= 1

    @property
    @override
    def is_plain_awgn(self) -> bool:
        return self.is_bitwise and not (self.symbols_a_gain or self.spread_db or self.is_altered)

    @override
    def esn0_over_ebn0_db(self, rate: float) -> float:
        return 10 * math.log10(rate * self.symbol_bits())

    @override
    def for_rate(self, rate: float) -> Self:
        if self.esn0_db is None:
            return self
        return self.changed(ebn0_db=self.esn0_db - self.esn0_over_ebn0_db(rate), esn0_db=None)

    @override
    def build(self, rate: float) -> Transmit:
        def bpsk(bits: "Tensor", generator: "Generator") -> "Tensor":
            sigma, gain = self._draw(rate, bits, generator)
            noise = bits.new_empty(bits.shape).normal_(generator=generator)
            return 2 * gain * (gain * (1 - 2 * bits) + sigma * noise) / sigma**2

        def in_symbols(bits: "Tensor", generator: "Generator") -> "Tensor":
            import torch

            modulation, count = MODULATIONS[self.modulation], bits.shape[1]
            filler = bits.new_empty(len(bits), -count % modulation.bits)
            sent = modulation.mapped(torch.cat([bits, filler.random_(2, generator=generator)], 1))
            sigma, gain = (x[..., None] for x in self._draw(rate, sent[..., 0], generator))
            received = gain * sent + sigma * torch.empty_like(sent).normal_(generator=generator)
            return modulation.demapped(received, gain, sigma, self.demapper == "exact")[:, :count]

        return bpsk if self.modulation == "bpsk" else in_symbols

    def _draw(self, rate: float, like: "Tensor", generator: "Generator") -> tuple["Tensor", ...]:
        """Draws and returns each frame's noise σ [frames, 1], and each symbol's fading gain.

        The gains have the shape of `like`, [frames, symbols], and are all 1 without fading.
        """
        spread = like.new_empty(len(like), 1).uniform_(-1, 1, generator=generator)
        gain = like.new_ones(like.shape)
        if self.symbols_a_gain:
            shared = np.arange(like.shape[1]) // self.symbols_a_gain
            gain = gain.exponential_(generator=generator).sqrt()[:, shared]
        sigma = noise_sigma(self.ebn0_db, rate * self.symbol_bits())
        return sigma * 10 ** (spread * self.spread_db / 20), gain

    @override
    def kernel_noise(self, rate: float) -> "Noise | Link":
        from gbench.decoding.kernels.noise import AWGN, RAYLEIGH, Noise
        from gbench.decoding.kernels.symbols import Link

        sigma = noise_sigma(self.ebn0_db, rate * self.symbol_bits())
        if self.is_bitwise:
            kind = RAYLEIGH if self.symbols_a_gain else AWGN
            return Noise(kind, self.llr_max, self.llr_max, sigma, self.spread_db)
        own, is_exact = MODULATIONS[self.modulation], self.demapper == "exact"
        shape = own.amplitudes.astype(np.float32), own.parts, own.depth
        return Link(*shape, is_exact, self.symbols_a_gain, sigma, self.spread_db, self.llr_max)


class Rayleigh(Awgn):
    """AWGN after Rayleigh fading, with gains of mean power 1 that the receiver knows.

    A gain lasts for `coherence` symbols, or for the whole frame.
    """

    coherence: Annotated[Count | Literal["frame"], Neutral(1)] = 1

    @property
    @override
    def symbols_a_gain(self) -> int:
        return _WHOLE_FRAME if self.coherence == "frame" else min(self.coherence, _WHOLE_FRAME)
