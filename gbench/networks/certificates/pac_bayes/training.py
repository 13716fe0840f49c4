"""Trains a posterior to make its own certificate small. Nothing here decides its validity."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from gbench.bounds.occam import kl_inverse
from gbench.core.generators import seeded
from gbench.networks.certificates.pac_bayes.gibbs import (
    RandomLayer,
    RandomLinear,
    divergence,
    is_one_linear,
    posteriors_of,
)
from gbench.networks.margins import Examples, margins_of
from gbench.training.checkpoint import Checkpointer
from gbench.training.eager import Adam

STEPS, BATCH, RATE = 3000, 256, 0.03
_LINEAR_BATCH = 2048
# Steps on the cross-entropy. The probit loss has no gradient for a class that is always lost.
_WARM_UP = 80


class _Objective(nn.Module):
    """The loss that trains a posterior: a batch's loss plus the weighted divergence over m.

    The weights make it follow the certificate, to first order about the present error and
    divergence.
    """

    error: Tensor  # running means, which checkpoints keep
    loss: Tensor

    def __init__(self, posterior: nn.Sequential, m: int) -> None:
        super().__init__()
        self.posterior, self.m = posterior, m
        self.is_linear = is_one_linear(posterior)
        # Decisions do not depend on the outputs' scale, so the loss must not charge for it.
        self.log_gain = nn.Parameter(torch.zeros(()))
        self.register_buffer("error", torch.tensor(0.5))
        self.register_buffer("loss", torch.tensor(1.0))

    def value(self, batch: Examples, step: int) -> Tensor:
        is_probit = self.is_linear and step >= _WARM_UP
        loss, error = self._probit(batch) if is_probit else self._cross_entropy(batch)
        self.error.lerp_(error.detach(), 0.05)
        self.loss.lerp_(loss.detach(), 0.05)
        cost = divergence(self.posterior) / self.m
        p = min(max(float(self.error), 1e-4), 0.5)
        q = min(kl_inverse(p, float(cost.detach()) + math.log(40 * self.m**0.5) / self.m), 0.99)
        # Along kl(p ‖ q) = cost, one more unit of p is worth this many of the cost.
        exchange = math.log(q * (1 - p) / (p * (1 - q)))
        return loss * (self.error / self.loss.clamp(min=1e-6)) + cost / exchange

    def _cross_entropy(self, batch: Examples) -> tuple[Tensor, Tensor]:
        outputs = self.posterior(batch.images)
        loss = functional.cross_entropy(outputs * self.log_gain.exp(), batch.labels)
        return loss, (margins_of(outputs, batch.labels) <= 0).float().mean()

    def _probit(self, batch: Examples) -> tuple[Tensor, Tensor]:
        """Returns the chance of an error as both loss and error, as if rivals were independent."""
        layer, own = self.posterior[0], batch.labels[:, None]
        assert isinstance(layer, RandomLinear)
        mean, variance = layer.output_moments(batch.images)
        leads = (mean.gather(1, own) - mean) / (variance.gather(1, own) + variance + 1e-30).sqrt()
        error = 1 - torch.special.ndtr(leads).scatter(1, own, 1.0).prod(dim=1).mean()
        return error, error


def train(posterior: nn.Sequential, data: Examples, seed: int, checkpoints: Checkpointer) -> None:
    """Trains the posterior in place to make its certificate on `data` small.

    It takes up to 3,000 steps of Adam, at a rate that falls to zero along a cosine, resumes from
    any checkpoint, and leaves the posterior in eval mode.
    """
    objective = _Objective(posterior, len(data)).to(data.images.device)
    for layer in posterior:
        layer.train(isinstance(layer, RandomLayer))
    weights = [w for part in posteriors_of(posterior).values() for w in part.parameters()]
    optimiser = Adam([*weights, objective.log_gain], fused=True)
    size = min(len(data), _LINEAR_BATCH if objective.is_linear else BATCH)
    steps = min(STEPS, max(3 * _WARM_UP, 100 * len(data) // size))

    def take_step(step: int) -> None:
        optimiser.param_groups[0]["lr"] = RATE * (1 + math.cos(math.pi * step / steps)) / 2
        with seeded(seed, "posterior", step):
            rows = torch.randint(len(data), (size,)).to(data.labels.device)
            value = objective.value(data.take(rows), step)
        optimiser.zero_grad()
        value.backward()
        optimiser.step()

    checkpoints.run(objective, optimiser, steps, take_step)
    posterior.eval()
