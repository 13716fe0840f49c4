"""Helpers for a torch module of any task, which copy its weights or run it in eval mode."""

import contextlib
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from gbench.core import progress
from gbench.core.files import Arrays
from gbench.core.subnormals import flushed_subnormals


def module_arrays(module: torch.nn.Module) -> Arrays:
    """Copies a module's `state_dict` into NumPy arrays, which later training leaves alone."""
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_module_arrays(module: torch.nn.Module, arrays: Arrays) -> None:
    """Gives a module the weights that `module_arrays` copied."""
    module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


@contextlib.contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Puts a module in eval mode, and then each of its parts back in the mode that it had."""
    modes = {part: part.training for part in module.modules()}
    try:
        module.eval()
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def as_input(module: nn.Module, inputs: Tensor) -> Tensor:
    """Moves inputs to the module's device, and casts floating-point ones to its weights' type.

    They keep their type if the module's first child has a true `prepares_inputs`.
    """
    weight = next(module.parameters(), inputs)
    is_prepared = getattr(next(module.children(), None), "prepares_inputs", False)
    keeps_type = is_prepared or not inputs.is_floating_point()
    return inputs.to(weight.device, inputs.dtype if keeps_type else weight.dtype)


@torch.no_grad()
def outputs_of(module: nn.Module, inputs: Tensor) -> Tensor:
    """Returns the outputs [m, ...] for inputs [m, ...], in eval mode and without gradients.

    They are computed in batches on the module's device, and stay there.
    """
    outputs = []
    with evaluating(module), flushed_subnormals():
        for batch in inputs.split(64):
            outputs.append(module(as_input(module, batch)))
            progress.advance(64 * len(outputs) / (len(inputs) + 63))
    return torch.cat(outputs)


def largest_weight(module: nn.Module) -> float:
    """Returns the largest magnitude among a module's weights, or 0 if it has none."""
    sizes = (float(weight.detach().abs().max()) for weight in module.parameters() if weight.numel())
    return max(sizes, default=0.0)
