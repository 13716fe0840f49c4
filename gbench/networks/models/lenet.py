"""LeNet-5 (LeCun, Bottou, Bengio and Haffner), with ReLU and max-pooling."""

from typing import TYPE_CHECKING

from typing_extensions import override

from gbench.errors import require
from gbench.networks.datasets.dataset import Shape
from gbench.networks.models.spec import Depth
from gbench.networks.models.standard import Standard

if TYPE_CHECKING:
    from torch import nn


class LeNet(Standard):
    """`depth` stages of a 5×5 convolution and pooling, then two hidden layers.

    Every layer grows in proportion to `width`, which is the first stage's channels.

    >>> LeNet(depth=2, width=6).outline((1, 28, 28), 10).n_params
    61706
    """

    depth: Depth

    @override
    def build(self, shape: Shape, classes: int) -> "nn.Module":
        from torch import channels_last, nn

        self.require_images(shape)
        channels, height, width = shape
        layers: list[nn.Module] = []
        for stage in range(self.depth):
            require(
                min(height, width) > 1,
                f"cnn.depth={self.depth} leaves no pixels of a {shape[1]}×{shape[2]} image. The "
                f"most that fits is {stage}.",
            )
            padding = 0 if stage and min(height, width) >= 8 else 2
            outputs = round(self.width * (3 + 5 * stage) / 3)
            layers += [*self.convolution(channels, outputs, 5, padding), nn.MaxPool2d(2), nn.ReLU()]
            channels = outputs
            height, width = ((side + 2 * padding - 4) // 2 for side in (height, width))
        sizes = [channels * height * width, 20 * self.width, 14 * self.width]
        network = nn.Sequential(*layers, *self.dense_layers(sizes, classes))
        # In this layout a CPU pools and convolves up to twice as fast.
        network.to(memory_format=channels_last)  # type: ignore[call-overload]
        return network
