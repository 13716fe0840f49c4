"""Any front, with Gaussian noise on its trained weights where that changes the outputs least.

Along each Kronecker axis of a tensor the variance is 1/(1/σ² + βh), where h is the curvature of the
outputs, and the mean is shrunk towards the prior where h is small. β is chosen on a trial draw,
because curvature cannot see that one layer's noise is read by the next. Batch normalisation is
folded in, and frozen weights stay as they are and cost nothing.
"""

import copy
import itertools
import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from gbench.core import progress
from gbench.core.generators import seeded
from gbench.core.modules import as_input
from gbench.networks.certificates.laplace.fronts import Tensors, split
from gbench.networks.certificates.laplace.posterior import (
    Gaussian,
    along,
    principal_axes,
    standard_normal,
)
from gbench.networks.certificates.priors import SCALES, deviation

# How narrow the posterior is, for outputs whose mean square is 1.
_PRECISIONS = [4.0**power for power in range(2, 11)]
_BATCH, _MOST_BATCHES, _MOST_GRADIENT_VALUES = 32, 64, 2**27


class NoisyFronts:
    """The fronts of any network: Gaussian posteriors on all layers but its last linear one.

    Each tensor's prior lies about its initial weights or about 0. What is no trainable weight stays
    as it was before training. Batch normalisation is folded into the layer before it, so its
    statistics are among the weights. `probe` is a few inputs that the networks take.
    """

    def __init__(self, initial: nn.Module, trained: nn.Module, probe: Tensor, seed: int) -> None:
        self._initial, head = split(initial, probe)
        self._trained, self._probe, self._seed = trained, probe, seed
        self.has_bias = head.bias is not None
        self._starts = {
            name: _matrix(weight.detach().double())
            for name, weight in self._initial.named_parameters()
            if weight.requires_grad and weight.numel()
        }

    def options(self, inputs: Tensor) -> Iterator[Tensors]:
        """Yields a posterior's arrays for each of nine precisions, the widest first.

        `inputs` give the curvature. A front with no trainable weight yields one empty dictionary.
        """
        if not self._starts:
            yield {}
            return
        network = nn.Sequential(*split(self._trained, self._probe)).to(inputs.device)
        weights = [network[0].get_parameter(name).requires_grad_() for name in self._starts]
        gradients = _gradients(network, weights, inputs, self._seed)
        parts = [
            _Curvature(_matrix(weight.detach().cpu()), start.float(), own)
            for weight, start, own in zip(weights, self._starts.values(), gradients, strict=True)
        ]
        for precision in _PRECISIONS:
            yield {
                f"{name}/{key}": value
                for name, part in zip(self._starts, parts, strict=True)
                for key, value in part.posterior(precision).items()
            }

    @torch.no_grad()
    def drawn(self, option: Tensors, stream: str) -> tuple[nn.Sequential, float]:
        """Returns a front with tensors drawn from the posterior `option`, and its cost in nats.

        The seed and `stream` fix the noise. The cost is ln(dQ/dP) at the draw, plus ln 512 for the
        choice of each tensor's prior.
        """
        front, cost = copy.deepcopy(self._initial), 0.0
        for name, start in self._starts.items():
            prefix = f"{name}/"
            own = {k.removeprefix(prefix): x for k, x in option.items() if k.startswith(prefix)}
            noise = standard_normal(start.shape, self._seed, stream, name)
            change, price = Gaussian.read(own).draw(noise)
            weight = front.get_parameter(name)
            weight.copy_((start + change if own["about_start"] else change).view(weight.shape))
            cost += price + math.log(2 * len(SCALES))
        return front, cost


class _Curvature:
    """The outputs' curvature in one tensor, along the Kronecker axes of its gradients."""

    def __init__(self, trained: Tensor, start: Tensor, gradients: Tensor) -> None:
        is_matrix = min(trained.shape) > 1
        self.left = principal_axes(gradients.mT.flatten(0, 1)) if is_matrix else None
        self.right = principal_axes(gradients.flatten(0, 1)) if is_matrix else None
        self.curvature = along(gradients, self.left, self.right).square().mean(dim=0)
        self.distances = [along(x, self.left, self.right) for x in (trained, trained - start)]

    def posterior(self, precision: float) -> Tensors:
        """Returns the arrays of a `Gaussian` that is the narrower, the higher `precision` is.

        Its prior is that with the least sum of the outputs' change and the divergence. The array
        `about_start` is 1 if that lies about the initial weights, and 0 if about 0.
        """
        stiffness = precision * self.curvature

        def total(about_start: int, scale: int) -> float:
            narrowing = 1 + stiffness * deviation(scale) ** 2
            shrinking = stiffness * self.distances[about_start] ** 2 / narrowing
            return float((narrowing.log() + shrinking).sum())

        about_start, scale = min(itertools.product((0, 1), SCALES[::4]), key=lambda x: total(*x))
        variance = 1 / (1 + stiffness * deviation(scale) ** 2)
        mean = (1 - variance) * self.distances[about_start] / deviation(scale)
        progress.advance()
        gaussian = Gaussian(scale, self.left, self.right, mean, variance.sqrt().clamp(min=1e-12))
        return gaussian.arrays() | {"about_start": torch.tensor([about_start])}


@torch.enable_grad()
def _gradients(
    network: nn.Sequential, weights: list[Tensor], inputs: Tensor, seed: int
) -> list[Tensor]:
    """Returns each weight's gradients [batches, rows, columns] of the outputs under random signs.

    Each is of one random batch of `inputs`. Their mean square is the Gauss-Newton matrix, for
    outputs that are centred and scaled to a mean square of 1.
    """
    most = _MOST_GRADIENT_VALUES // sum(weight.numel() for weight in weights)
    found, size = [], 0.0
    with seeded(seed, "curvature"):
        for _ in range(min(max(most, 4), _MOST_BATCHES)):
            batch = inputs[torch.randint(len(inputs), (_BATCH,)).to(inputs.device)]
            outputs = network[1](network[0](as_input(network[0], batch)))
            outputs = outputs - outputs.mean(dim=1, keepdim=True)
            signs = torch.randn(outputs.shape).sign().to(outputs)
            own = torch.autograd.grad(outputs, weights, signs, materialize_grads=True)
            found.append([_matrix(gradient.cpu().float()).nan_to_num(0, 0, 0) for gradient in own])
            size += float(outputs.detach().square().sum())
            progress.advance()
    unit = math.sqrt(size / len(found)) or 1.0
    return [torch.stack(own) / unit for own in zip(*found, strict=True)]


def _matrix(weight: Tensor) -> Tensor:
    return weight.reshape(len(weight) if weight.ndim else 1, -1)
