"""Means and intervals for losses in [0, 1], one loss for each independent sample.

The upper end of an interval assumes the most skewed losses that have the measured mean and
variance: some are 1, and all others have one size. It takes Clopper and Pearson's limit on the
share of the first kind, and the lower end mirrors this.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_LOSSES = 2048


@dataclass(frozen=True)
class Moments:
    """The count, sum and sum of squares of some values, which give their mean and spread."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Moments":
        """Returns the moments of the values [count]."""
        wide = np.asarray(values, np.float64)
        return cls(len(wide), float(wide.sum()), float(np.square(wide).sum()))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count + other.count, self.total + other.total, self.squares + other.squares
        )

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def variance(self) -> float:
        """The unbiased sample variance; NaN for a single value."""
        if self.count < 2:
            return math.nan
        return max(0.0, self.squares - self.total * self.mean) / (self.count - 1)


@dataclass(frozen=True)
class Histogram(Moments):
    """Moments, with how often each loss occurred.

    Where there are very many different losses, `times` has each rounded up by at most 0.4%.

    >>> (Histogram.of(np.array([0, 0.5])) + Histogram.of(np.array([0.5]))).times
    {0.0: 1, 0.5: 2}
    """

    times: Mapping[float, int] = field(default_factory=dict)

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Histogram":
        """Returns the histogram of the losses [count]."""
        losses, times = np.unique(np.asarray(values, np.float64), return_counts=True)
        pairs = zip(losses.tolist(), times.tolist(), strict=True)
        return cls(**vars(Moments.of(values)), times=_merged(list(pairs)))

    def __add__(self, other: Moments) -> "Histogram":
        assert isinstance(other, Histogram)
        times = _merged([*self.times.items(), *other.times.items()])
        return Histogram(**vars(super().__add__(other)), times=times)


def _merged(pairs: list[tuple[float, int]]) -> dict[float, int]:
    times: dict[float, int] = {}
    is_crowded = len(dict(pairs)) > _MOST_LOSSES
    for loss, count in pairs:
        if is_crowded:
            fraction, exponent = math.frexp(loss)
            loss = math.ldexp(math.ceil(fraction * 512), exponent - 9)
        times[loss] = times.get(loss, 0) + count
    return times


def difference_se(first: Moments, second: Moments) -> float:
    """Returns the standard error of the difference of two independent means."""
    return math.sqrt(first.variance / first.count + second.variance / second.count)


def upper_limit(losses: Moments, alpha: float) -> float:
    """Returns an upper confidence limit on the true mean of losses in [0, 1], at level 1 - alpha.

    The moments do not say how skewed the losses are, and rare large ones make a mean look too
    small. So this takes the sample with these moments that is most skewed upwards: some losses are
    1, and all others have one value, the floor. Clopper and Pearson's limit on the share of ones
    then gives the limit on the mean. For losses of 0 or 1 the floor is 0, and it is theirs.

    >>> round(upper_limit(Moments(count=1000), 0.05), 6)
    0.002991
    """
    from scipy.special import betaincinv  # slow to import

    room = losses.count - losses.total
    if room <= 0:
        return 1.0
    # The mean of x (1 - x) is floor times that of 1 - x. Rounding may put it outside [0, mean].
    floor = min(max((losses.total - losses.squares) / room, 0.0), losses.mean)
    ones = losses.count * (losses.mean - floor) / (1 - floor) if floor else losses.total
    return floor + (1 - floor) * float(betaincinv(ones + 1, room / (1 - floor), 1 - alpha))


def lower_limit(losses: Moments, alpha: float) -> float:
    """Returns a lower confidence limit on the true mean loss, at level 1 - alpha.

    It mirrors `upper_limit`: some losses are taken to be 0, and all others to have one size.
    """
    from scipy.special import betaincinv  # slow to import

    if losses.squares <= 0:
        return 0.0
    size = losses.squares / losses.total
    nonzero = min(losses.total / size, losses.count)
    return size * float(betaincinv(nonzero, losses.count - nonzero + 1, alpha))


def interval(losses: Moments, alpha: float = 0.05) -> tuple[float, float]:
    """Returns the ends of a two-sided interval for the true mean loss, at level 1 - alpha."""
    return lower_limit(losses, alpha / 2), upper_limit(losses, alpha / 2)
