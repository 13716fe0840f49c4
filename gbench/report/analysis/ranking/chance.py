"""What a measure scores by luck.

Real measures rise or fall with each key, and so does the gap. With few keys, such a measure
often gets most directions right by luck, and scores far more than noise ever does.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from gbench.report.analysis.ranking.intervals import RANGES
from gbench.report.analysis.ranking.matrix import RunMatrix
from gbench.report.analysis.ranking.scores import Values

_DRAWS = 200


def chance_scores(matrix: RunMatrix) -> dict[str, dict[str, float]]:
    """Returns the mean scores of many random measures, and their 95% ranges, for two baselines.

    "random" is pure noise, and "random_keys" is a random linear function of the swept keys. Each
    maps ranking.csv's score columns to values, with `_lo` and `_hi` for the ranges.
    """
    rng = np.random.default_rng(0)
    return {
        "random": _summary(matrix, (rng.random(matrix.shape) for _ in range(_DRAWS))),
        "random_keys": _summary(matrix, _following_the_keys(matrix, rng)),
    }


def _following_the_keys(matrix: RunMatrix, rng: np.random.Generator) -> Iterator[Values]:
    """Random linear functions of the keys, each also reversed so that luck has no side."""
    levels = _levels(matrix)
    for _ in range(_DRAWS):
        values = np.broadcast_to(levels @ rng.normal(size=(levels.shape[1], 1)), matrix.shape)
        yield values
        yield -values


def _levels(matrix: RunMatrix) -> Values:
    """Encodes the keys as [settings, terms], with the same weight for every key.

    A number counts by its rank among its key's values. Names have no order, so each is a term.
    """
    terms = []
    for _, key in pd.DataFrame(matrix.points).items():
        if pd.api.types.is_numeric_dtype(key):
            columns = key.rank(method="dense").to_frame()
        else:
            columns = pd.get_dummies(key.map(str), dtype=float)
        centred = (columns - columns.mean()).fillna(0).to_numpy()
        terms.append(centred / (np.linalg.norm(centred) or 1))
    return np.hstack(terms)


def _summary(matrix: RunMatrix, measures: Iterable[Values]) -> dict[str, float]:
    draws = pd.DataFrame(matrix.scores(values) for values in measures)
    columns = dict(draws.mean())
    for name in RANGES:
        columns[f"{name}_lo"], columns[f"{name}_hi"] = draws[name].quantile([0.025, 0.975])
    return columns
