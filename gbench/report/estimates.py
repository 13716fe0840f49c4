"""Estimates with 95% intervals, and the verdict that an interval gives on a claim."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import stats

from gbench.report.results import Frame, figure

Verdict = Literal["holds", "does not hold", "too noisy to say"]

_EXPONENTS = np.linspace(-4, 4, 4001)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float = -math.inf
    high: float = math.inf

    def verdict(self, low: float = -math.inf, high: float = math.inf) -> Verdict:
        """On the claim that the true value lies between `low` and `high`."""
        if low <= self.low and self.high <= high:
            return "holds"
        return "does not hold" if self.high < low or self.low > high else "too noisy to say"

    def exp(self) -> "Estimate":
        with np.errstate(over="ignore"):
            return Estimate(*np.exp([self.value, self.low, self.high]).tolist())

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "not determined"
        if figure(self.low) == figure(self.high):
            return figure(self.value)
        return f"{figure(self.value)} [{figure(self.low)}, {figure(self.high)}]"


def around(value: float, standard_error: float, freedom: float) -> Estimate:
    if freedom < 1 or not math.isfinite(standard_error):
        return Estimate(value)
    half = float(stats.t.ppf(0.975, freedom)) * standard_error
    return Estimate(value, value - half, value + half)


def mean_over_seeds(values: Any) -> Estimate:
    return around(float(values.mean()), float(values.sem()), len(values) - 1)


def exact_slope(x: Any, y: Any) -> Estimate:
    """By least squares, of values without noise: the slope over this grid has none either."""
    usable = np.isfinite(x) & np.isfinite(y)
    if len(set(x[usable])) < 2:
        return Estimate(math.nan)
    value = float(stats.linregress(x[usable], y[usable]).slope)
    return Estimate(value, value, value)


def slope_over_seeds(x: Any, y: Any, seeds: Any) -> Estimate:
    """One slope for each seed: points that share a seed are not independent."""
    slopes = [exact_slope(x[seeds == seed], y[seeds == seed]).value for seed in seeds.unique()]
    return mean_over_seeds(pd.Series(slopes).dropna())


def gap_points(frame: Frame, key: str | list[str]) -> Frame:
    """For each value of `key`: the mean gap, its standard error, and its range over seeds.

    The error is the larger of that between seeds and that within them. Decoders use the paired
    gap, and draw new frames for each seed. Networks' seeds share their images, so averaging
    over seeds does not shrink that part.
    """
    trained = frame["w"].notna() & frame["gap_paired"].notna() if "gap_paired" in frame else None
    rows = frame.assign(value=frame["gap"], variance=frame["gap_se"] ** 2)
    if trained is not None:
        rows.loc[trained, "value"] = frame["gap_paired"]
        rows.loc[trained, "variance"] = frame["gap_paired_se"] ** 2
    groups = rows.dropna(subset="value").groupby(key)
    points = groups["value"].agg(gap="mean", low="min", high="max", seeds="count", between="sem")
    within = groups["variance"].mean() / (1 if trained is None else points["seeds"])
    points["se"] = np.fmax(points["between"], np.sqrt(within))
    points["clear"] = points["gap"].abs() > 2 * points["se"]
    return points


@dataclass(frozen=True)
class PowerLaw:
    """gap ≈ scale · x^exponent."""

    scale: float
    exponent: Estimate
    # Whether each point is within a factor of 1.5 of the law, give or take three standard errors.
    fits: bool = True

    def verdict(self, low: float, high: float) -> Verdict:
        """On the claim that the gap follows a power law with an exponent in this range."""
        return self.exponent.verdict(low, high) if self.fits else "does not hold"

    @classmethod
    def fit(cls, points: Frame) -> "PowerLaw":
        """Weighted least squares on the gaps themselves, so that one at or below 0 still counts.

        The interval holds the exponents whose best fit is not significantly worse than the best.
        """
        points = points[(points.index > 0) & points["se"].notna()]
        if len(points) < 2 or not (points["clear"] & (points["gap"] > 0)).any():
            return cls(math.nan, Estimate(math.nan))
        x, gap = points.index.to_numpy(float), points["gap"].to_numpy()
        se = np.maximum(points["se"].to_numpy(), 1e-6 * np.abs(gap).max())
        shapes, target = x ** _EXPONENTS[:, None] / se, gap / se
        scales = np.maximum(shapes @ target / np.square(shapes).sum(axis=1), 0)
        misfit = np.square(scales[:, None] * shapes - target).sum(axis=1)
        freedom = int(points["seeds"].sum()) - len(points) or math.inf
        plausible = _EXPONENTS[misfit <= misfit.min() + stats.t.ppf(0.975, freedom) ** 2]
        low = plausible[0] if plausible[0] > _EXPONENTS[0] else -math.inf
        high = plausible[-1] if plausible[-1] < _EXPONENTS[-1] else math.inf
        best = int(misfit.argmin())
        fitted = scales[best] * shapes[best]
        fits = bool(((target + 3 >= fitted / 1.5) & (target - 3 <= fitted * 1.5)).all())
        exponent = Estimate(float(_EXPONENTS[best]), float(low), float(high))
        return cls(float(scales[best]), exponent, fits)
