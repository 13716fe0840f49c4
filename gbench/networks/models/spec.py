"""What every network component is, and how a user's module becomes one."""

import contextlib
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import Field
from typing_extensions import override

from gbench.core.limits import MAX_LAYERS
from gbench.errors import require
from gbench.networks.architecture import Architecture
from gbench.networks.datasets.dataset import Shape
from gbench.networks.training.settings import Training
from gbench.plugins.components import Adapter, input_cache
from gbench.plugins.models import ModelSpec, builder_of
from gbench.plugins.sources import blamed

if TYPE_CHECKING:
    from torch import Tensor, nn

    from gbench.networks.margins import Examples
    from gbench.networks.training.trainer import Trainer

Depth = Annotated[int, Field(ge=1, le=MAX_LAYERS)]
Size = Annotated[int, Field(ge=1, le=2**20)]


@dataclass(frozen=True)
class NetworkSize:
    """What planning needs to know about a network for one data set."""

    n_params: int
    flops: float  # of one input's forward pass
    values: float  # that one input leaves behind for the backward pass
    operations: int  # of a forward pass, whatever the batch
    fused: float = 0.0  # the same flops in our CPU kernel, if that can take its training steps
    after_front: float | None = None  # the flops that follow a frozen front, which runs only once


class NetworkSpec(ModelSpec):
    """A network's settings. `build` is all that a subclass must define."""

    config_group = "cnn"

    @abstractmethod
    @override
    def build(self, shape: Shape, classes: int) -> "nn.Module":
        """Returns a new module that maps inputs [batch, *shape] to outputs [batch, classes].

        It draws its initial weights from torch's global generator, which the job has seeded.
        """

    @override
    def made_up(self, shape: Shape, classes: int) -> tuple["Tensor", tuple[int, ...], str]:
        import torch

        inputs = torch.rand(8, *shape, generator=torch.Generator().manual_seed(0))
        if self.takes_tokens(shape, classes):
            inputs = inputs.round().long()
        return inputs, (classes,), "outputs"

    def takes_tokens(self, shape: Shape, classes: int) -> bool:
        """Whether it is a user's module that runs on int64 but not on floats, like an embedding."""
        return self.origin.source is not None and _takes_tokens(self.untried(), shape, classes)

    def described_as(self, shape: Shape, classes: int) -> Architecture | None:
        """Returns the `Architecture` that describes the network in full, or None if none does."""
        return None

    def skeleton(self, shape: Shape, classes: int) -> "nn.Module":
        """Returns a new module whose layers planning can inspect.

        A built-in one is on the meta device, and so has no values. A user's is built in full.
        """
        import torch

        if self.origin.source:  # it may load weights, which the meta device cannot
            return self.new(shape, classes)
        with torch.device("meta"):
            return self.build(shape, classes)

    def outline(self, shape: Shape, classes: int) -> NetworkSize:
        """Returns the network's size for inputs of `shape`, and refuses those it cannot take."""
        if self.origin.source is None:
            return _counted(self, shape, classes)
        size = self.examination(shape, classes).size
        with blamed(self.function):
            require(size.n_params, "the module has no parameters to train.")
        is_partly_frozen = size.state_bits > 64 * size.n_params
        rest = _flops_after_front(self.untried(), shape, classes) if is_partly_frozen else None
        return NetworkSize(
            size.n_params, size.flops, size.values, size.operations, after_front=rest
        )

    def trainer(
        self, network: "nn.Module", data: "Examples", settings: Training, seed: int, backend: str
    ) -> "Trainer":
        """Returns the trainer for a `network` of this kind, on the standardised `data`.

        `backend` is the job's setting, which matters only to a network that has a CPU kernel.
        """
        from gbench.networks.training.trainer import Trainer

        # A user's module may branch on its data, which a CUDA graph would freeze.
        return Trainer(network, data, settings, seed, capture=self.origin.source is None)

    def check_training(self, settings: Training) -> None:
        """Refuses training settings that this network's trainer would ignore. By default, none."""

    def require_images(self, shape: Shape) -> None:
        """Refuses inputs whose `shape` is not [channels, height, width], such as a table's."""
        require(
            len(shape) == 3,
            f"cnn={self.name} needs images, and these inputs have the shape {list(shape)}. "
            "Use cnn=mlp for a table of features. If each row is an image, give its size, as in "
            "'dataset.shape=[28,28]'.",
        )

    @classmethod
    @override
    def adapter(cls) -> type[Adapter]:
        return UsersNetwork


class UsersNetwork(Adapter, NetworkSpec):
    """A function or class that takes `shape` and `classes` and returns a torch module."""

    given = ("shape", "classes")

    @override
    def build(self, shape: Shape, classes: int) -> "nn.Module":
        module: nn.Module = self.call(shape=shape, classes=classes)
        return module


@input_cache
def _counted(spec: NetworkSpec, shape: Shape, classes: int) -> NetworkSize:
    import torch

    from gbench.plugins.contracts import size_of

    with torch.device("meta"):
        size = size_of(spec.build(shape, classes), torch.empty(2, *shape))
    return NetworkSize(size.n_params, size.flops, size.values, size.operations)


@input_cache
def _flops_after_front(spec: NetworkSpec, shape: Shape, classes: int) -> float | None:
    from torch.utils.flop_counter import FlopCounterMode

    from gbench.core.generators import seeded
    from gbench.networks.training.frozen import find_front, start_training

    with seeded(0, "front"):
        network, inputs = spec.new(shape, classes), spec.made_up(shape, classes)[0]
        start_training(network)
        if (front := find_front(network, inputs)) is None:
            return None
        front.outputs(inputs, slice(None))  # which stores the front's
        with FlopCounterMode(display=False) as counter:
            front.outputs(inputs, slice(None))
    return float(counter.get_total_flops() / len(inputs))


@input_cache
def _takes_tokens(spec: NetworkSpec, shape: Shape, classes: int) -> bool:
    import torch

    from gbench.core.generators import seeded
    from gbench.plugins.builds import outputs_in_eval

    build, intake = builder_of(spec, shape, classes)
    with seeded(0, "tokens"), intake.recording():
        module = build()
        for dtype in (torch.float32, torch.int64):
            with contextlib.suppress(Exception):  # the contract's trial reports a real fault
                outputs_in_eval(module, torch.ones(2, *shape, dtype=dtype))
                return dtype is torch.int64
    return False
