"""The values on which errors are counted."""

import torch
from torch import Tensor

from gbench.decoding.code import Code


def counted(code: Code, values: Tensor) -> Tensor:
    """Returns the LLRs or symbols ±1 of the bits whose errors count, from all bits' [frames, n].

    That is `values` itself, or the message's [frames, k] if `code.information_only`. A message bit
    that is a sum of codeword bits gets their signs' product, and their least magnitude.
    """
    if not code.information_only:
        return values
    if not len(code.readout):
        return values[:, torch.from_numpy(code.counted).to(values.device)]
    terms = (values[:, row] for row in torch.from_numpy(code.readout > 0).to(values.device))
    return torch.stack([x.sign().prod(dim=1) * x.abs().amin(dim=1) for x in terms], dim=1)
