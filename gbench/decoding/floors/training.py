"""The practical recipe with `train.floor_db`: it lowers the error floor as well as the waterfall.

Each round mines the failures that the decoder has by then, about as often as the channel would
cause them. Each step draws a part of their noise again, so it never sees a frame twice. Mining has
streams of its own, which are no part of m, of a certificate's sample, or of a curve's search.
"""

import dataclasses

import numpy as np
from torch import Tensor, nn
from typing_extensions import override

from gbench.core import progress
from gbench.core.files import Arrays
from gbench.decoding.decoders.module import Decoder
from gbench.decoding.floors.search import find_kinds, in_all_rotations
from gbench.decoding.floors.splitting import copied, split
from gbench.decoding.floors.trials import Noisy, Trials
from gbench.decoding.frames import Frames, FrameStream
from gbench.decoding.practical import PracticalTrainer
from gbench.decoding.settings import Training
from gbench.decoding.training import GoesOn
from gbench.training.checkpoint import Checkpointer

STEPS_A_ROUND = 125
_SEARCHED = 128  # failures, in each round
_MINED, _RUNS, _ROUNDS_KEPT = 128, 3, 8
_DRAWN = 256  # of the mined frames, in each step
_REDRAWN = 0.2  # of their noise
_NEARLY_FAILS = 3.0  # a margin, as an LLR
# The loss is ln waterfall + this · ln floor, so halving the floor is worth 10% of the waterfall.
_FLOOR_WEIGHT = 0.15


class FloorTrainer(PracticalTrainer):
    """Trains on rare failures that it mines at the Eb/N0 `floor_db`, as well as on hard frames.

    It keeps its last weights, as training frames show no floor.
    """

    shares_kept = ()

    def __init__(
        self, decoder: nn.Module, stream: FrameStream, m: int, settings: Training, baseline: Decoder
    ) -> None:
        super().__init__(decoder, stream, m, settings, baseline)
        channel = stream.channel.changed(ebn0_db=settings.floor_db)
        self._floor = dataclasses.replace(stream, channel=channel)
        self._mined: Arrays = {}

    @override
    def run(self, checkpoints: Checkpointer, goes_on: GoesOn = lambda step: True) -> int:
        """Trains the decoder. Checkpoints hold what was mined, so resuming changes nothing."""
        self._mined = checkpoints.arrays
        return super().run(checkpoints, goes_on)

    @override
    def find_gradients(self, step: int) -> None:
        with progress.portion(0, 0):
            # A step that is stopped starts again, so it changes nothing until its frames are there.
            mined = self._mined if step % STEPS_A_ROUND else self._after_round(step)
            parts = [(self.hard_frames(step)[0], 1.0), (self._near(mined, step), _FLOOR_WEIGHT)]
        self._mined.update(mined)
        losses = [weight * _relative(self.loss(frames)) for frames, weight in parts if len(frames)]
        if losses:
            self.descend(sum(losses[1:], losses[0]))
        else:
            self.optimiser.zero_grad()

    def _trials(self, name: str) -> Trials:
        stream = dataclasses.replace(self._floor, name=f"floor/{name}")
        return Trials(self.decoder, stream, device=self.device)

    def _after_round(self, step: int) -> Arrays:
        """Mines the decoder's failures, and returns what is to be kept, without storing it.

        "kinds" has the means of the noise that cause them. "noise" and "symbols" have the failed
        frames of this round and recent ones, newest first.
        """
        trials = self._trials(f"mining/{step}")
        kinds = find_kinds(trials, _SEARCHED, self._mined.get("kinds"))
        shifts = in_all_rotations(trials, kinds)
        runs = [split(trials, shifts, _MINED)[0] for _ in range(_RUNS)]
        found = [copied(trials, run, _MINED).failures for run in runs if run.weights.any()]
        if self._mined:
            found.append(Noisy(self._mined["noise"], self._mined["symbols"]))
        failures = Noisy.joined([trials.draw(0), *found])[: _MINED * _RUNS * _ROUNDS_KEPT]
        return {"kinds": kinds.means.toarray(), **vars(failures)}

    def _near(self, mined: Arrays, step: int) -> Frames:
        """Draws new frames near some mined ones, and returns those that fail or nearly fail."""
        trials, near = self._trials(str(step)), Noisy(mined["noise"], mined["symbols"])
        near = near[trials.random.permutation(len(near))[:_DRAWN]]
        is_redrawn = trials.random.random(near.noise.shape, np.float32) < _REDRAWN
        np.copyto(near.noise, trials.normal(*near.noise.shape), where=is_redrawn)
        return trials.frames(near[trials.margins(near) < _NEARLY_FAILS]).to(self.device)


def _relative(loss: Tensor) -> Tensor:
    """Scales the loss so that it has the gradient of ln loss."""
    return loss / loss.detach().abs().clamp(min=1e-12)
