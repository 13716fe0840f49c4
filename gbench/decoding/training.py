"""Trains a decoder on a fixed set of frames: Adam on the cross-entropy of its outputs."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import softplus

from gbench.checkpoint import Checkpointer
from gbench.decoding.code import Indices
from gbench.decoding.decoder import Decoder
from gbench.decoding.frames import Frames
from gbench.decoding.fused import GROUP
from gbench.decoding.threads import one_thread
from gbench.seeds import permutation

# Gradients can grow exponentially with T. Adam squares them, and float32 must hold that.
_GRADIENT_LIMIT = 1e15


@dataclass(frozen=True)
class Schedule:
    steps: int
    lr: float
    batch_size: int
    weight_decay: float = 0.0
    milestones: tuple[int, ...] = ()  # steps after which the rate drops tenfold
    clip: float | None = None  # the largest norm of a step's gradient


class Trainer:
    def __init__(self, decoder: Decoder, frames: Frames, schedule: Schedule, seed: int) -> None:
        self.decoder, self.frames, self.schedule = decoder, frames, schedule
        self.weights = decoder.named_weights()
        self.optimiser = torch.optim.Adam(
            self.weights.values(), schedule.lr, weight_decay=schedule.weight_decay, fused=True
        )
        self._uses_cpu_kernels = decoder.is_fused and decoder.device.type == "cpu"
        self._order = functools.lru_cache(1)(
            lambda epoch: permutation(len(frames), seed, "batches", epoch)
        )

    def run(
        self, checkpoints: Checkpointer, after_step: Callable[[int], None] = lambda step: None
    ) -> None:
        steps = self.schedule.steps
        # Threads only cost time on a batch that the kernels take in one piece.
        is_small = self.decoder.is_fused and self.schedule.batch_size <= GROUP
        with one_thread() if is_small else contextlib.nullcontext():
            for step in range(checkpoints.restore(self.decoder, self.optimiser), steps):
                self.step(step)
                after_step(step + 1)
                checkpoints.after_step(step + 1, steps, self.decoder, self.optimiser)

    def step(self, step: int) -> None:
        drops = sum(step >= milestone for milestone in self.schedule.milestones)
        self.optimiser.param_groups[0]["lr"] = self.schedule.lr * 0.1**drops
        for name, gradient in self._gradients(self._batch(step)).items():
            self.weights[name].grad = gradient
        if self.schedule.clip is not None:
            torch.nn.utils.clip_grad_norm_(self.weights.values(), self.schedule.clip)
        self.optimiser.step()
        self.decoder.clamp_weights()

    def _batch(self, step: int) -> Indices:
        """Each pass is a fresh shuffle, less the frames at its end that fill no batch."""
        m, size = len(self.frames), self.schedule.batch_size
        if m <= size:
            return np.arange(m)
        epoch, index = divmod(step, m // size)
        return self._order(epoch)[index * size : (index + 1) * size]

    def _gradients(self, rows: Indices) -> dict[str, torch.Tensor]:
        decoder, frames = self.decoder, self.frames
        if self._uses_cpu_kernels:
            scale = 1 / (len(rows) * decoder.code.n)
            return decoder.cpu_kernels.gradients(
                self.weights, frames.llr, frames.symbols, rows, scale, _GRADIENT_LIMIT
            )
        index = torch.from_numpy(rows).to(decoder.device, non_blocking=True)
        loss = softplus(-decoder(frames.llr[index]) * frames.symbols[index]).mean()
        gradients = torch.autograd.grad(loss, list(self.weights.values()))
        clipped = [g.nan_to_num().clamp(-_GRADIENT_LIMIT, _GRADIENT_LIMIT) for g in gradients]
        return dict(zip(self.weights, clipped, strict=True))
