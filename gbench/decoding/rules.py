"""The check rules in plain torch: the reference that every kernel is tested against.

Each maps inputs [checks, degree, frames] to one message for each input, made from the check's
other inputs. Inputs of +infinity are padding.
"""

import torch
from torch import Tensor

from gbench.decoding.kernels.rules import BP_FLOOR, BP_LIMIT, MIN_SUM_LIMIT


def min_sum(inputs: Tensor, scale: Tensor | float = 1.0, offset: Tensor | float = 0.0) -> Tensor:
    """scale · Π sign · max(min |input| - offset, 0): the paper's equations 2 to 4.

    >>> min_sum(torch.tensor([[[2.0], [-3.0], [5.0]]])).flatten().tolist()
    [-3.0, 2.0, -2.0]
    """
    own = torch.eye(inputs.shape[1], dtype=torch.bool, device=inputs.device)
    others = inputs.abs()[:, None].masked_fill(own[:, :, None], torch.inf)
    least = others.amin(dim=2).clamp(max=MIN_SUM_LIMIT)
    signs = 1 - 2 * (inputs < 0).to(inputs.dtype)
    return scale * signs * signs.prod(dim=1, keepdim=True) * torch.relu(least - offset)


def sum_product(inputs: Tensor) -> Tensor:
    """2 atanh Π tanh(input / 2), which is ln P(even) / P(odd) for the other bits' parity.

    The second form keeps its precision where tanh would round to 1.

    >>> round(sum_product(torch.tensor([[[1.0], [2.0], [9.0]]]))[0, 2].item(), 6)
    0.735326
    """
    clipped = torch.where(inputs.isinf(), inputs, inputs.clamp(-BP_LIMIT, BP_LIMIT))
    # logsigmoid, because sigmoid's own gradient rounds to 0 long before its value does.
    zero, one = (torch.nn.functional.logsigmoid(side).exp() for side in (clipped, -clipped))
    bits = list(zip(zero.unbind(1), one.unbind(1), strict=True))
    certain = torch.ones_like(inputs[:, 0])
    before, after = [(certain, certain * BP_FLOOR)], [(certain, certain * 0)]
    for first, last in zip(bits[:-1], bits[:0:-1], strict=True):
        before.append(_xor(before[-1], first))
        after.append(_xor(after[-1], last))
    even, odd = zip(*map(_xor, before, after[::-1]), strict=True)
    return torch.stack(even, dim=1).log() - torch.stack(odd, dim=1).log()


def _xor(a: tuple[Tensor, Tensor], b: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    return a[0] * b[0] + a[1] * b[1], a[0] * b[1] + a[1] * b[0]
