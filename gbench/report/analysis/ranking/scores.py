"""Kendall's τ, the granulated τ of Jiang et al., and the sign error of Dziugaite et al.

Arrays are [settings, seeds], with NaN for a run that has no value.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from gbench.report.analysis.results import Frame

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Pairs:
    """The pairs of settings that differ in one key, as four arrays of indices, each [pairs].

    `first` and `second` are the two settings, and `key` is the one in which they differ. A `group`
    is a set of settings that agree in all the other keys.
    """

    first: NDArray[np.int64]
    second: NDArray[np.int64]
    key: NDArray[np.int64]
    group: NDArray[np.int64]

    @classmethod
    def within(cls, groups: Sequence[tuple[int, Sequence[int]]]) -> "Pairs":
        """Lists the pairs in some groups, given each group's key and its settings."""
        listed = [
            (*pair, key, index)
            for index, (key, settings) in enumerate(groups)
            for pair in itertools.combinations(settings, 2)
        ]
        return cls(*np.array(listed, np.int64).reshape(-1, 4).T)


def differ_beyond_noise(points: Frame) -> bool:
    """Whether the mean gaps in a table from `gap_points` differ, by Cochran's χ² test at 5%.

    If a standard error is unknown, any difference counts.
    """
    if points["se"].isna().any():
        return bool(points["gap"].nunique() > 1)
    weights = 1 / np.maximum(points["se"], 1e-12) ** 2
    centre = np.average(points["gap"], weights=weights)
    statistic = (weights * (points["gap"] - centre) ** 2).sum()
    return bool(scipy.stats.chi2.sf(statistic, len(points) - 1) < 0.05)


def _order(first: Values, second: Values) -> Values:
    """Returns the sign of first − second, also for infinite values, or NaN if one is missing."""
    signs = (first > second).astype(float) - (first < second)
    return np.where(np.isnan(first) | np.isnan(second), np.nan, signs)


def _mean(values: Values, axis: int | None = None) -> Values:
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis) / known.sum(axis))


def _means_by(labels: NDArray[np.int64], values: Values, size: int) -> Values:
    known = ~np.isnan(values)
    totals, counts = (np.bincount(labels[known], w, size) for w in (values[known], None))
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / counts)


def _mean_of_seeds(values: Values) -> Values:
    """Averages each setting's seeds, clipped to their range so that rounding breaks no tie."""
    ends = (extreme.reduce(values, 1, initial=np.nan) for extreme in (np.fmin, np.fmax))
    return np.asarray(np.clip(_mean(values, 1), *ends))


def _averaged(values: Values, gaps: Values) -> tuple[Values, Values]:
    """Returns each setting's mean value and mean gap, over the seeds that have both."""
    missing = np.isnan(values) | np.isnan(gaps)
    value, gap = (_mean_of_seeds(np.where(missing, np.nan, each)) for each in (values, gaps))
    return value, gap


def kendall(values: Values, gaps: Values) -> float:
    """Returns Kendall's τ between the settings' mean values and mean gaps.

    This is τ-a, in which a tie counts as 0, as it does in the granulated τ. SciPy's τ-b has the
    same numerator, but does not count ties in its denominator.

    >>> round(kendall(np.array([[1.0], [1.0], [2.0]]), np.array([[1.0], [2.0], [3.0]])), 3)
    0.667
    """
    means = np.array(_averaged(values, gaps))
    means = means[:, ~np.isnan(means).any(axis=0)]
    if not (pairs := math.comb(means.shape[1], 2)):
        return math.nan
    counts = (np.unique(each, return_counts=True)[1] for each in means)
    untied = math.prod(pairs - int(each @ (each - 1)) // 2 for each in counts)
    if not untied:
        return 0.0
    return round(float(scipy.stats.kendalltau(*means).statistic) * math.sqrt(untied)) / pairs


def tau_by_key(values: Values, gaps: Values, pairs: Pairs, keys: int) -> Values:
    """Returns, as [keys], the τ of values with gaps among settings that differ only in each key.

    Each is the mean over that key's groups of settings, and their mean is the granulated τ.
    `values` and `gaps` are [settings, seeds], and are averaged over the seeds first.
    """
    value, gap = _averaged(values, gaps)
    agreement = _order(value[pairs.first], value[pairs.second])
    agreement *= _order(gap[pairs.first], gap[pairs.second])
    groups, starts = np.unique(pairs.group, return_index=True)
    taus = _means_by(pairs.group, agreement, 1 + pairs.group.max(initial=0))[groups]
    return _means_by(pairs.key[starts], taus, keys)


def sign_errors(values: Values, gaps: Values, noise: Values, pairs: Pairs) -> Values:
    """Returns, as [pairs], the share of seed pairs that `values` order otherwise than `gaps` do.

    The arrays are [settings, seeds], and `noise` is each gap's standard error. A tie counts as
    half. Seed pairs whose gaps differ by less than their noise do not count, and a pair of settings
    with fewer than half left is NaN.
    """

    def across(array: Values) -> tuple[Values, Values]:
        return array[pairs.first][:, :, None], array[pairs.second][:, None, :]

    wrong = (1 - _order(*across(values)) * _order(*across(gaps))) / 2
    counted = np.abs(np.subtract(*across(gaps))) > np.hypot(*across(np.nan_to_num(noise)))
    shape = len(wrong), values.shape[1] ** 2
    kept = np.where(counted, wrong, np.nan).reshape(shape)
    is_enough = 2 * (~np.isnan(kept)).sum(1) >= (~np.isnan(wrong)).reshape(shape).sum(1)
    return np.where(is_enough, _mean(kept, 1), np.nan)


def all_scores(
    values: Values, gaps: Values, noise: Values, pairs: Pairs, keys: Sequence[str]
) -> dict[str, float]:
    """Returns the τs and sign errors with which `values` predict `gaps`, named as in ranking.csv.

    The arrays are [settings, seeds], and `noise` is each gap's standard error. Each of `keys` gets
    a `tau_<key>`. A score that cannot be computed is NaN.
    """
    taus = tau_by_key(values, gaps, pairs, len(keys))
    errors = sign_errors(values, gaps, noise, pairs)
    return {
        "kendall_tau": kendall(values, gaps),
        "granulated_tau": float(_mean(taus)),
        "sign_error": float(_mean(errors)),
        "worst_sign_error": float(max(errors[~np.isnan(errors)], default=math.nan)),
    } | {f"tau_{key}": float(tau) for key, tau in zip(keys, taus, strict=True)}
