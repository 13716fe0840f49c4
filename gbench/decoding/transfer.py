"""Carries a decoder's shared weights to another code or another number of iterations."""

from typing import cast

import numpy as np
import torch
from torch import nn

from gbench.decoding.code import Code
from gbench.decoding.decoders.module import Core
from gbench.decoding.decoders.protocol import as_decoder


@torch.no_grad()
def transferred(decoder: nn.Module, code: Code, iterations: int | None = None) -> nn.Module:
    """Returns a decoder for `code` with the weights of `decoder`, in eval mode.

    It runs `iterations` iterations, or as many as before if that is None. Those beyond the trained
    ones repeat the last one's weights. A module with no message-passing core is returned as it is.
    It raises InputError if the weights are shared in a way that means nothing in `code`.
    """
    decodes = as_decoder(decoder)
    if (core := decodes.core()) is None:
        return decoder
    iterations = iterations or core.config.T
    if core.is_extended and (core.code.digest, core.config.T) == (code.digest, iterations):
        return decoder.eval()  # building it again would lose what the subclass adds
    sources = core.config.parameter_sources(core.code, code)
    moved = cast(Core, core.config.changed(T=iterations).build(code))
    for name, weight in moved.named_weights().items():
        values = core.weights[name][..., sources[name]]
        if weight.ndim == 2:
            values = values[np.minimum(np.arange(len(weight)), len(values) - 1)]
        weight.copy_(values)
    moved = core.around(moved)
    return (moved if core is decoder else decodes.around(moved)).eval()
