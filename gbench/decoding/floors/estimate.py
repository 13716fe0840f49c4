"""Joins independent runs of splitting into rates with intervals, or says why they give none.

The interval is Student's for the logarithm of the runs' mean. All runs share one search, so their
spread cannot show all of the error, and the interval also has the variance of a plain simulation to
`frame_errors` errors.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from gbench.core.files import Json
from gbench.decoding.floors.splitting import Population

FEWEST_RUNS, MOST_RUNS = 12, 24
_SETTLED = 2.0  # the span of an interval, as a factor, at which no more runs are made
_WIDEST = 10.0  # and the span above which it is no estimate
_FEWEST_ANCESTORS = 16
_LEAST_FER = 1e-100  # whose square is still a float


@dataclass(frozen=True)
class Run:
    """What one run found. Both rates are estimates of the true ones."""

    fer: float
    ber: float
    ancestor_squares: float  # Σ over its drawn frames of (the weight of their descendants)²

    @classmethod
    def of(cls, population: Population, bit_error_rate: float) -> "Run":
        """`bit_error_rate` is the share of wrong bits in the population's average failure."""
        _, family = np.unique(population.ancestors, return_inverse=True)
        fer, squares = population.weights.sum(), np.square(np.bincount(family, population.weights))
        return cls(float(fer), float(fer * bit_error_rate), float(squares.sum()))


def is_enough(runs: Sequence[Run]) -> bool:
    """Whether to make no more runs."""
    fers = [run.fer for run in runs]
    is_settled = len(runs) >= FEWEST_RUNS and any(fers) and _reach(fers) ** 2 <= _SETTLED
    return is_settled or len(runs) >= MOST_RUNS


def rates(runs: Sequence[Run], frame_errors: int) -> Json:
    """The mean BER and FER with 95% intervals, or in `withheld` why there are none.

    Runs share one search, so their spread cannot show all of their error. Each interval therefore
    also has the variance of a plain simulation to `frame_errors` errors.
    """
    if reason := _doubt(runs):
        return {"withheld": reason}
    found: Json = {}
    for rate in ("ber", "fer"):
        values = [getattr(run, rate) for run in runs]
        mean, reach = float(np.mean(values)), _reach(values, 1 / frame_errors)
        limits = {"": mean, "_lo": mean / reach, "_hi": mean * reach}
        found |= {rate + end: min(1.0, value) for end, value in limits.items()}
    return found


def _reach(values: Sequence[float], variance: float = 0.0) -> float:
    """The factor from the mean to either end of Student's interval for its logarithm."""
    variance += float(np.var(np.divide(values, np.mean(values)), ddof=1)) / len(values)
    return math.exp(stdtrit(len(values) - 1, 0.975) * math.sqrt(variance))


def _doubt(runs: Sequence[Run]) -> str:
    fers = [run.fer for run in runs]
    if not any(fers):
        return "it found no failure"
    if max(fers) < _LEAST_FER:
        return f"the FER is below {_LEAST_FER:g}"
    if _reach(fers) ** 2 > _WIDEST or 2 * max(fers) > sum(fers):
        return f"its {len(runs)} runs disagree, from {min(fers):.1e} to {max(fers):.1e}"
    ancestors = sum(fers) ** 2 / sum(run.ancestor_squares for run in runs)
    if ancestors < _FEWEST_ANCESTORS:
        return f"it has seen too few kinds of failure: its weight lies on about {ancestors:.0f}"
    return ""
