"""Reads a network as a chain of bias-free linear maps with ReLU, which is what bounds are for."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from gbench.bounds import NotApplicable
from gbench.core.modules import evaluating
from gbench.networks.folding import acts_as, folded
from gbench.networks.layers import Layer

_PASSIVE = (nn.Identity, nn.Dropout, nn.Dropout2d)
_KNOWN = (*_PASSIVE, nn.Linear, nn.Conv2d, nn.ReLU, nn.Flatten, nn.MaxPool2d, nn.AvgPool2d)


@dataclass(frozen=True)
class Link:
    """A layer's weight in float64, and how it is applied."""

    weight: Tensor
    stride: tuple[int, ...] = (1, 1)
    padding: tuple[int, ...] = (0, 0)  # both sides together
    bias: Tensor | None = None
    pool: tuple[int, ...] = (1, 1)  # the window of the pooling that follows


def chain_of(network: nn.Module, inputs: Tensor) -> list[Link]:
    """Returns a `Link` for each convolution and linear layer, with batch normalisation folded in.

    `inputs` [m, ...] are some that the network takes. It must be a sequence of such layers, ReLU,
    flattening and non-overlapping pooling that ends in a linear layer. Biases are allowed, and so
    are layers that do nothing in eval mode. Anything else raises NotApplicable, with the reason.
    """
    modules = _flattened(network)
    if any(acts_as(module, nn.BatchNorm1d, nn.BatchNorm2d) for module in modules):
        modules = _flattened(folded(network, inputs[:2].to(next(network.parameters(), inputs))))
    links: list[Link] = []
    ends_linear, axes = False, inputs.ndim
    for module in _active(modules, inputs):
        name = type(module).__name__
        if isinstance(module, nn.Flatten) and acts_as(module, nn.Flatten):
            if (module.start_dim % axes, module.end_dim % axes) != (1, axes - 1):
                raise NotApplicable("a Flatten joins only some of an image's axes")
            axes = 2
        elif acts_as(module, nn.ReLU):
            ends_linear = False
        elif "Pool" in name:
            window = _window(module)
            if not links or axes != 4 or links[-1].pool != (1, 1):
                raise NotApplicable(f"the network has pooling ({name}) that follows no convolution")
            links[-1] = dataclasses.replace(links[-1], pool=window)
        else:
            links.append(_link(module, axes))
            ends_linear = links[-1].weight.ndim == 2
    if not ends_linear:
        raise NotApplicable("the network does not end in a linear layer")
    return links


def without_biases(links: list[Link], channels: int) -> list[Link]:
    """Returns a bias-free chain that computes the same, given one more input channel of ones.

    `channels` counts the input's channels without that constant. Each layer reads its bias off the
    constant, and each but the last passes it on. Unshared filters, or padding as wide as a kernel,
    raise NotApplicable.
    """
    result = []
    for link in links:
        weight, is_last = link.weight, link is links[-1]
        if weight.ndim == 5:
            raise NotApplicable("the network has both biases and unshared filters")
        # The kernel's entry that lies on the image at every position.
        tap = [total // 2 for total in link.padding][: weight.ndim - 2]
        if any(total >= side for total, side in zip(link.padding, weight.shape[2:], strict=False)):
            raise NotApplicable("the network has biases, and padding as wide as a kernel")
        added = weight.shape[1] // channels  # a linear layer reads the constant at each position
        wider = functional.pad(weight, (0, 0) * len(tap) + (0, added, 0, int(not is_last)))
        column = wider[:, weight.shape[1]]
        for index in tap:
            column = column[:, index]
        column[len(weight) :] = 1
        column[: len(weight)] = 0 if link.bias is None else link.bias
        result.append(dataclasses.replace(link, weight=wider, bias=None))
        channels = len(weight)
    return result


def _active(modules: list[nn.Module], inputs: Tensor) -> Iterator[nn.Module]:
    """Yields the modules, without those that are the identity in eval mode, such as dropout.

    Only a layer that hands on its very input, untouched, is that for every input. One that branches
    on the values cannot run on the meta device, where tensors have none.
    """
    is_known = all(type(x).__module__.startswith("gbench.") or acts_as(x, *_KNOWN) for x in modules)
    probe: Any = None if is_known else torch.empty(2, *inputs.shape[1:], device="meta")
    for module in modules:
        if probe is not None:
            given, version = probe, probe._version
            try:
                tensors = itertools.chain(module.named_parameters(), module.named_buffers())
                with evaluating(module), torch.no_grad():
                    probe = functional_call(module, {k: x.to("meta") for k, x in tensors}, given)
            except Exception:  # any layer of a user's may fail there, and then counts as active
                probe = None
            if probe is given and given._version == version and not acts_as(module, nn.Flatten):
                continue
        if not acts_as(module, *_PASSIVE):
            yield module


def _flattened(network: nn.Module) -> list[nn.Module]:
    if network._forward_hooks or network._forward_pre_hooks or "forward" in vars(network):
        raise NotApplicable(
            f"a {type(network).__name__} has a hook, which could change what it computes "
            "(torch.nn.utils.parametrizations.weight_norm needs none)"
        )
    if isinstance(network, nn.Sequential) and acts_as(network, nn.Sequential):
        return [leaf for module in network for leaf in _flattened(module)]
    return [network]


def _window(pool: Any) -> tuple[int, ...]:
    """Returns a pooling layer's window, or raises NotApplicable unless the windows tile its input.

    Windows that do not overlap never lengthen a difference of two inputs.
    """

    def pair(value: Any) -> tuple[int, ...]:
        return tuple(value) if isinstance(value, tuple | list) else (value, value)

    if not (
        acts_as(pool, nn.MaxPool2d, nn.AvgPool2d)
        and pair(pool.stride) == pair(pool.kernel_size)
        and pair(pool.padding) == (0, 0)
        and pair(getattr(pool, "dilation", 1)) == (1, 1)
        and not (pool.ceil_mode or getattr(pool, "divisor_override", None))
    ):
        raise NotApplicable(
            f"the network has pooling ({type(pool).__name__}) whose windows do not tile its input"
        )
    return pair(pool.kernel_size)


def _link(module: Any, axes: int) -> Link:
    name = type(module).__name__
    if not acts_as(module, Layer, nn.Linear, nn.Conv2d):
        raise NotApplicable(f"{name} is not a convolution, a linear layer or ReLU")
    if not isinstance(module, Layer) and axes != (2 if isinstance(module, nn.Linear) else 4):
        raise NotApplicable(f"a {name} layer acts on an input with {axes} axes")
    weight, bias = module.weight.detach().double(), getattr(module, "bias", None)
    bias = None if bias is None else bias.detach().double()
    if not all(math.isfinite(torch.sum(x)) for x in (weight, bias) if x is not None):
        raise NotApplicable("the weights are not finite")
    if isinstance(module, Layer):
        return Link(weight, (module.stride, module.stride), bias=bias)
    if isinstance(module, nn.Linear):
        return Link(weight, bias=bias)
    if module.groups != 1 or set(module.dilation) != {1} or module.padding_mode != "zeros":
        raise NotApplicable("a convolution is grouped, dilated or not padded with zeros")
    if isinstance(module.padding, str):
        padding = [(k - 1) * (module.padding == "same") for k in module.kernel_size]
    else:
        padding = [2 * side for side in module.padding]
    return Link(weight, module.stride, tuple(padding), bias)
