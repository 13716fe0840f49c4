"""BPSK in Gaussian noise with rare, strong impulses, as on a power line. The LLRs are exact."""

import torch


def build(rate: float, ebn0_db: float, share: float, strength: float):
    quiet = (2 * rate * 10 ** (ebn0_db / 10)) ** -0.5  # Eb/N0 counts the background noise alone
    sigmas, chances = torch.tensor([quiet, quiet * strength]), torch.tensor([1 - share, share])

    def log_density(noise: torch.Tensor) -> torch.Tensor:
        return ((chances / sigmas).log() - (noise[..., None] / sigmas) ** 2 / 2).logsumexp(dim=-1)

    def transmit(bits: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
        is_hit = torch.rand(bits.shape, generator=generator) < share
        noise = sigmas[is_hit.long()] * torch.randn(bits.shape, generator=generator)
        received = 1 - 2 * bits + noise
        return log_density(received - 1) - log_density(received + 1)

    return transmit
