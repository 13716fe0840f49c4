"""The practical recipe: trains for the lowest error rate, and not for a gap to measure.

It starts from tuned min-sum, and sees no frame twice. Half of its frames are from the job's
channel: the m training frames, and then fresh ones. For a channel with an Eb/N0, the others are
from the range in which the decoder fails often enough to learn. Its own losses count errors, so
only frames that fail or nearly fail get a backward pass.

That range is two Eb/N0, at which tuned min-sum fails 10% and 2% of frames. In the end it keeps all,
a half, a quarter or none of the change in the weights, whichever does best on the training frames.
A user's decoder gets the cross-entropy, because from a random start a count of errors leads it to
copy the channel's hard decisions.
"""

import copy
import dataclasses
import math
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from typing_extensions import override

from gbench.core import progress
from gbench.decoding.decoders.module import Decoder
from gbench.decoding.decoders.protocol import as_decoder, iterations
from gbench.decoding.frames import Frames, FrameStream, frames_of
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.measure import cpu_kernels, frame_errors, measure
from gbench.decoding.settings import Training
from gbench.decoding.training import Descent, GoesOn
from gbench.training.checkpoint import Checkpointer

# Fresh frames come from where tuned min-sum has these frame error rates.
_FRESH_FERS = (0.1, 0.02)
_NEARLY_FAILS = 0.003  # the summed doubt about a frame's bits, below which it has no gradient
_MOST_CHECKED_MESSAGES = 2e9
_PLAIN_ITERATIONS = 500  # a module with no core is taken to be as slow as this many


class PracticalTrainer(Descent):
    """Trains a decoder for the lowest error rate, on frames that it sees only once.

    They are the first m of `stream` and then fresh ones. If the channel has an Eb/N0, half are
    drawn where `baseline`, a tuned min-sum, has a FER of 10% or 2%.
    """

    shares_kept: ClassVar[tuple[float, ...]] = (1.0, 0.5, 0.25, 0.0)  # see `run`

    def __init__(
        self, decoder: nn.Module, stream: FrameStream, m: int, settings: Training, baseline: Decoder
    ) -> None:
        super().__init__(decoder, stream.code, settings, stream.seed)
        self.stream, self.m, self.device = stream, m, self.weights[0].device
        self.later = dataclasses.replace(stream, name="fresh/own")
        self.fresh = _fresh_streams(stream, baseline)
        self.start = copy.deepcopy(decoder)
        counts_errors = settings.loss in (None, "bits", "frames") and not settings.own_loss
        self._skips_easy_frames = counts_errors and cpu_kernels(decoder) is not None

    @property
    @override
    def default_loss(self) -> str:
        return "frames" if self.code.information_only else "bits"

    @override
    def run(self, checkpoints: Checkpointer, goes_on: GoesOn = lambda step: True) -> int:
        """Trains in place, keeps a share of the weights' change, and returns the steps taken.

        The share is that of `shares_kept` with the least error on the training frames. A weight
        that few frames bear on ends with more noise than signal, and going back a part of the way
        removes noise faster than it loses gain.
        """
        taken = super().run(checkpoints, goes_on)
        start, end = self.start.state_dict(), copy.deepcopy(self.decoder.state_dict())
        messages = self.code.edges * (iterations(self.decoder) or _PLAIN_ITERATIONS)
        checked = min(self.m, max(BLOCK, int(_MOST_CHECKED_MESSAGES / messages)))

        def error_at(share: float) -> float:
            self.decoder.load_state_dict({k: _between(start[k], end[k], share) for k in end})
            with progress.portion(1, 1):
                found = measure(self.decoder, self.stream, checked, device=self.device)
            return (found.fer if self.code.information_only else found.ber).mean

        best = min(self.shares_kept, key=error_at, default=1.0)
        self.decoder.load_state_dict({k: _between(start[k], end[k], best) for k in end})
        return taken

    @override
    def rate(self, step: int) -> float:
        return super().rate(step) * (1 + math.cos(math.pi * step / (self.settings.steps or 1))) / 2

    @override
    def find_gradients(self, step: int) -> None:
        frames, drawn = self.hard_frames(step)
        if len(frames):
            self.descend(self.loss(frames) * (len(frames) / drawn))
        else:
            self.optimiser.zero_grad()

    def hard_frames(self, step: int) -> tuple[Frames, int]:
        """Draws the step's batch, and returns the frames to learn from and how many were drawn.

        With CPU kernels and a loss that counts errors, those are the frames that the decoder fails
        or nearly fails. Otherwise they are all of them.
        """
        blocks = -(-self.settings.batch_size // BLOCK)
        size = min(BLOCK, self.settings.batch_size)
        parts = [self._hard_in_block(step * blocks + i, size) for i in range(blocks)]
        return Frames.joined(parts).to(self.device), blocks * size

    def _hard_in_block(self, number: int, size: int) -> Frames:
        index, is_fresh = divmod(number, 2) if self.fresh else (number, 0)
        if is_fresh:
            stream = self.fresh[index % len(self.fresh)]
        elif index * BLOCK < self.m:
            stream, size = self.stream, min(size, self.m - index * BLOCK)
        else:
            stream = self.later
        block, rows = stream.block(index), np.arange(size)
        if self._skips_easy_frames:
            doubt = frame_errors([self.decoder], stream, 0, size, blocks=[block])[0, 1]
            rows = np.flatnonzero(doubt * len(self.code.counted) > _NEARLY_FAILS)
        return frames_of(block, rows)


def _between(start: Tensor, end: Tensor, share: float) -> Tensor:
    return start.lerp(end, share) if start.is_floating_point() else end


@torch.no_grad()
def start_from(baseline: Decoder, decoder: nn.Module) -> None:
    """Sets all of the decoder's learned scales and offsets to the baseline's one scale and offset.

    They are then clamped to their range. A decoder with no built-in message passing is left alone.
    """
    if (core := as_decoder(decoder).core()) is not None:
        for name, weight in core.named_weights().items():
            if name in baseline.weights:
                weight.fill_(baseline.weights[name].item())
        core.clamp_weights()


def _fresh_streams(stream: FrameStream, baseline: Decoder) -> list[FrameStream]:
    """Returns two streams, at the Eb/N0 at which `baseline` has a FER of 10% and of 2%.

    It returns none if the channel has no Eb/N0. Each is found by bisection within 8 dB of the
    stream's own, on frames that training never sees.
    """
    own = stream.channel.number("ebn0_db")
    if own is None:
        return []

    def at(ebn0_db: float, name: str) -> FrameStream:
        channel = stream.channel.changed(ebn0_db=float(np.clip(ebn0_db, -100, 100)))
        return FrameStream(stream.code, channel, stream.seed, name)

    streams = []
    for fer in _FRESH_FERS:
        low, high = own - 8, own + 8
        for _ in range(8):
            middle = (low + high) / 2
            with progress.portion(0, 0):
                found = measure(baseline, at(middle, "search"), 4 * BLOCK).fer.mean
            low, high = (middle, high) if found > fer else (low, middle)
        streams.append(at((low + high) / 2, f"fresh/{fer}"))
    return streams
