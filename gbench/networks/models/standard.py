"""What the field's usual networks share: their settings, and a layer with its activation."""

import itertools
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from gbench.networks.models.spec import NetworkSpec, Size

if TYPE_CHECKING:
    from torch import nn


class Standard(NetworkSpec):
    """The settings that the MLP, LeNet and ResNet share, and the builders of their layers."""

    width: Size
    bias: bool = True
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    batch_norm: bool = False

    def convolution(
        self, inputs: int, outputs: int, kernel: int, padding: int, stride: int = 1
    ) -> "list[nn.Module]":
        """Returns a convolution between these numbers of channels, and any batch normalisation.

        The normalisation's shift stands in for the bias.
        """
        from torch import nn

        bias = self.bias and not self.batch_norm
        layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=bias)
        return [layer, nn.BatchNorm2d(outputs)] if self.batch_norm else [layer]

    def dense_layers(self, sizes: list[int], classes: int) -> "list[nn.Module]":
        """Returns a Flatten and linear layers from `sizes[0]` through `sizes[1:]` to the classes.

        Each hidden layer is followed by any batch normalisation, by ReLU and by any dropout.
        """
        from torch import nn

        layers: list[nn.Module] = [nn.Flatten()]
        for inputs, outputs in itertools.pairwise(sizes):
            layers.append(nn.Linear(inputs, outputs, self.bias and not self.batch_norm))
            layers += [nn.BatchNorm1d(outputs)] if self.batch_norm else []
            layers += [nn.ReLU(), nn.Dropout(self.dropout)] if self.dropout else [nn.ReLU()]
        return [*layers, nn.Linear(sizes[-1], classes, self.bias)]
