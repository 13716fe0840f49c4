"""A copy of any network in plain layers, with its batch normalisation folded into them."""

import collections
import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights

from gbench.bounds import NotApplicable
from gbench.networks.layers import Layer, Plain

_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
LINEAR_LAYERS = (Layer, nn.Linear, *_CONVOLUTIONS)

Calls = dict[nn.Module, list[tuple[Any, Any]]]


def acts_as(module: nn.Module, *kinds: type[nn.Module]) -> bool:
    """Whether a module is one of these `kinds`, and does not override that kind's `forward`."""
    return any(isinstance(module, k) and type(module).forward is k.forward for k in kinds)


@torch.no_grad()
def traced(network: nn.Module, inputs: Tensor) -> Calls:
    """Runs the network, and maps each module that ran to (first argument, output) for each call."""
    calls: Calls = collections.defaultdict(list)

    def note(part: nn.Module, given: tuple[Any, ...], output: Any) -> None:
        calls[part].append((given[0] if given else None, output))

    hooks = [part.register_forward_hook(note) for part in network.modules()]
    try:
        network(inputs)
    finally:
        for hook in hooks:
            hook.remove()
    return calls


@torch.no_grad()
def folded(network: nn.Module, inputs: Tensor) -> nn.Module:
    """Returns a copy in eval mode, with batch normalisation folded into the layers before it.

    A layer that computes its weight, as under weight normalisation, then holds the result. Batch
    normalisation that does not directly follow a linear layer or a convolution stays as it is. A
    few `inputs` show which layer feeds which. It raises NotApplicable if the network cannot be
    copied, or if the copy's outputs for them differ.
    """
    try:
        holder = nn.Sequential(copy.deepcopy(network)).eval()
    except RuntimeError as error:
        raise NotApplicable(f"the network cannot be copied: {str(error)[:80]}") from error
    calls, expected = traced(holder, inputs), holder(inputs)
    layers = [part for part in calls if acts_as(part, *LINEAR_LAYERS)]
    replacements: dict[nn.Module, nn.Module] = {layer: _plain(layer) for layer in layers}
    makers = {id(calls[x][0][1]): x for x in layers if len(calls[x]) == 1 and type(x) is not Layer}
    for norm in (part for part in calls if acts_as(part, *_BATCH_NORMS)):
        (given, _), *again = calls[norm]
        layer = makers.get(id(given))
        # A linear layer's features are the last axis, and those of the normalisation the second.
        is_aligned = not isinstance(layer, nn.Linear) or given.ndim == 2
        # An activation that works in place hands on the same tensor, but with a later version.
        is_direct = is_aligned and not given._version
        if layer is not None and is_direct and not again and norm.running_var is not None:
            _absorb(replacements[layer], norm)
            replacements[norm] = nn.Identity()
    for parent in list(holder.modules()):
        for name, part in parent._modules.items():
            if part in replacements:
                parent._modules[name] = replacements[part]
    tolerance = 1e-3 * float(expected.abs().max())
    if not torch.allclose(holder.eval()(inputs), expected, rtol=1e-3, atol=tolerance):
        raise NotApplicable(
            "a layer has a hook, or its output is used beside its batch normalisation, so the "
            "network cannot be written in plain layers"
        )
    return holder[0]


def _plain(layer: Any) -> Any:
    weight = layer.weight
    if isinstance(layer, Layer):
        return Layer(Plain(weight.clone()), layer.stride, layer.bias)
    plain: Any
    if isinstance(layer, nn.Linear):
        plain = nn.Linear(1, 1, device="meta")
    else:
        plain = _CONVOLUTIONS[weight.ndim - 3](
            layer.in_channels,
            layer.out_channels,
            layer.kernel_size,
            stride=layer.stride,
            padding=layer.padding,
            dilation=layer.dilation,
            groups=layer.groups,
            padding_mode=layer.padding_mode,
            device="meta",
        )
    # A weight that two layers share stays one parameter.
    plain.weight = weight if isinstance(weight, nn.Parameter) else nn.Parameter(weight)
    plain.bias = layer.bias
    return plain


def _absorb(layer: Any, norm: Any) -> None:
    # A linear layer's weight is taken as a convolution's with no axes of pixels.
    statistics = norm.running_mean, norm.running_var, norm.eps
    fused = fuse_conv_bn_weights(layer.weight, layer.bias, *statistics, norm.weight, norm.bias)
    layer.weight, layer.bias = fused
