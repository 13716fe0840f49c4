"""Fits gap ≈ scale · x^exponent, with an interval for the seeds' noise and the law's misfit.

The fit is to the gaps themselves, so that those at or below 0 count, and trained decoders use
`gap_paired`. A point whose train error is below a tenth of its test error is left out and named,
because its gap has no room to grow. A bound needs no such fit: a decoder's exponent is a slope on
log axes, and a network's is one such slope for each seed, with a t interval.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from gbench.report.analysis.estimates import (
    Estimate,
    around,
    best_gaps,
    gap_points,
    jackknife_variance,
    shares_test_set,
)
from gbench.report.analysis.results import Frame, show

Values = NDArray[np.float64]
_STEEPEST = 4.0
# No point counts as known better than this share, or the most precise ones would decide alone.
_FLOOR = 0.15


@dataclass(frozen=True)
class PowerLaw:
    """The fitted exponent of gap ≈ scale · x^exponent.

    `saturated` holds the values of x that were left out because the train error was near 0.
    """

    exponent: Estimate
    saturated: tuple[float, ...] = ()

    def described(self, name: str) -> str:
        """Writes out the exponent, its interval and any values of x left out. `name` names x."""
        left_out = ", ".join(map(show, self.saturated))
        note = f", without {name} = {left_out}, where the train error is near 0" if left_out else ""
        return f"exponent {self.exponent}{note}"

    @classmethod
    def fit(cls, rows: Frame, column: str) -> "PowerLaw":
        """Fits the gap as a power of `column`. Gaps at or below 0 count like any others.

        The exponent is NaN unless two points have a positive gap clear of its noise, or if its size
        would be 4 or more.
        """
        points = gap_points(rows, column)
        saturated = tuple(points.index[points["saturated"]])
        points = points[(points.index > 0) & points["se"].notna() & ~points["saturated"]]
        if (points["clear"] & (points["gap"] > 0)).sum() < 2:
            return cls(Estimate(math.nan), saturated)
        by_seed = best_gaps(rows).pivot_table("gap", "seed", column)[points.index]
        by_seed = by_seed.fillna(points["gap"]).to_numpy()
        log_x = np.log(points.index.to_numpy(float))
        within = points["within"].fillna(0).to_numpy()
        if len(by_seed) > 1 and not shares_test_set(rows):
            within = np.zeros_like(within)  # the spread between the seeds already shows this noise
        found = _exponent(log_x - log_x.mean(), by_seed, points["se"].to_numpy(), within)
        return cls(found, saturated)


def _fit(log_x: Values, gaps: Values, spread: Values) -> tuple[float, Values]:
    """Returns the exponent by weighted least squares, and the law's value at each point."""

    def law(exponent: float) -> Values:
        shape = np.exp(exponent * log_x) / spread
        scale = max(float(shape @ (gaps / spread)), 0) / float(shape @ shape)
        values: Values = scale * shape * spread
        return values

    def misfit(exponent: float) -> float:
        return float(np.square((law(exponent) - gaps) / spread).sum())

    start = min(np.linspace(-_STEEPEST, _STEEPEST, 81), key=misfit)
    best = scipy.optimize.minimize_scalar(
        misfit, bounds=(start - 0.1, start + 0.1), method="bounded"
    ).x
    return float(best), law(best)


def _exponent(log_x: Values, by_seed: Values, se: Values, unseen: Values) -> Estimate:
    """Fits the exponent to the gaps `by_seed`, [seeds, points], and gives it an interval.

    `se` is each point's standard error, and `unseen` the noise that comparing seeds cannot show.
    """
    gaps, seeds = by_seed.mean(axis=0), len(by_seed)
    fitted = np.abs(gaps) + 1e-9 * np.abs(gaps).max()
    for _ in range(3):
        spread = np.hypot(se, _FLOOR * fitted)
        exponent, fitted = _fit(log_x, gaps, spread)
        if abs(exponent) >= _STEEPEST or not fitted.all():
            return Estimate(math.nan)

    # To first order, the fit is a linear regression on these two columns.
    design = np.stack([fitted, fitted * log_x], axis=1) / spread[:, None]
    solver = np.linalg.pinv(design)
    influence, residual = solver[1] / spread, (np.eye(len(gaps)) - design @ solver) / spread

    noise = [(float(np.square(influence * unseen).sum()), math.inf)]
    expected = float(np.square(residual * unseen).sum())
    if seeds > 1:  # whole seeds are left out, since the points of one seed err together
        others = (by_seed.sum(axis=0) - by_seed) / (seeds - 1)
        variance = jackknife_variance([_fit(log_x, each, spread)[0] for each in others])
        noise.append((variance, seeds - 1))
        expected = max(expected, (by_seed @ residual.T).var(axis=0, ddof=1).sum() / seeds)
    parts = [max(noise)]
    if len(gaps) > 2:  # residuals beyond the noise: each point strays from the law by a share
        excess = max(0.0, np.square(residual @ gaps).sum() - expected)
        share = excess / np.square(residual * fitted).sum()
        parts.append((share * np.square(influence * fitted).sum(), len(gaps) - 2))
    total = sum(variance for variance, _ in parts)
    # Welch and Satterthwaite's degrees of freedom.
    weight = sum(variance**2 / freedom for variance, freedom in parts)
    return around(exponent, math.sqrt(total), max(1, total**2 / weight) if weight else math.inf)
