"""What several measures share: the folded network, its layers' norms, and its margin."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gbench.bounds import NotApplicable
from gbench.measures.subject import Subject
from gbench.networks.folding import LINEAR_LAYERS, acts_as, folded, traced
from gbench.networks.margins import margins_of
from gbench.networks.measures.eigenvalues import top_eigenvalue
from gbench.networks.spectral import matrix_norm

_LEAST_SAMPLES = 1000


@dataclass(frozen=True)
class LinearMap:
    """A linear layer or a convolution, with the shape of its input."""

    layer: Any
    input_shape: tuple[int, ...]

    @property
    def weight(self) -> Tensor:
        weight: Tensor = self.layer.weight.detach()
        return weight

    def operator_norm(self, weight: Tensor) -> float:
        """Returns the largest singular value that the layer would have with `weight` and no bias.

        A convolution's is found by iteration, at its own input shape, stride and padding.
        """
        if weight.ndim == 2:
            return matrix_norm(weight.double())
        if not (size := float(weight.norm())):
            return 0.0
        layer = copy.deepcopy(self.layer).requires_grad_(False)
        layer.weight.copy_(weight / size)
        layer.bias = None

        @torch.enable_grad()
        def gram(x: Tensor) -> Tensor:
            x = x.detach().requires_grad_()
            return torch.autograd.grad(layer(x).square().sum() / 2, x)[0]

        start = torch.randn(1, *self.input_shape, generator=torch.Generator().manual_seed(0))
        return size * float(np.sqrt(top_eigenvalue(gram, start.to(weight), 1e-4)))


def folded_model(subject: Subject) -> nn.Module:
    """Returns a copy of the trained network in eval mode, with batch normalisation folded in.

    Ask for it through `subject.shared`, which makes it only once.
    """
    return folded(subject.model, subject.inputs[:4])


def folded_initial(subject: Subject) -> nn.Module:
    """Returns a copy of the untrained network in eval mode, with batch normalisation folded in.

    Ask for it through `subject.shared`, which makes it only once.
    """
    return folded(subject.initial, subject.inputs[:4])


def linear_maps(subject: Subject) -> list[LinearMap]:
    """Returns the trained network's linear layers and convolutions, after `folded_model`.

    It raises NotApplicable if there are none, if one does not run exactly once, if batch
    normalisation is left, or if any other part has weights.
    """
    return _maps_of(subject.shared(folded_model), subject.inputs[:2])


def changes(subject: Subject) -> list[Tensor]:
    """Returns the weight of each of the `linear_maps` less its initial value."""
    starts = _maps_of(subject.shared(folded_initial), subject.inputs[:2])
    pairs = zip(subject.shared(linear_maps), starts, strict=True)
    return [layer.weight - start.weight.to(layer.weight) for layer, start in pairs]


def _maps_of(network: nn.Module, inputs: Tensor) -> list[LinearMap]:
    calls = traced(network, inputs)
    layers = [part for part in network.modules() if acts_as(part, *LINEAR_LAYERS)]
    within = {inner for layer in layers for inner in layer.modules()}
    for name, part in network.named_modules():
        what = f"{type(part).__name__}{f' ({name})' if name else ''}"
        if "BatchNorm" in what:
            raise NotApplicable(f"{what} follows no layer that it can be folded into")
        if part not in within and list(part.parameters(recurse=False)):
            raise NotApplicable(f"{what} has weights, but is no linear layer or convolution")
        if part in layers and len(calls[part]) != 1:
            raise NotApplicable(f"{what} is called {len(calls[part])} times for an input")
    if not layers:
        raise NotApplicable("the network has no linear layer or convolution")
    return [LinearMap(layer, tuple(calls[layer][0][0].shape[1:])) for layer in layers]


def margin(subject: Subject) -> float:
    """Returns γ, the 10th percentile of the training margins, or raises NotApplicable if γ ≤ 0."""
    margins = margins_of(subject.outputs, subject.labels).double().cpu().numpy()
    if not (gamma := float(np.percentile(margins, 10))) > 0:
        raise NotApplicable(f"the 10th percentile of the margins is {gamma:.3g}, and not positive")
    return gamma


def some_samples(subject: Subject) -> tuple[Tensor, Tensor]:
    """Returns the inputs and labels of a random tenth of the training set, fixed by the seed.

    It takes at least 1,000 samples, or all if there are fewer.
    """
    m = len(subject.labels)
    rows = torch.randperm(m, generator=subject.new_generator("samples"))
    rows = rows[: max(_LEAST_SAMPLES, m // 10)].to(subject.labels.device)
    return subject.inputs[rows], subject.labels[rows]
