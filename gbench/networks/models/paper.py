"""The CNN paper's networks: convolutions with ReLU, then one linear layer."""

import dataclasses
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import model_validator
from typing_extensions import override

from gbench.core.settings import Neutral
from gbench.errors import require
from gbench.networks.architecture import Architecture, Stage
from gbench.networks.datasets.dataset import Shape
from gbench.networks.models.spec import Depth, NetworkSize, NetworkSpec, Size
from gbench.networks.training.settings import Training

if TYPE_CHECKING:
    from torch import nn

    from gbench.networks.margins import Examples
    from gbench.networks.training.trainer import Trainer


class Stack(NetworkSpec):
    """The settings of a network of `depth` convolutions with ReLU, and then one linear layer.

    A subclass gives the layers' sizes as an `Architecture`.
    """

    depth: Depth
    width: Size
    kernel: Size

    @abstractmethod
    def architecture(self, shape: Shape, classes: int) -> Architecture:
        """Returns the layers' sizes, for images of `shape` [channels, height, width]."""

    @override
    def described_as(self, shape: Shape, classes: int) -> Architecture | None:
        is_built_so = type(self).build.__module__.startswith("gbench.")
        return self.architecture(shape, classes) if is_built_so else None

    @override
    def outline(self, shape: Shape, classes: int) -> NetworkSize:
        self.require_images(shape)
        if self.is_altered:
            return super().outline(shape, classes)
        layers = self.architecture(shape, classes)
        operations = 8 * self.depth + 2
        return NetworkSize(layers.n_weights, layers.flops, 2 * layers.activations, operations)


class Conv(Stack):
    """CONV-L-H: `depth` weight-normalised convolutions of `width` channels.

    >>> Conv(depth=3, width=200, kernel=2).outline((1, 28, 28), 10).n_params
    1570800
    """

    shared: ClassVar[bool] = True

    stride: Size = 1
    bias: Annotated[bool, Neutral(False)] = False

    @property
    def _has_kernel(self) -> bool:
        return self.shared and self.stride == 1 and not (self.bias or self.is_altered)

    @override
    def described_as(self, shape: Shape, classes: int) -> Architecture | None:
        return None if self.bias else super().described_as(shape, classes)

    @override
    def architecture(self, shape: Shape, classes: int) -> Architecture:
        stages = (Stage(self.width, self.kernel, self.stride),) * self.depth
        return Architecture(shape, classes, stages, self.shared)

    @override
    def build(self, shape: Shape, classes: int) -> "nn.Module":
        from gbench.networks.layers import new_network, with_biases

        network = new_network(self.architecture(shape, classes))
        return with_biases(network) if self.bias else network

    @override
    def outline(self, shape: Shape, classes: int) -> NetworkSize:
        outline = super().outline(shape, classes)
        if self.bias and not self.is_altered:
            biases = self.depth * self.width + classes
            return dataclasses.replace(outline, n_params=outline.n_params + biases)
        if not self._has_kernel:
            return outline
        padded = self.changed(width=-(-self.width // 16) * 16).architecture(shape, classes)
        return dataclasses.replace(outline, fused=padded.flops)

    @override
    def trainer(
        self, network: "nn.Module", data: "Examples", settings: Training, seed: int, backend: str
    ) -> "Trainer":
        fits = self._has_kernel and settings.suits_kernel
        if fits and backend != "torch" and data.labels.device.type == "cpu":
            from gbench.networks.training.fused import FusedTrainer

            return FusedTrainer(network, data, settings, seed)
        return super().trainer(network, data, settings, seed, backend)


class Local(Conv):
    """The network of `Conv`, with a separate filter at each position."""

    shared = False

    @model_validator(mode="after")
    def _check_bias(self) -> Self:
        require(not self.bias, "cnn.bias is for cnn=conv. Unshared filters have no biases.")
        return self
