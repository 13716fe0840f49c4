"""Finds the first layers of a network that training cannot change."""

from typing import TypeGuard

from torch import nn


def is_sequence(network: nn.Module) -> TypeGuard[nn.Sequential]:
    """Whether it is a plain `nn.Sequential` without hooks, so that its layers are all it does."""
    hooks = network._forward_hooks or network._forward_pre_hooks
    return type(network) is nn.Sequential and not hooks


def unrolled(network: nn.Module) -> list[nn.Module]:
    """Returns a network's layers in order, with nested `nn.Sequential`s flattened.

    Any other module counts as one layer, as does a subclass of `nn.Sequential`, one with hooks, or
    one in which a weight occurs twice.
    """
    listed = list(network.named_parameters(remove_duplicate=False))
    if not is_sequence(network) or len(listed) > len(list(network.parameters())):
        return [network]
    return [layer for part in network for layer in unrolled(part)]


def is_fixed(layer: nn.Module) -> bool:
    """Whether a layer has no weight to train."""
    return not any(weight.requires_grad for weight in layer.parameters())


def split_front(initial: nn.Module) -> tuple[nn.Sequential, list[nn.Module]]:
    """Returns a network's leading layers with no weight to train, and a list of those that follow.

    The layers are the network's own and not copies, and all of it is put in eval mode.
    """
    layers = unrolled(initial.eval())
    first = next((i for i, layer in enumerate(layers) if not is_fixed(layer)), len(layers))
    return nn.Sequential(*layers[:first]).eval(), layers[first:]


def is_linear(layers: list[nn.Module]) -> bool:
    """Whether the list holds one `nn.Linear` and nothing else."""
    return len(layers) == 1 and type(layers[0]) is nn.Linear
