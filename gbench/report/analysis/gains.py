"""The gain in dB that a decoder has over each baseline, with an interval from paired frames.

The interval adds two errors. The frames' error comes from leaving out groups of frames, from both
decoders alike, or next to a rare-event estimate from the two points' own intervals. That of
interpolation is the range that the curves' other points leave open, which shrinks with the square
of their distance.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from gbench.core.files import Json
from gbench.decoding.curves.formulas import FORMULAS, formula_at
from gbench.decoding.curves.settings import BASELINES, DEFAULT_BASELINES, GROUPS, axis_of
from gbench.report.analysis.estimates import jackknife_variance
from gbench.report.analysis.interpolation import Point, Span, crossing_at, crossing_span

_RANGES = {"bsc": (-0.49, 0.0), "bec": (-1.0, 0.0)}  # of -p
_FEWEST_ERRORS = 10  # of a point that is to show how its curve bends


@dataclass(frozen=True)
class _Crossing:
    """Where a curve falls to the target rate, and how surely. `at` is None if it does not."""

    at: float | None = None
    # Where it lies with each group of frames left out in turn (the jackknife). Every decoder loses
    # the same frames, so the noise that they share cancels in a gain.
    shifts: NDArray[np.float64] | None = None
    variance: float | None = None  # for points that share no frames with any other
    points: Sequence[Point] = ()  # of the curve. A formula has none, and needs none
    pair: Sequence[Point] = ()  # the two between which it crosses

    def span(self, target: float) -> Span:
        """Returns the range that interpolation leaves for `at`."""
        assert self.at is not None
        return crossing_span(self.points, target) or (self.at, self.at)


def gains(rows: Sequence[Json], rate: str, target: float) -> Json:
    """Returns a row of gains.csv: one job's gain over each baseline, with a 95% interval.

    `rows` are the curve's points for the job and its baselines. A gain is the Eb/N0 in dB that the
    job saves, or the further p that it bears, where `rate` ("ber" or "fer") falls to `target`. It
    is never extrapolated, and is None if either curve does not cross the target.
    """
    axis = axis_of(rows[0])
    sign, unit = (-1, "p") if axis == "p" else (1, "db")
    rows = [row | {"quiet": sign * row[axis]} for row in rows]
    curves = {role: [row for row in rows if row["role"] == role] for role in ("job", *BASELINES)}
    crossings = {
        role: (_solved if role in FORMULAS else _crossing)(curve, rate, target)
        for role, curve in curves.items()
        if curve or role in DEFAULT_BASELINES
    }
    found = {"job_id": rows[0]["job_id"], "job": rows[0]["job"], f"target_{rate}": target}
    own = crossings.pop("job")
    found[axis] = None if own.at is None else sign * own.at
    for role, other in crossings.items():
        gain = None if own.at is None or other.at is None else other.at - own.at
        half = _half_width(own, other)
        found[f"gain_over_{role}_{unit}"] = gain
        ends = [f"gain_over_{role}_{unit}_{end}" for end in ("lo", "hi")]
        found |= dict.fromkeys(ends)
        if gain is not None and half is not None:
            low, high = _interpolated(own, other, target, gain)
            found |= zip(ends, (low - half, high + half), strict=True)
    found["compared_with"] = " ".join(role for role in crossings if curves[role])
    return found


def _interpolated(own: _Crossing, other: _Crossing, target: float, gain: float) -> Span:
    """The range of the gain that interpolation leaves.

    Curves that lie close together bend alike, so their errors mostly cancel. The gain then lies
    between those at the rates of the job's two points, where little needs interpolating.
    """
    (own_low, own_high), (other_low, other_high) = own.span(target), other.span(target)
    low, high = other_low - own_high, other_high - own_low
    at_points = [(crossing_span(other.points, rate), x) for x, rate in own.pair]
    if all(span for span, _ in at_points):
        ends = [gain, *(end - x for span, x in at_points for end in span or ())]
        low, high = max(low, min(ends)), min(high, max(ends))
    return low, high


def _half_width(*pair: _Crossing) -> float | None:
    """Returns half the width of the 95% interval on the difference of two crossings.

    It is None if the noise of either is unknown.
    """
    if any(each.shifts is None and each.variance is None for each in pair):
        return None
    first, second = (np.zeros(GROUPS) if each.shifts is None else each.shifts for each in pair)
    variance = jackknife_variance(first - second) + sum(each.variance or 0 for each in pair)
    return float(scipy.special.stdtrit(GROUPS - 1, 0.975)) * math.sqrt(variance)


def _solved(curve: Sequence[Json], rate: str, target: float) -> _Crossing:
    """Solves a formula's curve for where `rate` falls to `target`, exactly wherever its points lie.

    The crossing is empty if the formula has no such rate or never reaches the target.
    """
    row = curve[0]
    ends = _RANGES.get(row["channel"], (-10.0, 100.0))

    def excess(quiet: float) -> float:
        return float(formula_at(row, -quiet if axis_of(row) == "p" else quiet)[rate] - target)

    if row[rate] is None or not excess(ends[0]) > 0 > excess(ends[1]):
        return _Crossing()
    return _Crossing(scipy.optimize.brentq(excess, *ends), variance=0.0)


def _crossing(curve: Sequence[Json], rate: str, target: float) -> _Crossing:
    """Interpolates where a simulated curve's `rate` falls to `target`, and estimates its noise.

    The position is along the rows' `quiet`, which is Eb/N0 or -p. The crossing is empty if no two
    neighbouring points enclose the target.
    """
    known = sorted((row for row in curve if row[rate] is not None), key=lambda row: row["quiet"])
    for pair in itertools.pairwise(known):
        if (at := crossing_at([(row["quiet"], row[rate]) for row in pair], target)) is not None:
            sure = (row for row in known if row in pair or _shows_the_bend(row))
            points, two = ([(row["quiet"], row[rate]) for row in rows] for rows in (sure, pair))
            if all(row.get("groups") for row in pair):
                return _Crossing(at, _jackknife(pair, rate, target), None, points, two)
            is_rare = any(row.get("estimator") == "rare" for row in pair)
            return _Crossing(at, None, _variance(pair, rate, at) if is_rare else None, points, two)
    return _Crossing()


def _shows_the_bend(row: Json) -> bool:
    return row.get("estimator") == "rare" or (row.get("frame_errors") or 0) >= _FEWEST_ERRORS


def _jackknife(pair: Sequence[Json], rate: str, target: float) -> NDArray[np.float64] | None:
    logs = []
    for row in pair:
        counts = np.array(row["groups"][1 if rate == "ber" else 0], float)
        frames = (row["frames"] - 1 - np.arange(len(counts))) // len(counts) + 1
        kept = (1 - counts / counts.sum()) / (1 - frames / row["frames"])
        if not (kept > 0).all():
            return None
        logs.append(np.log(row[rate] * kept))
    if not (logs[0] > logs[1]).all():
        return None
    share = (logs[0] - math.log(target)) / (logs[0] - logs[1])
    return np.asarray(pair[0]["quiet"] + share * (pair[1]["quiet"] - pair[0]["quiet"]))


def _variance(pair: Sequence[Json], rate: str, at: float) -> float:
    """Returns the crossing's variance by the delta method, from the two points' own intervals."""
    slope = math.log(pair[0][rate] / pair[1][rate])
    errors = [math.log(row[f"{rate}_hi"] / row[f"{rate}_lo"]) / (2 * 1.96) for row in pair]
    levers = [row["quiet"] - at for row in reversed(pair)]
    return float(np.square(np.multiply(errors, levers) / slope).sum())
