"""Networks with independent Gaussian weights, and their divergence from a prior."""

import math
from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional
from typing_extensions import override

from gbench.networks.certificates.priors import SCALES
from gbench.networks.sequences import is_fixed


def _noise(like: Tensor) -> Tensor:
    """Returns standard normal noise like `like`, drawn on the CPU so that every device agrees."""
    return torch.randn(like.shape, dtype=like.dtype).to(like.device)


class RandomWeights(nn.Module):
    """A diagonal Gaussian posterior for one tensor, with a prior N(`initial`, σ² I).

    `shift` and `log_spread` give its mean and deviation in units of σ, and it starts equal to the
    prior. σ is trained too, and rounded to 2^(j/8) for a j in `SCALES`.
    """

    initial: Tensor

    def __init__(self, initial: Tensor) -> None:
        super().__init__()
        self.register_buffer("initial", initial.detach().clone(), persistent=False)
        size = float(self.initial.square().mean().sqrt()) or 0.1
        self.log2_scale = nn.Parameter(initial.new_tensor(math.log2(size / 2)))
        self.shift = nn.Parameter(torch.zeros_like(initial))
        self.log_spread = nn.Parameter(torch.zeros_like(initial))

    def moments(self) -> tuple[Tensor, Tensor]:
        """Returns each weight's mean and standard deviation."""
        on_grid = (8 * self.log2_scale.detach()).round().clamp(SCALES[0], SCALES[-1]) / 8
        scale = (on_grid + (self.log2_scale - self.log2_scale.detach())).exp2()
        return self.initial + scale * self.shift, scale * self.log_spread.exp()

    def divergence(self, dtype: torch.dtype) -> Tensor:
        """Returns KL(posterior ‖ prior) plus the price of choosing the prior, in nats."""
        shift, log_variance = self.shift.to(dtype), 2 * self.log_spread.to(dtype)
        return (shift**2 + log_variance.expm1() - log_variance).sum() / 2 + math.log(len(SCALES))


class RandomLayer(nn.Module):
    """Wraps any module, and draws its trainable weights afresh for each input from Gaussians.

    In training mode a batch shares one draw. The wrapped module is frozen, and stays in eval mode.
    """

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        weights = {name: w for name, w in layer.named_parameters() if w.requires_grad}
        self.names = list(weights)
        self.posteriors = nn.ModuleList(map(RandomWeights, weights.values()))
        self.layer = layer.requires_grad_(False)

    @override
    def train(self, mode: bool = True) -> "RandomLayer":
        super().train(mode)
        self.layer.eval()
        return self

    def moments(self) -> dict[str, tuple[Tensor, Tensor]]:
        """Returns the mean and the standard deviation of each trainable tensor, by its name."""
        posteriors = cast(Iterable[RandomWeights], self.posteriors)
        return {name: each.moments() for name, each in zip(self.names, posteriors, strict=True)}

    @override
    def forward(self, inputs: Tensor) -> Tensor:
        moments = self.moments()
        outputs = []
        for part in [inputs] if self.training else inputs.split(1):
            drawn = {name: mean + spread * _noise(mean) for name, (mean, spread) in moments.items()}
            outputs.append(functional_call(self.layer, drawn, (part,)))
        return torch.cat(outputs)


class RandomLinear(RandomLayer):
    """A random linear layer, which draws its Gaussian outputs, since that is quicker."""

    def output_moments(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the mean and the variance of each output, for `inputs` [batch, features]."""
        moments = self.moments()
        means = dict(self.layer.named_parameters()) | {n: mean for n, (mean, _) in moments.items()}
        variances = {name: spread**2 for name, (_, spread) in moments.items()}
        weight = variances.get("weight", torch.zeros_like(means["weight"]))
        return (
            functional.linear(inputs, means["weight"], means.get("bias")),
            functional.linear(inputs**2, weight, variances.get("bias")),
        )

    @override
    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.ndim != 2:  # several vectors of one input share their weights
            return super().forward(inputs)
        mean, variance = self.output_moments(inputs)
        return mean + variance.clamp(min=1e-30).sqrt() * _noise(mean)


class Rotation(nn.Module):
    """Expresses vectors in the orthonormal columns of `basis`, which is in float64.

    An isotropic prior is the same in every such basis.
    """

    basis: Tensor

    def __init__(self, basis: Tensor) -> None:
        super().__init__()
        self.register_buffer("basis", basis, persistent=False)

    @override
    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs.double() @ self.basis).to(inputs.dtype)


def randomised(layers: list[nn.Module]) -> nn.Sequential:
    """Returns the layers in sequence, with a `RandomLayer` around each that has weights to train.

    Its distribution starts as the prior about those weights, and can be trained into a posterior.
    The given layers are not copied, and their own weights are frozen.
    """
    return nn.Sequential(*map(_random, layers))


def _random(layer: nn.Module) -> nn.Module:
    if is_fixed(layer):
        return layer
    return RandomLinear(layer) if type(layer) is nn.Linear else RandomLayer(layer)


def is_one_linear(network: nn.Sequential) -> bool:
    """Whether the network is a single random linear layer."""
    return len(network) == 1 and isinstance(network[0], RandomLinear)


def posteriors_of(network: nn.Module) -> dict[str, RandomWeights]:
    """Returns the network's `RandomWeights`, by their names in it."""
    return {name: part for name, part in network.named_modules() if isinstance(part, RandomWeights)}


def divergence(network: nn.Module, dtype: torch.dtype = torch.float32) -> Tensor:
    """Returns the network's KL(posterior ‖ prior) in nats, plus ln 256 for each tensor's prior."""
    return torch.stack([part.divergence(dtype) for part in posteriors_of(network).values()]).sum()
