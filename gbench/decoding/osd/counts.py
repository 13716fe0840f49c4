"""Counts how often OSD runs, and the frames on which it proves that maximum likelihood fails."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gbench.decoding.code import Code
from gbench.decoding.frames import Frames, FrameStream
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.measure import CPU, errors_on, outputs_on
from gbench.decoding.osd.module import WithOsd


def share_run(
    decoder: nn.Module,
    stream: FrameStream,
    frames: int,
    early_stop: bool = False,
    device: torch.device = CPU,
) -> float:
    """Returns the share of the stream's first `frames` frames that `decoder` would leave to OSD.

    Those are the frames whose output breaks a check or has an LLR of 0. OSD itself is not run.
    """
    step, count = WithOsd(decoder, stream.code, 0), 0
    for start in range(0, frames, BLOCK):
        llr = stream.take(min(BLOCK, frames - start), start // BLOCK).llr.to(device)
        count += int(step.runs_on(outputs_on(decoder, stream.code, llr, early_stop)).sum())
    return count / frames


class OsdJudge:
    """Gives each frame's loss under OSD, and a lower bound on its loss under maximum likelihood.

    These are the baselines `osd` and `ml_lower`. Asking for both on the same frames decodes them
    once.
    """

    def __init__(self, osd: nn.Module, code: Code, llr_max: float) -> None:
        self._osd, self._code, self._llr_max = osd, code, llr_max
        self._last: tuple[Frames, Tensor] | None = None

    def _outputs(self, frames: Frames) -> Tensor:
        if self._last is None or self._last[0] is not frames:
            self._last = frames, outputs_on(self._osd, self._code, frames.llr)
        return self._last[1]

    def errors(self, frames: Frames) -> NDArray[np.float64]:
        """Returns each frame's share of wrong bits after OSD."""
        decoded = Frames(self._outputs(frames), frames.symbols)
        shares: NDArray[np.float64] = errors_on(nn.Identity(), self._code, decoded)[0]
        return shares

    def ml_errors(self, frames: Frames) -> NDArray[np.float64]:
        """Returns 1 for each frame in which OSD finds a likelier codeword than the one sent.

        Maximum likelihood fails on those too. A clipped LLR may hide any amount of evidence, so a
        codeword that goes against one does not count. Nor does one that differs on a repeated bit,
        whose sum does not show whether a part was clipped.
        """
        differs = self._outputs(frames) * frames.symbols < 0
        support = frames.llr * frames.symbols * differs  # for the sent bits, where the two differ
        is_likelier = support.sum(dim=1, dtype=torch.float64) < 0
        is_likelier &= ~differs[:, self._code.repeated].any(dim=1)
        return (is_likelier & (support < self._llr_max).all(dim=1)).double().numpy()
