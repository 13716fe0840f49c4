"""Binary-input channels. An LLR is ln P(bit = 0) / P(bit = 1), and BPSK sends 0 as +1."""

import math
from dataclasses import dataclass

import torch

from gbench.decoding.config import ChannelConfig


def noise_sigma(ebn0_db: float, rate: float) -> float:
    """The noise's standard deviation for symbols of energy 1: σ² = 1 / (2 R Eb/N0).

    >>> round(noise_sigma(0, 1 / 3), 6)
    1.224745
    """
    return math.sqrt(1 / (2 * rate * 10 ** (ebn0_db / 10)))


@dataclass(frozen=True)
class Channel:
    kind: str
    sigma: float  # AWGN and Rayleigh
    p: float  # BSC and BEC
    llr_max: float

    @classmethod
    def build(cls, config: ChannelConfig, rate: float) -> "Channel":
        sigma = 0.0 if config.ebn0_db is None else noise_sigma(config.ebn0_db, rate)
        return cls(config.kind, sigma, config.p or 0.0, config.llr_max)

    @property
    def hard_llr(self) -> float:
        """The size of the LLR of a bit that came through the BSC or the BEC.

        It is cut to 14 significant bits. Min-sum's sums of it are then exact in float32, and
        a tie stays a tie in whatever order a backend adds.
        """
        size = self.llr_max
        if self.kind == "bsc" and self.p > 0:
            size = min(size, math.log((1 - self.p) / self.p))
        fraction, exponent = math.frexp(size)
        return math.ldexp(math.floor(fraction * 2**14), exponent - 14)

    def transmit(self, bits: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
        """Clipped LLRs for `bits`, with noise drawn on their device."""
        sent = 1 - 2 * bits.float()
        noise = torch.empty_like(sent)
        if self.kind in ("bsc", "bec"):
            hit = noise.uniform_(generator=generator) < self.p
            return self.hard_llr * torch.where(hit, -sent if self.kind == "bsc" else 0.0, sent)
        gain = torch.ones_like(sent)
        if self.kind == "rayleigh":  # E[gain²] = 1, fresh for each bit, known to the receiver
            gain = gain.exponential_(generator=generator).sqrt()
        received = gain * sent + self.sigma * noise.normal_(generator=generator)
        return (2 * gain * received / self.sigma**2).clamp(-self.llr_max, self.llr_max)
