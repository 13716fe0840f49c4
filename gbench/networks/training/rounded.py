"""Trains whole-number weights to be both accurate and short to describe."""

import math
from functools import partial

import torch
from torch import Tensor, nn
from typing_extensions import override

from gbench.core.seeds import derive_seed
from gbench.networks.layers import MAX_LEVEL, Rounded
from gbench.networks.margins import Examples
from gbench.networks.training.settings import Training
from gbench.networks.training.trainer import Trainer
from gbench.training.cross_check import NewOptimiser
from gbench.training.eager import Adam

# Shares of the run between which weights are rounded and fixed, a few at each step.
_FIXING = (0.6, 0.98)
_FINAL_RATE = 0.3
_NOISE = 0.3


class RoundedTrainer(Trainer):
    """Trains `Rounded` weights by Adam on the cross-entropy + bit_cost · Σ|weight| / m.

    That sum grows with the code length. Noise about as large as a rounding error makes the network
    tolerate rounding. Late on, the weights are rounded for good in a random order, and those still
    free make up for it.
    """

    def __init__(
        self, network: nn.Module, data: Examples, settings: Training, seed: int, bit_cost: float
    ) -> None:
        self.bit_cost = bit_cost
        self.sources = [module for module in network.modules() if isinstance(module, Rounded)]
        super().__init__(network, data, settings.changed(loss="cross_entropy"), seed)
        self.generator = torch.Generator(data.labels.device)
        self.generator.manual_seed(derive_seed(seed, "fixing order"))
        self.fixed_from = [
            torch.empty_like(source.value).uniform_(*_FIXING, generator=self.generator)
            for source in self.sources
        ]

    @override
    def new_optimiser(self) -> torch.optim.Optimizer:
        # Only the last layer's gain matters: it is the softmax's temperature.
        gain = {"params": [self.sources[-1].log_gain], "lr": 0.01}
        levels = [source.value for source in self.sources]
        weights = {"params": levels, "weight_decay": self.settings.weight_decay}
        betas = (self.settings.momentum, 0.999)
        return Adam([weights, gain], self.settings.lr, betas, fused=True)

    @override
    def checked_loss(self, network: nn.Module, inputs: Tensor, labels: Tensor) -> Tensor:
        for module in network.modules():
            if isinstance(module, Rounded):  # with no noise it would round, and have no gradient
                module.noise = torch.zeros_like(module.value)
        return super().checked_loss(network, inputs, labels)

    @override
    def checked_optimiser(self) -> NewOptimiser:
        return partial(Adam, lr=self.settings.lr, fused=True)

    @override
    def rate(self, step: int) -> float:
        cosine = (1 + math.cos(math.pi * (step / max(1, self.schedule.steps)))) / 2
        return super().rate(step) * (_FINAL_RATE + (1 - _FINAL_RATE) * cosine)

    @override
    @torch.no_grad()
    def step(self, step: int, images: Tensor, labels: Tensor) -> None:
        self.check_once(images, labels)
        progress = step / self.schedule.steps
        self.optimiser.param_groups[0]["lr"] = self.rate(step)
        self.generator.manual_seed(derive_seed(self.seed, "rounding noise", step))
        fixed, rounded = [start < progress for start in self.fixed_from], []
        for source, is_fixed in zip(self.sources, fixed, strict=True):
            levels = source.value
            rounded.append(levels.round())
            noise = torch.empty_like(levels).uniform_(-_NOISE, _NOISE, generator=self.generator)
            # A weight near 0 will round to it with little error, which rewards sparsity.
            noise *= (2 * levels.abs()).clamp_(max=1)
            source.noise = torch.where(is_fixed, rounded[-1] - levels, noise)
        with torch.enable_grad():
            self.backward(images, labels)

        # Bits are charged gradually, so that features form before weights are pruned.
        price = self.bit_cost * min(1.0, 3 * progress) / len(self.data)
        for source in self.sources:
            assert source.value.grad is not None
            source.value.grad.add_(source.value.sign(), alpha=price)
            source.noise = None
        self.update()
        for source, is_fixed, kept in zip(self.sources, fixed, rounded, strict=True):
            updated = torch.where(is_fixed, kept, source.value)
            source.value.copy_(updated.clamp_(-MAX_LEVEL, MAX_LEVEL))
