"""One point of an error-rate curve, simulated until a set number of frames have failed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gbench.decoding.decoder import Decoder
from gbench.decoding.frames import FrameStream
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.measure import chunk_frames, frame_errors
from gbench.files import Json
from gbench.stats import Moments, interval


@dataclass(frozen=True)
class Tally:
    """Whole numbers, so that it does not matter where a run was interrupted."""

    frames: int = 0
    frame_errors: int = 0
    half_bits: int = 0  # a wrong bit counts 2, and a tie 1
    half_bit_squares: int = 0

    def rates(self, n: int) -> Json:
        """BER and FER with 95% intervals.

        Clopper and Pearson's interval stays valid when a run stops exactly at its r-th failure.
        BER is FER times the mean size of a failure, and the stopping rule does not look at
        sizes, so the product of an interval for each, at 97.5%, is as valid as they are.
        """
        failures = Moments(self.frames, self.frame_errors, self.frame_errors)
        sizes = Moments(
            self.frame_errors, self.half_bits / (2 * n), self.half_bit_squares / (2 * n) ** 2
        )
        ber_low, ber_high = np.multiply(interval(failures, 0.025), interval(sizes, 0.025)).tolist()
        fer_low, fer_high = interval(failures)
        return {
            "frames": self.frames,
            "frame_errors": self.frame_errors,
            "bit_errors": self.half_bits / 2,
            "ber": sizes.total / self.frames,
            "ber_lo": ber_low,
            "ber_hi": ber_high,
            "fer": failures.mean,
            "fer_lo": fer_low,
            "fer_hi": fer_high,
        }


def simulate(
    decoder: Decoder,
    stream: FrameStream,
    wanted_errors: int,
    max_frames: int,
    early_stop: bool = False,
    tally: Tally | None = None,
) -> Iterator[Tally]:
    """Goes on from `tally`, and yields the tally after each chunk of frames."""
    tally = tally or Tally()
    while tally.frame_errors < wanted_errors and tally.frames < max_frames:
        count = min(max(2 * BLOCK, tally.frames), chunk_frames(decoder), max_frames - tally.frames)
        shares = frame_errors([decoder], stream, tally.frames, count, early_stop=early_stop)[0, 0]
        failed = np.flatnonzero(shares)[: wanted_errors - tally.frame_errors]
        if tally.frame_errors + len(failed) == wanted_errors:
            count = int(failed[-1]) + 1
        sizes = np.rint(shares[failed] * 2 * decoder.code.n).astype(np.int64)
        tally = Tally(
            tally.frames + count,
            tally.frame_errors + len(failed),
            tally.half_bits + int(sizes.sum()),
            tally.half_bit_squares + int(np.square(sizes).sum()),
        )
        yield tally
