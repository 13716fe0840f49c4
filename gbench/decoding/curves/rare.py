"""A curve's point by the rare-event method, with its runs kept so that it can go on."""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from gbench.core import progress
from gbench.core.files import Arrays, Json, digest, read_arrays, write_arrays
from gbench.core.stats import Moments, interval
from gbench.decoding.curves.settings import RATES, Curve
from gbench.decoding.curves.simulation import Tally
from gbench.decoding.floors import estimate
from gbench.decoding.floors.estimate import Run
from gbench.decoding.floors.search import fails_on_helpful_noise, find_kinds, in_all_rotations
from gbench.decoding.floors.shifts import Shifts
from gbench.decoding.floors.splitting import Level, copied, split
from gbench.decoding.floors.trials import Floats, Trials
from gbench.decoding.frames import Frames, FrameStream
from gbench.decoding.measure import errors_on
from gbench.errors import DamagedFileError

_SIZE_AN_ERROR, _SIZES = 5, (64, 4096)  # a population's size per wanted error, and its range
_MOST_VALUES = 2**21  # in a population's noise, so that it fits in memory for a long code
_FRAMES_KEPT = 32  # of each run
_CONTRADICTS = 1e-4  # the level at which the plain frames overrule an estimate
_METHOD = 2  # a part of each key, so that runs of two methods are never joined


@dataclass(frozen=True)
class RarePoint:
    """One decoder's rare-event estimate at one point of a curve, as far as it has got.

    It holds the independent runs of splitting, some of their failed frames, the shifts of the noise
    that guided them, and the levels of noise that the pilot run chose.
    """

    key: str
    runs: list[Run]
    arrays: Arrays  # `llr` and `symbols` of the failures, and the kinds' `means` and `shares`
    pilot: Sequence[Level] = ()

    def rates(self, plain: Tally) -> Json:
        """Returns a row's BER and FER with 95% intervals, to replace the plain simulation's.

        If the runs are unreliable, or the `plain` counts contradict them, the rates are None and
        "withheld" says why.
        """
        found = estimate.rates(self.runs)
        errors = plain.frame_errors
        low, high = interval(Moments(plain.frames, errors, errors), _CONTRADICTS)
        if "fer" in found and not (found["fer_lo"] <= high and low <= found["fer_hi"]):
            reason = f"{errors} errors in {plain.frames:,} plain frames contradict it"
            found = {"withheld": reason}
        return dict.fromkeys(RATES) | found | {"estimator": "rare", "groups": None}

    def failures(self) -> tuple[Frames, np.typing.NDArray[np.float64]]:
        """Returns the kept failed frames, and the share of the FER that each stands for."""
        fers = np.repeat([run.fer for run in self.runs if run.fer], _FRAMES_KEPT)
        frames = Frames(*(torch.from_numpy(self.arrays[name]) for name in ("llr", "symbols")))
        return frames, fers / (fers.sum() or 1)


def rare_point(
    decoder: nn.Module,
    stream: FrameStream,
    curve: Curve,
    counts_key: str,
    earlier: list[RarePoint],
    job_folder: Path,
    known: dict[str, RarePoint],
) -> RarePoint:
    """Estimates a decoder's rates at one point by splitting, and returns the finished runs.

    Each run is saved in the job's folder, under a name made from `counts_key`, and only missing
    runs are made. `known` caches finished points by key, and gains this one. The search also tries
    the kinds of failure of the `earlier` decoders at this point, so that a decoder does not look
    better than those only because its own search missed one.
    """
    key = digest([counts_key, [each.key for each in earlier], _METHOD])
    if key in known:
        return known[key]
    path = job_folder / "curves" / f"{key}.safetensors"
    size = min(_SIZE_AN_ERROR * curve.frame_errors, _MOST_VALUES // stream.code.n)
    size = int(np.clip(size, *_SIZES))

    def trials(name: str, both_ways: bool) -> Trials:
        own = dataclasses.replace(stream, name=f"{stream.name}/rare/{name}")
        return Trials(decoder, own, curve.early_stop, both_ways=both_ways)

    with progress.portion(0, 0):
        both_ways = fails_on_helpful_noise(trials("probe", False))
        if (found := _read(path, key)) is None:
            means = np.vstack([each.arrays["means"] for each in earlier]) if earlier else None
            found = _start(trials("search", both_ways), key, size, means)
    kinds = Shifts.of(found.arrays["means"], found.arrays["shares"])
    shifts = in_all_rotations(trials("search", both_ways), kinds)
    while not estimate.is_enough(found.runs):
        done = min(1.0, len(found.runs) / estimate.FEWEST_RUNS)
        with progress.portion(done, min(1.0, done + 1 / estimate.FEWEST_RUNS)):
            found = _after_run(found, trials(str(len(found.runs)), both_ways), shifts, size)
        notes = {"runs": list(map(vars, found.runs)), "pilot": list(map(vars, found.pilot))}
        write_arrays(path, found.arrays, notes)
    known[key] = found
    return found


def _read(path: Path, key: str) -> RarePoint | None:
    with contextlib.suppress(FileNotFoundError, DamagedFileError):
        arrays, notes = read_arrays(path)
        runs = [Run(**run) for run in notes["runs"]]
        return RarePoint(key, runs, arrays, [Level(**level) for level in notes["pilot"]])
    return None


def _start(trials: Trials, key: str, size: int, known: Floats | None) -> RarePoint:
    kinds, none = find_kinds(trials, size, known), np.zeros((0, trials.code.n), np.float32)
    arrays = {"means": kinds.means.toarray(), "shares": kinds.shares}
    pilot = split(trials, in_all_rotations(trials, kinds), size)[1]
    return RarePoint(key, [], arrays | {"llr": none, "symbols": none}, pilot)


def _after_run(found: RarePoint, trials: Trials, shifts: Shifts, size: int) -> RarePoint:
    population = split(trials, shifts, size, found.pilot)[0]
    if not population.weights.any():
        return dataclasses.replace(found, runs=[*found.runs, Run(0.0, 0.0, 0.0)])
    frames = trials.frames(copied(trials, population, size).failures)
    bit_error_rate = errors_on(trials.decoder, trials.code, frames, trials.early_stop)[0].mean()
    kept = trials.frames(copied(trials, population, _FRAMES_KEPT).failures)
    arrays = {name: np.vstack([found.arrays[name], x.numpy()]) for name, x in vars(kept).items()}
    runs = [*found.runs, Run.of(population, bit_error_rate)]
    return dataclasses.replace(found, runs=runs, arrays=found.arrays | arrays)
