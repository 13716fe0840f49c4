"""Counts the iterations that decoders run when each frame stops at its first codeword."""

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

    The kernels keep no count, so this bisects: it sees which frames have stopped by a smaller T.
    """
    h, T = core.code.sparse(), core.config.T

    def total(frames: Tensor, least: int, most: int) -> int:
        if least == most or not len(frames):
            return most * len(frames)
        limit = T - 1 if most == T else (least + most) // 2  # frames that fail cost the most
        output = transferred(core, core.code, limit)(frames, early_stop=True).numpy().T
        goes_on = torch.from_numpy((h @ (output < 0) % 2).any(axis=0) | (output == 0).any(axis=0))
        return total(frames[~goes_on], least, limit) + total(frames[goes_on], limit + 1, most)

    return total(llr, 1, T)
