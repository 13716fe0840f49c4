"""95% intervals for a predictor's scores, from how they vary with the seeds."""

import math
import statistics

import numpy as np
from numpy.typing import NDArray

from gbench.report.analysis.estimates import around, jackknife_variance
from gbench.report.analysis.ranking.matrix import RunMatrix
from gbench.report.analysis.ranking.scores import Pairs, Values

RANGES = {"kendall_tau": (-1, 1), "granulated_tau": (-1, 1), "sign_error": (0, 1)}


def with_intervals(matrix: RunMatrix, values: Values) -> dict[str, float]:
    """Returns the scores of `values`, [settings, seeds], as a predictor of the gap, by name.

    Each score in `RANGES` gets a 95% interval in `<name>_lo` and `<name>_hi`, from a jackknife over
    the seeds. Those are NaN with fewer than two seeds.
    """
    found, columns = matrix.scores(values), {}
    is_run = ~np.isnan(values) & ~np.isnan(matrix.gaps)
    seeds = np.flatnonzero(is_run.any(axis=0)).tolist()
    alone = [matrix.scores(values, [seed]) for seed in seeds]
    without = [matrix.scores(values, [s for s in seeds if s != seed]) for seed in seeds]
    steps = _steps(matrix.pairs, np.asarray(is_run.any(axis=1)))
    for name, score in found.items():
        columns[name] = score
        if name in RANGES:
            centres = [score]
            if name != "sign_error":  # which compares single runs, however many seeds there are
                centres.append(_without_noise(score, [each[name] for each in alone]))
            ends = _interval(centres, [each[name] for each in without], steps[name])
            columns[f"{name}_lo"], columns[f"{name}_hi"] = np.clip(ends, *RANGES[name])
    return columns


def _steps(pairs: Pairs, has_value: NDArray[np.bool_]) -> dict[str, float]:
    """How far each score moves when one pair of settings changes its order."""
    keys = pairs.key[has_value[pairs.first] & has_value[pairs.second]]
    by_key = np.unique(keys, return_counts=True)[1].tolist() or [1]
    return {
        "kendall_tau": 2 / max(1, math.comb(int(has_value.sum()), 2)),
        "granulated_tau": 2 / (len(by_key) * min(by_key)),
        "sign_error": 1 / sum(by_key),
    }


def _without_noise(tau: float, alone: list[float]) -> float:
    """An estimate of the τ of the settings' true means, from that of each seed `alone`.

    Noise reverses close pairs, which draws τ towards 0 by an amount that falls as 1/√seeds.
    """
    known = [each for each in alone if not math.isnan(each)]
    if len(known) < 2:
        return tau
    return tau + (tau - statistics.fmean(known)) / (math.sqrt(len(known)) - 1)


def _interval(centres: list[float], without: list[float], step: float) -> tuple[float, float]:
    """Returns a 95% interval that covers all `centres`, from the scores `without` each seed.

    Reversing one pair of settings moves the score by `step`. The ends are NaN with fewer than two
    seeds, or if a score is NaN.
    """
    seeds = len(without)
    if seeds < 2 or np.isnan([*centres, *without]).any():
        return math.nan, math.nan
    # A score moves in steps, so the seeds often agree exactly, and show no spread by luck. This
    # allows for one more pair whose order is a coin's.
    spread = math.sqrt(jackknife_variance(without) + (step / 2) ** 2)
    return around(min(centres), spread, seeds - 1).low, around(max(centres), spread, seeds - 1).high
