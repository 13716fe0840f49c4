"""A small network with whole-number weights, which a short description can hold.

Its weights run from −7 to 7. Adam minimises the cross-entropy plus `bit_cost` · Σ|weight| / m, and
the weights are rounded one by one over the last 40% of the run.
"""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field
from typing_extensions import override

from gbench.errors import require
from gbench.networks.architecture import Architecture, Stage
from gbench.networks.datasets.dataset import Shape
from gbench.networks.models.paper import Stack
from gbench.networks.training.settings import Training

if TYPE_CHECKING:
    from torch import nn

    from gbench.networks.margins import Examples
    from gbench.networks.training.trainer import Trainer


class Tiny(Stack):
    """A small bias-free network whose weights are whole numbers from −7 to 7.

    It averages the image down to about 14×14, convolves and max-pools `depth` times, and ends in a
    linear layer. Stage i, from 1, has i × `width` channels.
    """

    # The weight of the description's length in the loss.
    bit_cost: Annotated[float, Field(ge=0)] = 0.0

    @override
    def architecture(self, shape: Shape, classes: int) -> Architecture:
        stages = [Stage(self.width * (1 + i), self.kernel, pool=2) for i in range(self.depth)]
        return Architecture(shape, classes, tuple(stages), input_pool=max(1, min(shape[1:]) // 14))

    @override
    def build(self, shape: Shape, classes: int) -> "nn.Module":
        from gbench.networks.layers import new_network

        return new_network(self.architecture(shape, classes), rounded=True)

    @override
    def check_training(self, settings: Training) -> None:
        require(
            not settings.own and settings.optimizer != "adamw",
            f"cnn={self.name} always trains by Adam on the cross-entropy and the weights' cost.",
        )

    @override
    def trainer(
        self, network: "nn.Module", data: "Examples", settings: Training, seed: int, backend: str
    ) -> "Trainer":
        from gbench.networks.training.rounded import RoundedTrainer

        return RoundedTrainer(network, data, settings, seed, self.bit_cost)
