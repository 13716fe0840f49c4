"""A network's frozen parts: they stay in eval mode, and those at its front become a `Front`."""

import contextlib
import pickle
import random
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from gbench.core.generators import seeded
from gbench.core.modules import evaluating
from gbench.networks.sequences import is_fixed, unrolled
from gbench.networks.training.fronts import Front, InnerPart, LeadingLayers, calls_of


def frozen_parts(module: nn.Module) -> list[nn.Module]:
    """Returns the largest submodules that have weights and none to train, to be kept in eval mode.

    A plain `nn.Sequential` is looked into, since dropout or augmentation within it is not frozen.
    """
    is_frozen = bool(list(module.parameters())) and is_fixed(module)
    if is_frozen and type(module) is not nn.Sequential:
        return [module]
    parts = [part for child in module.children() for part in frozen_parts(child)]
    # A normalisation without weights still has statistics.
    return parts + [x for x in module.modules() if is_frozen and hasattr(x, "running_mean")]


def start_training(network: nn.Module) -> None:
    """Puts the network in training mode, and its `frozen_parts` in eval mode."""
    network.train()
    for part in frozen_parts(network):
        part.eval()


@torch.no_grad()
def find_front(network: nn.Module, inputs: Tensor) -> Front | None:
    """Returns a `Front` for the network's frozen first part, or None if none is worth storing.

    It runs the network on a few `inputs`, to see that the part's outputs never change. Call
    `start_training` first. The buffers and the CPU's generators are left as they were.
    """
    layers = unrolled(network)
    fixed = layers[: next((i for i, layer in enumerate(layers) if not is_fixed(layer)), 0)]
    if not frozen_parts(network) and _are_trivial(fixed):
        return None
    with restored_buffers(network), seeded(0, "front"):
        if len(layers) > 1:
            first = _steady_layers(fixed, inputs)
            if not _are_trivial(first):
                return LeadingLayers(network, nn.Sequential(*first), inputs)
        return _inner_front(network, inputs)


def _are_trivial(layers: list[nn.Module]) -> bool:
    """Whether all are torch's own layers with no weights, which cost less to run than to store."""
    return all(type(x).__module__.startswith("torch.") and not list(x.parameters()) for x in layers)


@contextlib.contextmanager
def restored_buffers(network: nn.Module) -> Iterator[None]:
    """Afterwards, the network's buffers have the values that they had before."""
    buffers = [(buffer, buffer.clone()) for buffer in network.buffers()]
    try:
        yield
    finally:
        for buffer, before in buffers:
            buffer.copy_(before)


def _random_state() -> bytes:
    on_gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
    states = [state.numpy() for state in (torch.get_rng_state(), *on_gpus)]
    return pickle.dumps((states, np.random.get_state(), random.getstate()))


@torch.enable_grad()
def _steady_layers(layers: list[nn.Module], inputs: Tensor) -> list[nn.Module]:
    """Returns the layers before the first whose outputs may change during training.

    That one draws random numbers, updates a buffer, reads a trained weight or differs in eval mode.
    """
    for index, layer in enumerate(layers):
        before, buffers = _random_state(), [buffer.clone() for buffer in layer.buffers()]
        outputs = layer(inputs.clone())
        with evaluating(layer):
            is_steady = isinstance(outputs, Tensor) and outputs.equal(layer(inputs.clone()))
        is_untouched = _random_state() == before and all(map(torch.equal, buffers, layer.buffers()))
        if not (is_steady and is_untouched) or outputs.requires_grad:
            return layers[:index]
        inputs = outputs
    return layers


def _inner_front(network: nn.Module, inputs: Tensor) -> Front | None:
    """Returns a `Front` for a network's first frozen submodule, or None if that cannot be stored.

    The network must call it once, before any random draw, and get constant outputs with a row for
    each sample.
    """
    part = next((x for x in network.modules() if list(x.parameters()) and is_fixed(x)), network)
    if part is network:
        return None
    states = [_random_state()]
    calls = calls_of(part, network, inputs.clone(), lambda: states.append(_random_state()))
    if len(calls) != 1 or states[0] != states[1]:
        return None
    is_by_sample = all(
        isinstance(x, Tensor) and x.shape[:1] == (len(inputs),) for x in tree_leaves(calls[0])
    )
    is_steady = is_by_sample and _is_constant(part, network, inputs)
    return InnerPart(network, part, inputs) if is_steady else None


@torch.enable_grad()
def _is_constant(part: nn.Module, network: nn.Module, inputs: Tensor) -> bool:
    """Whether the part's outputs depend on no trained weight, and are the same in eval mode."""
    calls = calls_of(part, network, inputs.clone())
    with evaluating(network):
        calls += calls_of(part, network, inputs.clone())
    pairs = zip(*(tree_leaves(outputs) for _, outputs in calls), strict=True)
    return len(calls) == 2 and all(not a.requires_grad and a.equal(b) for a, b in pairs)
