"""A decoder's job as certificates see it."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import nn

from gbench.certificates.compression.modules import ModuleCode
from gbench.certificates.problem import DescriptionCode, Unseen
from gbench.certificates.risks import Losses, Risk, tally
from gbench.core.files import Arrays, Json
from gbench.core.modules import module_arrays, outputs_of
from gbench.core.stats import Histogram
from gbench.decoding.counting import counted
from gbench.decoding.decoders.message_passing import MessagePassing
from gbench.decoding.decoders.protocol import as_decoder
from gbench.decoding.description import MessagePassingCode
from gbench.decoding.frames import FrameStream, frames_of
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.measure import measure
from gbench.job.job import Job
from gbench.job.problem import JobProblem
from gbench.training.checkpoint import Checkpointer

# Trains a decoder, in place, on this many of the training frames.
Train = Callable[[nn.Module, int, Checkpointer], object]


class DecoderProblem(JobProblem):
    """A decoder's job as certificates see it, with the first m frames of "train" as its samples.

    Its risks are "error", which is the BER, and "fer".
    """

    def __init__(
        self,
        job: Job,
        stream: Callable[[str], FrameStream],
        train: Train,
        with_post: Callable[[nn.Module], nn.Module],
        m: int,
        test_frames: int,
    ) -> None:
        super().__init__(job, [Risk("error"), Risk("fer", is_binary=True)])
        self.m, self._test_frames, self._stream, self._train = m, test_frames, stream, train
        self._with_post = with_post

    def fit(self, count: int, checkpoints: Checkpointer) -> tuple[Arrays, Json]:
        """Trains a new decoder on the first `count` frames. Returns its weights, and no notes."""
        decoder = self.job.new_model().to(self.job.device)
        self._train(decoder, count, checkpoints)
        return module_arrays(decoder), {}

    def fitted(self, weights: Arrays, notes: Json) -> nn.Module:
        """Builds the decoder with the weights from `fit`, followed by any `post` step."""
        return self.job.with_weights(weights)

    def losses(self, model: nn.Module, start: int = 0, end: int | None = None) -> Losses:
        """Returns the moments of each risk's loss on training frames `start` up to `end`, or m."""
        return self._losses(model, self._stream("train"), start, end or self.m)

    def test_losses(self, model: nn.Module) -> Losses:
        """Returns each risk's losses on the test frames."""
        return self._losses(model, self._stream("test"), 0, self._test_frames)

    def disagreement(self, model: nn.Module) -> None:
        """Returns None, since a frame's error is not just 0 or 1."""

    def unseen(self, **which: Any) -> Unseen:
        """Returns `which["test_frames"]` frames that neither training nor testing has drawn.

        They are at the Eb/N0 `which["certified_ebn0_db"]`, or on the job's channel if that is None.
        """
        frames, ebn0_db, problem = which["test_frames"], which["certified_ebn0_db"], copy.copy(self)
        if ebn0_db is not None:
            channel = self._stream("train").channel.changed(ebn0_db=ebn0_db)
            problem._stream = lambda name: dataclasses.replace(self._stream(name), channel=channel)
        return Unseen(
            problem,
            str(frames) if ebn0_db is None else f"{frames}-{ebn0_db!r}dB",
            {"seed": self.seed, "frames": frames, "ebn0_db": ebn0_db},
            lambda model: self._losses(model, problem._stream("fresh"), 0, frames),
            {} if ebn0_db is None else {"certified_ebn0_db": ebn0_db},
        )

    def description_code(self) -> DescriptionCode:
        """Returns the prefix code in which compression describes this kind of decoder."""
        spec = self.job.spec
        if isinstance(spec, MessagePassing):
            training = self._stream("train")
            return MessagePassingCode(spec, self.job.trained, training, self.m, self._with_post)
        return ModuleCode(self.job.trained, self.initial)

    def _losses(self, model: nn.Module, stream: FrameStream, start: int, end: int) -> Losses:
        """Returns the moments of each risk's loss on the stream's frames from `start` up to `end`.

        It sets the model's backend to "auto" and runs on the CPU, whose kernels give the same bits
        on every machine.
        """
        if (core := as_decoder(model).core()) is not None:
            core.backend = "auto"
        found = measure(model, stream, end, skip=start)
        losses: Losses = {"error": found.ber, "fer": found.fer}
        if not self.job.asked_risks:
            return losses
        for first in range(start - start % BLOCK, end, BLOCK):
            rows = np.arange(max(start, first), min(end, first + BLOCK)) - first
            frames = frames_of(stream.block(first // BLOCK), rows)
            outputs, sent = (
                counted(stream.code, x) for x in (outputs_of(model, frames.llr), frames.symbols)
            )
            batch = tally(self.job.asked_risks, outputs, (1 - sent) / 2)
            losses |= {name: losses.get(name, Histogram()) + x for name, x in batch.items()}
        return losses
