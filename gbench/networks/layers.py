"""The layers of the CNN paper's networks and of `cnn=tiny`, in a plain `torch.nn.Sequential`."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from typing_extensions import override

from gbench.networks.architecture import Architecture

# Rounded weights stay within ±7.
MAX_LEVEL = 7


class Plain(nn.Module):
    """A weight that is used as it is stored. Subclasses compute theirs from the stored value."""

    def __init__(self, initial: Tensor) -> None:
        super().__init__()
        self.value = nn.Parameter(initial)

    @override
    def forward(self) -> Tensor:
        return self.value


class Normalised(Plain):
    """A weight-normalised convolution's weight: gain · value / |value|, with one gain a layer.

    |value| is the Frobenius norm, or for unshared filters its root mean square over positions. The
    gain starts equal to it.
    """

    def __init__(self, initial: Tensor) -> None:
        super().__init__(initial)
        self.gain = nn.Parameter(self._norm().detach())

    def _norm(self) -> Tensor:
        positions = len(self.value) if self.value.ndim == 5 else 1
        # One sum in float32 over a hundred million weights would come out 1% too small.
        of_filters = torch.linalg.vector_norm(self.value.flatten(-3), dim=-1)
        norm: Tensor = torch.linalg.vector_norm(of_filters, dtype=torch.float64)
        return norm.to(self.value.dtype) / math.sqrt(positions)

    @override
    def forward(self) -> Tensor:
        return self.value * (self.gain / self._norm())


class Rounded(Plain):
    """A weight that is its stored value rounded to whole numbers, times one factor a layer.

    The factor makes a filter's root-mean-square norm exp(`log_gain`). Without biases a layer's
    scale changes no decision, so the whole numbers alone describe the classifier. While `noise` is
    set, as in a training step, it is added in place of the rounding.
    """

    def __init__(self, initial: Tensor) -> None:
        super().__init__(initial)
        self.log_gain = nn.Parameter(torch.zeros(()))
        self.noise: Tensor | None = None

    @override
    def forward(self) -> Tensor:
        levels = self.value.round() if self.noise is None else self.value + self.noise
        filters = math.prod(levels.shape[: max(1, levels.ndim - 3)])
        return levels * (self.log_gain.exp() * (levels.square().sum() / filters + 1e-6).rsqrt())


class Layer(nn.Module):
    """A linear, convolutional or locally connected layer, as its weight has 2, 4 or 5 axes.

    `source` computes the weight. Each kind takes [batch, channels, height, width] and pads nothing.
    The linear one flattens that with the channels last.
    """

    def __init__(self, source: Plain, stride: int = 1, bias: Tensor | None = None) -> None:
        super().__init__()
        self.source, self.stride = source, stride
        self.bias = None if bias is None else nn.Parameter(bias)

    @property
    def weight(self) -> Tensor:
        """The effective weight, in the shape that `Architecture.weight_shapes` gives."""
        weight: Tensor = self.source()
        return weight

    @override
    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight
        if weight.ndim == 2:
            # Channels last, as the convolutions leave them, so that flattening copies nothing.
            return functional.linear(x.permute(0, 2, 3, 1).flatten(1), weight, self.bias)
        if weight.ndim == 4:
            weight = torch.empty_like(weight, memory_format=torch.channels_last).copy_(weight)
            return functional.conv2d(x, weight, self.bias, stride=self.stride)
        kernel, stride = weight.shape[-1], self.stride
        pixels = x.permute(2, 3, 0, 1)
        rows, columns = (side - kernel + 1 for side in pixels.shape[:2])
        taps = itertools.product(range(kernel), repeat=2)
        shifted = [pixels[u : u + rows : stride, v : v + columns : stride] for u, v in taps]
        patches = torch.cat(shifted, dim=3)
        outputs = torch.bmm(patches.flatten(0, 1), weight.permute(0, 1, 3, 4, 2).flatten(2).mT)
        return outputs.view(*patches.shape[:3], -1).permute(2, 3, 0, 1)


def assemble(architecture: Architecture, sources: list[Plain]) -> nn.Sequential:
    """Builds the network from its weights, one for each of `Architecture.weight_shapes`."""
    modules: list[nn.Module] = []
    if architecture.input_pool > 1:
        modules.append(nn.AvgPool2d(architecture.input_pool))
    for stage, source in zip(architecture.stages, sources, strict=False):
        modules.append(Layer(source, stage.stride))
        if stage.pool > 1:
            modules.append(nn.MaxPool2d(stage.pool))
        modules.append(nn.ReLU(inplace=architecture.shared))
    return nn.Sequential(*modules, Layer(sources[-1]))


def new_network(architecture: Architecture, *, rounded: bool = False) -> nn.Sequential:
    """Builds a bias-free network whose weights are drawn uniformly from ±1/√fan-in.

    Its convolutions are `Normalised`. With `rounded`, all layers are `Rounded` and drawn from ±2.
    """
    sources: list[Plain] = []
    for shape in architecture.weight_shapes():
        fan_in = math.prod(shape[-3:]) if len(shape) > 2 else shape[1]
        limit = 2.0 if rounded else fan_in**-0.5
        kind = Rounded if rounded else Normalised if len(shape) > 2 else Plain
        sources.append(kind(torch.empty(shape).uniform_(-limit, limit)))
    return assemble(architecture, sources)


def with_biases(network: nn.Sequential) -> nn.Sequential:
    """Gives each `Layer` a bias in place, uniform in ±1/√fan-in, and returns the same network.

    The filters must be shared.
    """
    for layer in layers_of(network):
        filters = layer.source.value
        limit = filters[0].numel() ** -0.5
        layer.bias = nn.Parameter(torch.empty(len(filters)).uniform_(-limit, limit))
    return network


def layers_of(network: nn.Module) -> list[Layer]:
    """Returns the network's direct children that are `Layer`s. Most other networks have none."""
    return [module for module in network.children() if isinstance(module, Layer)]
