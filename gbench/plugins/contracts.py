"""Checks that a user's module keeps its contract, and measures what planning needs of it."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from gbench.core.generators import seeded
from gbench.errors import require
from gbench.plugins.builds import Build, agree, check_storable, outputs_in_eval


@dataclass(frozen=True)
class ModuleSize:
    """A module's size, and what one input costs it."""

    n_params: int  # that training changes
    state_bits: int  # of all its parameters and buffers
    flops: float  # of a forward pass, in products and convolutions
    values: float  # that the forward pass keeps for the backward pass
    saved_bytes: float  # for the backward pass
    operations: int  # that keep something for the backward pass, whatever the batch


def examine(
    build: Build, inputs: Tensor, output_shape: tuple[int, ...], outputs: str
) -> ModuleSize:
    """Builds a module, runs it forward and backward, and returns its size.

    It refuses a module that changes its input, gives NaN or the wrong shape, lets the batch affect
    an output in eval mode, or would not be restored by its stored weights.

    Args:
        build: Builds the module from the global generators.
        inputs: A batch [batch, ...].
        output_shape: The shape that the output for one input must have.
        outputs: What messages call the outputs.
    """
    build_alike = seeded(0, "contract")(build)
    with seeded(0, "trial"):
        module = build_alike()
        _check_outputs(module.eval(), inputs, (len(inputs), *output_shape), outputs)
        copy.deepcopy(module)  # jobs do
        untrained, size = outputs_in_eval(module, inputs), size_of(module, inputs)
        check_storable(module, build_alike, inputs, untrained)
    return size


@torch.no_grad()
def _check_outputs(module: nn.Module, inputs: Tensor, shape: tuple[int, ...], noun: str) -> None:
    given = inputs.clone()
    found = module(given)
    require(torch.equal(given, inputs), "the module changes its input in place. Clone it first.")
    require(
        isinstance(found, Tensor) and found.is_floating_point(),
        f"the module must give a tensor of real {noun}, not "
        f"{getattr(found, 'dtype', type(found).__name__)}.",
    )
    require(
        found.shape == shape,
        f"the module gave {noun} of shape {list(found.shape)} for inputs of shape "
        f"{list(inputs.shape)}. They must have the shape {list(shape)}.",
    )
    require(not found.isnan().any(), f"the module gave {noun} that are NaN.")
    check_each_alone(module, inputs)


def check_each_alone(module: nn.Module, inputs: Tensor) -> None:
    """Refuses a module whose output for one of the inputs [batch, ...] depends on the others.

    It runs the first 8 alone, in eval mode. Guarantees take each sample's loss as independent.
    """
    together = outputs_in_eval(module, inputs)
    try:
        alone = torch.cat([outputs_in_eval(module, one) for one in inputs[:8].split(1)])
    except ValueError:  # batch normalisation with no running statistics
        alone = None
    require(
        alone is not None and agree(alone.flatten(), together[:8].flatten()),
        "in eval mode, the module's output for one input changes from call to call, or depends "
        "on the rest of the batch.",
    )


def size_of(module: nn.Module, inputs: Tensor) -> ModuleSize:
    """Returns a module's size and its cost for one input, from a training pass on [batch, ...].

    It leaves the module in train mode, with any running statistics updated, and refuses outputs
    with no gradient for its parameters. It works on the meta device too, where nothing is
    allocated.
    """
    learned = [p for p in module.parameters() if p.requires_grad]
    own, saved = {id(p) for p in module.parameters()}, []

    def keep(tensor: Tensor) -> Tensor:
        if id(tensor if tensor._base is None else tensor._base) not in own:
            saved.append((tensor.numel(), tensor.element_size()))
        return tensor

    with (
        torch.enable_grad(),
        FlopCounterMode(display=False) as counter,
        torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor),
    ):
        outputs = module.train()(inputs.clone())
    if learned:
        require(outputs.requires_grad, "the module's outputs have no gradient for its parameters.")
        torch.autograd.grad(outputs.square().sum(), learned, materialize_grads=True)
    return ModuleSize(
        n_params=sum(p.numel() for p in learned),
        state_bits=sum(8 * t.element_size() * t.numel() for t in module.state_dict().values()),
        flops=counter.get_total_flops() / len(inputs),
        values=sum(count for count, _ in saved) / len(inputs),
        saved_bytes=sum(count * size for count, size in saved) / len(inputs),
        operations=len(saved),
    )
