"""One point of an error-rate curve, simulated until a set number of frames have failed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from torch import nn

from gbench.core.files import Json
from gbench.core.stats import Moments, interval
from gbench.decoding.curves.settings import GROUPS, RATES
from gbench.decoding.frames import Frames, FrameStream
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.measure import chunk_frames, frame_errors

Judge = Callable[[Frames], NDArray[np.float64]]  # gives a loss in [0, 1] for each frame

_FAILURES_LISTED = 1000


@dataclass(frozen=True)
class Tally:
    """One decoder's counts of frames and errors at one point of a curve.

    They are integers, so resuming a run changes nothing.
    """

    frames: int = 0
    frame_errors: int = 0
    half_bits: int = 0  # a wrong bit counts 2, and a tie 1
    half_bit_squares: int = 0
    # The frame errors and half bits of each group, if they are known.
    groups: list[list[int]] | None = field(default_factory=lambda: [[0] * GROUPS] * 2)
    failed: list[int] | None = field(default_factory=list)  # the first failed frames, if known

    def after(self, shares: NDArray[np.float64], n: int, wanted_errors: int) -> "Tally":
        """Returns a new tally with more frames added, up to the failure that makes `wanted_errors`.

        `shares` [frames] holds each new frame's share of wrong bits, of the n that count. A frame
        has failed if that is not 0. Frames after the last wanted failure are left out.
        """
        failed = np.flatnonzero(shares)[: wanted_errors - self.frame_errors]
        is_last = self.frame_errors + len(failed) == wanted_errors
        sizes = np.rint(shares[failed] * 2 * n).astype(np.int64)
        numbers = self.frames + failed
        group = numbers % GROUPS
        added = np.array([np.bincount(group, each, GROUPS) for each in (None, sizes)], np.int64)
        return Tally(
            self.frames + (int(failed[-1]) + 1 if is_last else len(shares)),
            self.frame_errors + len(failed),
            self.half_bits + int(sizes.sum()),
            self.half_bit_squares + int(np.square(sizes).sum()),
            self.groups and (added + self.groups).tolist(),
            None if self.failed is None else (self.failed + numbers.tolist())[:_FAILURES_LISTED],
        )

    def rates(self, n: int) -> Json:
        """Returns the counts, and the BER and FER with 95% intervals, for n counted bits a frame.

        Both come from Clopper and Pearson's limits, which stay valid when a run stops exactly
        at its r-th failure: the lower one is then exact, and the upper one has a failure to spare.
        """
        ber = Moments(self.frames, self.half_bits / (2 * n), self.half_bit_squares / (2 * n) ** 2)
        fer = Moments(self.frames, self.frame_errors, self.frame_errors)
        rates = (ber.mean, *interval(ber), fer.mean, *interval(fer))
        return {
            "frames": self.frames,
            "frame_errors": self.frame_errors,
            "bit_errors": self.half_bits / 2,
            **dict(zip(RATES, rates, strict=True)),
            "estimator": "monte_carlo",
        }


def simulate(
    decoders: Mapping[str, nn.Module],
    stream: FrameStream,
    wanted_errors: int,
    max_frames: int,
    early_stop: bool = False,
    start: Mapping[str, Tally] | None = None,
    judges: Mapping[str, Judge] | None = None,
) -> Iterator[dict[str, Tally]]:
    """Runs decoders on the same frames of `stream`, and yields all their tallies after each chunk.

    Each decoder goes on from its tally in `start`, if it has one, and stops at `wanted_errors`
    failed frames or at `max_frames`. Nothing is yielded if all have stopped already. One whose name
    is in `judges` gets each frame's loss from that function, and not from its wrong bits.
    """
    judges = judges or {}
    tallies, code = dict.fromkeys(decoders, Tally()) | dict(start or {}), stream.code
    while going := {
        name: tally.frames
        for name, tally in tallies.items()
        if tally.frame_errors < wanted_errors and tally.frames < max_frames
    }:
        first = min(going.values())
        names = [name for name, frames in going.items() if frames == first]
        end = min([max_frames, *(frames for frames in going.values() if frames > first)])
        size = min(chunk_frames(decoders[name], code) for name in names)
        count = min(max(2 * BLOCK, first), size, end - first)
        plain = {name: decoders[name] for name in names if name not in judges}
        errors = frame_errors(
            [*plain.values()], stream, first, count, early_stop=early_stop, soft=False
        )
        losses = dict(zip(plain, errors[:, 0], strict=True))
        if judged := set(names) - plain.keys():
            drawn = stream.take(count, first // BLOCK)
            losses |= {name: judges[name](drawn) for name in judged}
        for name, shares in losses.items():
            tallies[name] = tallies[name].after(shares, len(code.counted), wanted_errors)
        yield dict(tallies)
