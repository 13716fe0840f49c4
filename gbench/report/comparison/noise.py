"""Tests each quantity at each point for a difference beyond the noise of seeds and samples.

Bounds are compared on a log scale. With one seed on each side, errors are tested against the
samples' noise alone, which raises more false alarms, and the bounds of different models are not
judged. A folder with no sweep.json shows only the settings that have a column.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from gbench.report.comparison.pair import Pair
from gbench.report.results import Frame, is_ok

# The chance of a false alarm in a whole comparison, which its tests share equally. It is below the
# promised 5%, since seeds are not quite normal and a verdict may be reversed too.
FALSE_ALARMS = 0.03
# One model's bound comes out this much alike on two machines.
BOUND_TOLERANCE = 0.002
_ERRORS = ("train_error", "test_error", "gap", "gap_paired", "certificate")
_SAME_MODEL = 1e-3  # how alike its errors and its loss then are


@dataclass(frozen=True)
class Difference:
    """One quantity's means at one point. A bound's means are geometric."""

    point: str
    quantity: str
    first: float | None
    second: float | None
    allowed: float | None  # the largest difference that noise explains; a factor for a bound
    verdict: str  # agrees, differs, or too few seeds


@dataclass(frozen=True)
class _Samples:
    """A quantity's values over the seeds of one point, in either sweep. Bounds are logarithms."""

    point: str
    first: NDArray[np.float64]
    second: NDArray[np.float64]
    floor: float  # the least deviation that a seed can have
    is_exact: bool  # whether both come from the same models, so that nothing may differ

    @property
    def freedom(self) -> int:
        return 0 if self.is_exact else len(self.first) + len(self.second) - 2

    @property
    def squares(self) -> float:
        """About each sweep's own mean, in units of the floor."""
        own = sum(float(((x - x.mean()) ** 2).sum()) for x in (self.first, self.second))
        return 0.0 if self.is_exact else own / self.floor**2


def differences(pair: Pair) -> list[Difference]:
    """Of the errors, the gap, the certificate and each bound, where both sweeps have them."""
    found: list[Difference] = []
    samples: dict[str, list[_Samples]] = {}
    points = list(pair.points())
    for point, first, second in points:
        usable = [rows[is_ok(rows)] for rows in (first, second)]
        if usable[0].empty != usable[1].empty:
            counts = len(usable[0]), len(usable[1])
            found.append(Difference(point, "usable runs", *counts, None, "differs"))
        elif not usable[0].empty:
            found += _lost_bounds(point, *usable)
            for quantity, each in _samples_at(point, *usable):
                samples.setdefault(quantity, []).append(each)
    tests = sum(not each.is_exact for own in samples.values() for each in own)
    for quantity, own in samples.items():
        found += _judged(quantity, own, FALSE_ALARMS / max(tests, 1))
    order = {point: place for place, (point, *_) in enumerate(points)}
    return sorted(found, key=lambda difference: order[difference.point])


def _lost_bounds(point: str, first: Frame, second: Frame) -> Iterator[Difference]:
    """Bounds that both sweeps tried, and that only one of them found to apply."""
    for status in (name for name in first if name.startswith("status_") and name in second):
        name = f"bound_{status.removeprefix('status_')}"
        values = [rows.reindex(columns=[name])[name].dropna() for rows in (first, second)]
        means = [own.mean() if len(own) else None for own in values]
        if all(rows[status].notna().all() for rows in (first, second)) and means.count(None) == 1:
            yield Difference(point, name, means[0], means[1], None, "differs")


def _samples_at(point: str, first: Frame, second: Frame) -> Iterator[tuple[str, _Samples]]:
    twins = _twins(first, second)
    methods = {str(x) for rows in (first, second) for x in rows.get("certificate_method", [])}
    for name in (name for name in first if name in second):
        is_bound = name.startswith("bound_")
        if not (is_bound or name in _ERRORS) or (name == "certificate" and len(methods) > 1):
            continue
        sweeps = twins if is_bound and twins else (first, second)
        columns = [rows[name].to_numpy(float) for rows in sweeps]
        values = [column[~np.isnan(column)] for column in columns]
        if is_bound:
            values = [np.log(own.clip(1e-300, 1e300)) for own in values]
        floor = BOUND_TOLERANCE if is_bound else _sampling_noise(name, first, second)
        if all(map(len, values)):
            yield name, _Samples(point, values[0], values[1], floor, is_bound and bool(twins))


def _sampling_noise(name: str, *sweeps: Frame) -> float:
    """What the samples alone give one seed. An error has the noise of the plain gap, at most."""
    variances = [
        rows["gap_paired_se" if name == "gap_paired" else "gap_se"].pow(2).mean() for rows in sweeps
    ]
    return math.sqrt(np.nanmax([*variances, 1e-18]))


def _twins(first: Frame, second: Frame) -> tuple[Frame, Frame] | None:
    """The rows of the seeds that both have, if each such seed trained the same model twice."""
    first, second = (rows.set_index(rows["seed"].fillna(0)) for rows in (first, second))
    seeds = first.index.intersection(second.index)
    first, second = first.loc[seeds], second.loc[seeds]
    columns = [name for name in ("train_error", "test_error", "train_loss") if name in first]
    is_same = np.allclose(first[columns], second[columns], _SAME_MODEL, 0, equal_nan=True)
    return (first, second) if len(seeds) and is_same else None


def _judged(quantity: str, samples: list[_Samples], level: float) -> Iterator[Difference]:
    """Student's test. A few seeds can agree by luck, so the sweep's usual noise is a floor too."""
    is_bound = quantity.startswith("bound_")
    freedom = sum(each.freedom for each in samples)
    usual = max(1.0, sum(each.squares for each in samples) / max(freedom, 1))
    for each in samples:
        means = [float(each.first.mean()), float(each.second.mean())]
        own = each.squares / max(each.freedom, 1)
        count = math.sqrt(1 / len(each.first) + 1 / len(each.second))
        # With one seed on each side, only the samples' noise is known.
        degrees = each.freedom if own > usual else freedom or math.inf
        allowed = stats.t.isf(level / 2, degrees) * each.floor * math.sqrt(max(own, usual)) * count
        allowed = BOUND_TOLERANCE if each.is_exact else float(allowed)
        verdict = "differs" if abs(means[0] - means[1]) > allowed else "agrees"
        if not is_bound:
            yield Difference(each.point, quantity, means[0], means[1], allowed, verdict)
        elif each.is_exact or freedom:
            first, second, factor = (math.exp(min(x, 700)) for x in (*means, allowed))
            yield Difference(each.point, quantity, first, second, factor, verdict)
        else:
            first, second = map(math.exp, means)
            yield Difference(each.point, quantity, first, second, None, "too few seeds")
