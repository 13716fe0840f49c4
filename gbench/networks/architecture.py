"""The shape of a stack of convolutions, known without building it."""

import math
from dataclasses import dataclass

from gbench.errors import require
from gbench.networks.datasets.dataset import Shape


@dataclass(frozen=True)
class Stage:
    """A convolution, then max-pooling if `pool` is above 1, then ReLU."""

    channels: int
    kernel: int
    stride: int = 1
    pool: int = 1


@dataclass(frozen=True)
class Architecture:
    """The sizes of a bias-free stack: average pooling of the input, the stages, a linear layer.

    `input_pool` is that pooling's window. Unless `shared`, each position has filters of its own.
    """

    input_shape: Shape
    classes: int
    stages: tuple[Stage, ...]
    shared: bool = True
    input_pool: int = 1

    def convolutions(self) -> list[tuple[Shape, Shape]]:
        """Returns the input and output shape [channels, height, width] of each convolution.

        An output's shape is that before its pooling. A depth that leaves no pixels is refused.
        """
        channels, *sides = self.input_shape
        height, width = (side // self.input_pool for side in sides)
        shapes: list[tuple[Shape, Shape]] = []
        for index, stage in enumerate(self.stages):
            before = (channels, height, width)
            height, width = ((side - stage.kernel) // stage.stride + 1 for side in before[1:])
            shapes.append((before, (stage.channels, height, width)))
            channels, height, width = stage.channels, height // stage.pool, width // stage.pool
            require(
                min(height, width) > 0,
                f"cnn.depth={len(self.stages)} leaves no pixels of a {sides[0]}×{sides[1]} image"
                f"{' with the pooling of cnn=tiny' * (stage.pool > 1)}. The most that fits is "
                f"{index}. Lower cnn.depth or cnn.kernel.",
            )
        return shapes

    def weight_shapes(self) -> list[tuple[int, ...]]:
        """Returns [out, in, k, k] for each stage, and then the linear layer's [classes, in].

        Unshared filters have one more axis in front, for their positions.
        """
        shapes: list[tuple[int, ...]] = []
        features = 0
        for stage, (before, after) in zip(self.stages, self.convolutions(), strict=True):
            out, height, width = after
            positions = () if self.shared else (height * width,)
            shapes.append((*positions, out, before[0], stage.kernel, stage.kernel))
            features = out * (height // stage.pool) * (width // stage.pool)
        return [*shapes, (self.classes, features)]

    @property
    def n_weights(self) -> int:
        return sum(map(math.prod, self.weight_shapes()))

    @property
    def activations(self) -> int:
        """The number of values that the convolutions output for one image.

        With unshared filters it is multiplied by 1 + kernel², to allow for the copied patches.
        """
        patches = 1 if self.shared else 1 + self.stages[0].kernel ** 2
        return patches * sum(math.prod(after) for _, after in self.convolutions())

    @property
    def flops(self) -> int:
        """The floating-point operations of one image's forward pass."""
        stages = zip(self.stages, self.convolutions(), strict=True)
        products = sum(s.kernel**2 * before[0] * math.prod(after) for s, (before, after) in stages)
        return 2 * (products + math.prod(self.weight_shapes()[-1]))
