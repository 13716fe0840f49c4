"""A network as a front, which gives features, and the linear layer that reads them."""

import torch
from torch import Tensor, nn
from typing_extensions import override

from gbench.bounds import NotApplicable
from gbench.networks.folding import acts_as, folded, traced
from gbench.networks.layers import Layer

NO_HEAD = "it needs a network that ends in a linear layer. certify=holdout takes any network"

Tensors = dict[str, Tensor]


class _ChannelsLast(nn.Module):
    @override
    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).flatten(1)


@torch.no_grad()
def split(network: nn.Module, inputs: Tensor) -> tuple[nn.Sequential, nn.Linear]:
    """Returns a `folded` copy of the network as its front and the linear layer that follows it.

    A few `inputs` show which layer is the last. It raises NotApplicable unless the network's
    outputs are those of a linear layer.
    """
    plain = folded(network, inputs)
    front = plain if type(plain) is nn.Sequential else nn.Sequential(plain)
    calls = traced(front, inputs)
    outputs = calls[front][0][1]
    for name, part in front.named_modules():
        if not acts_as(part, nn.Linear, Layer) or len(calls[part]) != 1:
            continue
        weight, found = part.weight, calls[part][0][1]
        if isinstance(weight, Tensor) and weight.ndim == found.ndim == 2 and found.equal(outputs):
            head = nn.Linear(1, 1, device="meta")
            head.weight, head.bias = nn.Parameter(weight.clone()), getattr(part, "bias")  # noqa: B009
            front.set_submodule(name, _ChannelsLast() if isinstance(part, Layer) else nn.Identity())
            features = front(inputs)
            is_readable = features.shape[1:] == weight.shape[1:]
            if is_readable and torch.allclose(head(features), outputs, rtol=1e-3, atol=1e-6):
                return front, head
            break
    raise NotApplicable(NO_HEAD)
