"""The practical recipe for decoders on light checks: a loss on earlier iterations too.

Redundant checks feed each other, so within a few iterations nearly every frame settles on a
codeword, right or wrong, with LLRs in the thousands. The last outputs then have no useful gradient,
and training on them adds nothing. The earlier outputs still have one.
"""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch.func import functional_call
from typing_extensions import override

from gbench.decoding.decoders.module import Core, Decoder
from gbench.decoding.decoders.protocol import bare_core
from gbench.decoding.frames import Frames
from gbench.decoding.practical import PracticalTrainer

_LOST_LLR = 10.0  # a bit that is wrong by more than this gives no gradient
_SHARE_OF_RATE = 0.05  # the best scale is small on light checks, so the steps must be too


def is_on_redundant_checks(decoder: nn.Module) -> bool:
    """Whether this is a built-in decoder to which `decoder.checks` gave 2(n - k) checks or more."""
    core = bare_core(decoder)
    if core is None or not getattr(core.config, "checks", None):
        return False
    return core.code.n_checks >= 2 * (core.code.n - core.code.k)


class EachIterationTrainer(PracticalTrainer):
    """Trains by the practical recipe, on the mean loss after 1, 2, 4, ... and T iterations.

    It takes a twentieth of the learning rate, and by default the cross-entropy.
    """

    decoder: Core

    @property
    @override
    def default_loss(self) -> str:
        return "cross_entropy"

    @override
    def rate(self, step: int) -> float:
        return super().rate(step) * _SHARE_OF_RATE

    @override
    def loss(self, frames: Frames) -> Tensor:
        return torch.stack([self._loss_after(short, frames) for short in self._shortened]).mean()

    @cached_property
    def _shortened(self) -> list[Core]:
        """Decoders with 1, 2, 4, ... and T iterations, run on the trained decoder's weights."""
        code, config, backend = self.code, self.decoder.config, self.decoder.backend
        counts = [2**power for power in range((config.T - 1).bit_length())] + [config.T]
        return [Decoder(code, config.changed(T=t), backend).to(self.device) for t in counts]

    def _loss_after(self, short: Core, frames: Frames) -> Tensor:
        weights = {
            name: weight[: short.config.T] if weight.ndim == 2 else weight
            for name, weight in self.decoder.named_parameters()
        }
        agreement = functional_call(short, weights, (frames.llr,)) * frames.symbols
        return self._loss(*self._counted(agreement.clamp(min=-_LOST_LLR) * frames.symbols, frames))
