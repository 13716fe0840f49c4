"""Counts the iterations that decoders run when each frame stops at its first codeword."""

import numpy as np
import torch
from torch import Tensor, nn

from gbench.decoding.decoders.ensemble_module import EnsembleDecoder
from gbench.decoding.decoders.module import Core
from gbench.decoding.decoders.protocol import bare_core
from gbench.decoding.transfer import transferred


@torch.no_grad()
def mean_iterations(decoder: nn.Module, llr: Tensor) -> float | None:
    """Returns the mean number of iterations that a frame of `llr` [frames, n] takes to decode.

    A frame stops at its first codeword, or after T. An ensemble's count is the sum over the members
    that the frame meets. It returns None for any other module than built-in message passing or an
    ensemble.
    """
    if isinstance(decoder, EnsembleDecoder):
        counts: list[int] = []
        decoder.search(llr, lambda member, frames: counts.append(_iterations(member, frames)))
        return sum(counts) / len(llr)
    core = bare_core(decoder)
    return None if core is None else _iterations(core, llr) / len(llr)


def _iterations(core: Core, llr: Tensor) -> int:
    """Returns the iterations that the frames take in all, if each stops at its first codeword.

    The kernels keep no count, so this decodes with T = 1, 2, ... until all have stopped.
    """
    total, h = 0, core.code.sparse()
    for limit in range(1, core.config.T + 1):
        total += len(llr)
        if len(llr) and limit < core.config.T:
            output = transferred(core, core.code, limit)(llr, early_stop=True).numpy()
            llr = llr[torch.from_numpy(np.any(h @ (output < 0).T % 2, axis=0))]
    return total
