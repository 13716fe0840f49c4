"""Estimates with 95% intervals, and the measured gap at each point of a sweep."""

import math
import statistics
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from gbench.report.analysis.results import Frame, figure

Verdict = Literal["holds", "does not hold", "too noisy to say"]
# A train error below this share of the test error can fall no further, so the gap stops growing.
SATURATED = 0.1


@dataclass(frozen=True)
class Estimate:
    """A value and its interval.

    >>> print(Estimate(2, 1, 4), "and", Estimate(0).exp())
    2 [1, 4] and 1 (too few seeds for an interval)
    """

    value: float
    low: float = -math.inf
    high: float = math.inf

    def verdict(self, low: float = -math.inf, high: float = math.inf) -> Verdict:
        """Judges the claim that the true value lies between `low` and `high`.

        It holds if the whole interval is within them, and does not hold if the whole interval is
        outside. Otherwise it is too noisy to say.
        """
        if low <= self.low and self.high <= high:
            return "holds"
        return "does not hold" if self.high < low or self.low > high else "too noisy to say"

    def exp(self) -> "Estimate":
        """Returns the estimate with the exponential taken of its value and of both its ends."""
        with np.errstate(over="ignore"):
            return Estimate(*np.exp([self.value, self.low, self.high]).tolist())

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "not determined"
        if self.high == math.inf and self.low in (0, -math.inf):
            return f"{figure(self.value)} (too few seeds for an interval)"
        if figure(self.low) == figure(self.high):
            return figure(self.value)
        return f"{figure(self.value)} [{figure(self.low)}, {figure(self.high)}]"


def around(value: float, standard_error: float, freedom: float) -> Estimate:
    """Returns `value` with Student's 95% interval, for `freedom` degrees of freedom.

    The interval is unbounded if `freedom` is below 1 or the standard error is not finite.
    """
    if freedom < 1 or not math.isfinite(standard_error):
        return Estimate(value)
    half = float(special.stdtrit(freedom, 0.975)) * standard_error
    return Estimate(value, value - half, value + half)


def jackknife_variance(left_out: Any) -> float:
    """Returns a statistic's variance from its values with each seed or group left out in turn.

    It is NaN for fewer than two values.
    """
    return float((len(left_out) - 1) * np.var(left_out)) if len(left_out) > 1 else math.nan


def mean_over_seeds(values: Any) -> Estimate:
    """Returns the mean and its 95% interval, from a Series with one value for each seed."""
    return around(float(values.mean()), float(values.sem()), len(values) - 1)


def exact_slope(x: Any, y: Any) -> Estimate:
    """Returns the least-squares slope of noise-free values, with an interval of no width.

    Points that are not finite are left out. The value is NaN unless two different x remain.
    """
    usable = np.isfinite(x) & np.isfinite(y)
    if len(set(x[usable])) < 2:
        return Estimate(math.nan)
    value = statistics.linear_regression([*map(float, x[usable])], [*map(float, y[usable])]).slope
    return Estimate(value, value, value)


def slope_over_seeds(x: Any, y: Any, seeds: Any) -> Estimate:
    """Returns the mean of each seed's least-squares slope of y on x, with its 95% interval.

    The three Series have an entry for each run. Points that share a seed are not independent, so
    they are not pooled in one fit.
    """
    slopes = [exact_slope(x[seeds == seed], y[seeds == seed]).value for seed in seeds.unique()]
    return mean_over_seeds(pd.Series(slopes).dropna())


def best_gaps(frame: Frame) -> Frame:
    """Returns the rows with the paired gap in `gap` and `gap_se`, for decoders that have weights.

    The paired gap has the untrained decoder's gap on the same frames subtracted, and so less noise.
    Other rows keep their plain gap, and `frame` is not changed.
    """
    if "gap_paired" not in frame:
        return frame
    paired = frame["gap_paired"].notna() & (frame["w"].notna() | (frame["n_params"] > 0))
    return frame.assign(
        gap=frame["gap"].mask(paired, frame["gap_paired"]),
        gap_se=frame["gap_se"].mask(paired, frame["gap_paired_se"]),
    )


def shares_test_set(frame: Frame) -> bool:
    """Whether all seeds test on the same samples, so that their noise does not average out."""
    return "split" in frame and not (frame["split"] == "random").all()


def gap_points(frame: Frame, key: str | list[str]) -> Frame:
    """Returns a row for each value of `key`, with the mean `gap` and its range, `low` to `high`.

    Decoders with weights use their paired gap. `se` is the larger of the standard errors `between`
    seeds and `within` them. A gap is `clear` if it is over two of those from 0, and `saturated` if
    the train error is below a tenth of the test error.
    """
    rows = best_gaps(frame).dropna(subset="gap")
    groups = rows.assign(variance=rows["gap_se"] ** 2).groupby(key)
    points = groups["gap"].agg(gap="mean", low="min", high="max", seeds="count", between="sem")
    points["gap"] = points["gap"].round(15)  # gaps that cancel leave a residue
    repeats = 1 if shares_test_set(frame) else points["seeds"]
    points["within"] = np.sqrt(groups["variance"].mean() / repeats)
    points["se"] = np.fmax(points["between"], points["within"])
    points["clear"] = points["gap"].abs() > 2 * points["se"]
    points["saturated"] = False
    if {"train_error", "test_error"} <= set(rows):
        points["saturated"] = groups["train_error"].mean() < SATURATED * groups["test_error"].mean()
    return points
