"""The posterior of the last layer. It imitates the trained network, and sees no label.

It is chosen for the least sum of two things: the chance that a draw answers otherwise than the
trained network, and the divergence for each sample. Nothing here decides a certificate's validity.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from scipy import linalg
from torch import Tensor

from gbench.core import progress
from gbench.core.seeds import permutation
from gbench.networks.certificates.laplace.posterior import Gaussian, principal_axes
from gbench.networks.certificates.priors import SCALES, deviation
from gbench.training.eager import Adam

_STEPS, _BATCH, _RATE = 800, 2048, 0.04
_RIDGES = [4.0**-power for power in range(1, 12)]  # as shares of the largest curvature
_JUDGED_ON = 4096  # samples


@dataclass(frozen=True)
class _Imitation:
    """Features along their principal axes, and the answers that they should give."""

    along: Tensor  # [samples, axes]
    rest: Tensor  # [samples, 1]: the squared length that the axes leave
    answers: Tensor  # [samples, 1]
    contrasts: Tensor  # [classes, classes - 1]. What all outputs share changes no answer.
    m: int

    def take(self, rows: Tensor | slice) -> "_Imitation":
        return replace(
            self, along=self.along[rows], rest=self.rest[rows], answers=self.answers[rows]
        )

    @cached_property
    def _squares(self) -> Tensor:
        return self.along.square()

    def cost(self, mean: Tensor, log_spread: Tensor) -> Tensor:
        """Returns the chance that a draw misses `answers`, plus the divergence over m.

        `mean` and `log_spread` give the posterior, in units of the prior's deviation. The chance is
        taken as if each rival class won or lost independently.
        """
        own, variance = self.answers, (2 * log_spread).exp()
        outputs = self.along @ mean.T @ self.contrasts.T
        noise = (2 * (self._squares @ variance.T + self.rest) + 1e-30).sqrt()
        leads = (outputs.gather(1, own) - outputs) / noise
        differing = 1 - torch.special.ndtr(leads).scatter(1, own, 1.0).prod(dim=1).mean()
        divergence = (mean.square().sum() + len(mean) * (variance - 1 - 2 * log_spread).sum()) / 2
        cost: Tensor = differing + divergence / self.m
        return cost


class Head:
    """Fits a Gaussian posterior for a linear layer from `features` [n, size] to `outputs`.

    It is Laplace's approximation, and `outputs` [n, classes] are the trained network's. The n
    samples may be a part of the m that the certificate counts. `cost` is the chance that a draw
    answers otherwise than `outputs`, plus the divergence over m.
    """

    def __init__(self, features: Tensor, outputs: Tensor, m: int) -> None:
        features = features.float().nan_to_num(0, 0, 0)
        outputs = outputs.float().nan_to_num(0, 0, 0)
        unit = float(features.abs().max()) or 1.0
        features = features / unit
        self._axes = principal_axes(features)
        along = features @ self._axes
        rest = features.square().sum(1, keepdim=True) - along.square().sum(1, keepdim=True)
        contrasts = torch.tensor(linalg.helmert(outputs.shape[1]).T, dtype=torch.float32)
        self._task = _Imitation(along, rest.clamp(min=0), outputs.argmax(1, True), contrasts, m)

        curvature = along.square().sum(0, keepdim=True) + 1e-20
        pull = (outputs @ contrasts).T @ along
        judged, options = self._task.take(slice(None, None, -(-len(along) // _JUDGED_ON))), []
        for ridge in (share * curvature.max() for share in _RIDGES):
            weights, variance = pull / (curvature + ridge), ridge / (curvature + ridge)
            usual = (weights.square().mean(0).sum() / (1 - variance).sum()).sqrt()
            middle = round(8 * math.log2(max(float(usual), 1e-30) / unit))
            for near in range(middle - 18, middle + 19, 6):
                scale = min(max(near, SCALES[0]), SCALES[-1])
                mean, log_spread = weights / (unit * deviation(scale)), variance.log() / 2
                cost = float(judged.cost(mean, log_spread))
                options.append((cost, scale, mean, log_spread))
            progress.advance()
        self.cost, self._scale, self._mean, self._log_spread = min(options, key=lambda x: x[0])

    @torch.enable_grad()
    def refined(self, seed: int) -> Gaussian:
        """Returns the posterior after 800 steps of Adam on the cost, leaving this `Head` as it is.

        Unlike the first fit, they weigh close calls more. `seed` orders the batches.
        """
        mean, log_spread = (x.clone().requires_grad_() for x in (self._mean, self._log_spread))
        optimiser, count = Adam([mean, log_spread], fused=True), len(self._task.along)
        order = torch.from_numpy(permutation(count, seed, "laplace"))
        batches = [self._task.take(rows) for rows in order.tensor_split(max(1, count // _BATCH))]
        for step in range(_STEPS):
            optimiser.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
            optimiser.zero_grad()
            torch.autograd.backward(batches[step % len(batches)].cost(mean, log_spread))
            optimiser.step()
            progress.advance(step / _STEPS)
        mean, spread = mean.detach(), log_spread.detach().exp()
        return Gaussian(self._scale, self._task.contrasts, self._axes, mean, spread.expand_as(mean))
