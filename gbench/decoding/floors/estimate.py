"""Joins independent runs of splitting into rates with intervals, or says why they give none.

A run's estimate is a product of many factors, so it is roughly lognormal: most runs lie below the
truth, and a few far above. Student's interval then lies too low. So each end is the wider of
Student's and of Zou and Donner's for the mean of a lognormal law.

A dozen runs can still miss the far tail, and at a nominal 95% the intervals covered known rates
only 93 times in 100. So both are taken at 99%, to give an interval that covers at least 95%.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, stdtrit

from gbench.core.files import Json
from gbench.decoding.floors.splitting import Population

FEWEST_RUNS, MOST_RUNS = 12, 24
_SETTLED = 2.0  # the span of an interval, as a factor, at which no more runs are made
_WIDEST = 10.0  # and the span above which it is no estimate
_TAIL = 0.005  # the nominal chance that the truth lies beyond one end of the interval
_FEWEST_ANCESTORS = 16
_LONGEST_LAG = 2.0  # which takes 55 independent failures, about as many as a run starts from
_LEAST_FER = 1e-100  # whose square is still a float


@dataclass(frozen=True)
class Run:
    """The FER and BER that one run of splitting estimates, and two measures of its reliability."""

    fer: float
    ber: float
    ancestor_squares: float  # Σ over its drawn frames of (the weight of their descendants)²
    lag: float = 0.0  # the mean of its failures', as `splitting` defines it

    @classmethod
    def of(cls, population: Population, bit_error_rate: float) -> "Run":
        """Summarises a run's weighted failures. The FER is the sum of their weights.

        `bit_error_rate` is the mean share of wrong bits in a failed frame, so the BER is that times
        the FER.
        """
        _, family = np.unique(population.ancestors, return_inverse=True)
        fer, squares = population.weights.sum(), np.square(np.bincount(family, population.weights))
        lag = np.average(population.lags, weights=population.weights)
        return cls(float(fer), float(fer * bit_error_rate), float(squares.sum()), float(lag))


def is_enough(runs: Sequence[Run]) -> bool:
    """Whether to stop: from 12 runs on if the FER's interval is within a factor of 2, or at 24."""
    is_settled = len(runs) >= FEWEST_RUNS and _span([run.fer for run in runs]) <= _SETTLED
    return is_settled or len(runs) >= MOST_RUNS


def rates(runs: Sequence[Run]) -> Json:
    """Returns the runs' mean "ber" and "fer", and their 95% intervals in "ber_lo", "ber_hi", etc.

    It returns only "withheld", with the reason, if the runs found no failure, disagree, mix too
    slowly, rest on too few failures or give a FER below 1e-100.
    """
    if reason := _doubt(runs):
        return {"withheld": reason}
    found: Json = {}
    for rate in ("ber", "fer"):
        values = [getattr(run, rate) for run in runs]
        low, high = _interval(values)
        limits = {"": float(np.mean(values)), "_lo": low, "_hi": high}
        found |= {rate + end: min(1.0, value) for end, value in limits.items()}
    return found


def _interval(values: Sequence[float]) -> tuple[float, float]:
    """Returns an interval on the mean of positive rates, nominally at 99% so as to cover 95%."""
    count, mean, logs = len(values), float(np.mean(values)), np.log(values)
    student = stdtrit(count - 1, 1 - _TAIL) / math.sqrt(count)
    plain = student * np.std(np.divide(values, mean), ddof=1)
    # A lognormal law has the mean exp(μ + σ²/2), and both terms have exact intervals.
    half = logs.var(ddof=1) / 2
    of_half = half * ((count - 1) / chdtri(count - 1, [_TAIL, 1 - _TAIL]) - 1)
    down, up = np.hypot(student * logs.std(ddof=1), of_half)
    low = min(math.log(mean) - plain, logs.mean() + half - down)
    high = max(math.log(mean) + plain, logs.mean() + half + up)
    return math.exp(low), math.exp(min(high, 0))


def _span(values: Sequence[float]) -> float:
    """Returns the ratio of the interval's upper end to its lower, infinite if a value is near 0."""
    if min(values) < _LEAST_FER**2:
        return math.inf
    low, high = _interval(values)
    return high / low


def _doubt(runs: Sequence[Run]) -> str:
    fers = [run.fer for run in runs]
    if not any(fers):
        return "it found no failure"
    if max(fers) < _LEAST_FER:
        return f"the FER is below {_LEAST_FER:g}"
    if np.average([run.lag for run in runs], weights=fers) > _LONGEST_LAG:
        return "its walks among the failures mix too slowly, which would make it too low"
    if _span(fers) > _WIDEST or 2 * max(fers) > sum(fers):
        return f"its {len(runs)} runs disagree, from {min(fers):.1e} to {max(fers):.1e}"
    ancestors = sum(fers) ** 2 / sum(run.ancestor_squares for run in runs)
    if ancestors < _FEWEST_ANCESTORS:
        return f"it has seen too few kinds of failure: its weight lies on about {ancestors:.0f}"
    return ""
