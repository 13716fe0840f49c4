"""How many samples bring the gap under a target: by the measurements, and by each bound."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np
import scipy

from gbench.bounds.catalogue import Bound
from gbench.bounds.occam import kl
from gbench.decoding.facts import facts_of_row
from gbench.report.analysis.estimates import gap_points
from gbench.report.analysis.interpolation import crossing_at
from gbench.report.analysis.results import Frame, Results, bounds_in, figure
from gbench.report.text.names import bound_title

_FURTHEST = 10  # times the largest m at which the gap was measured


def sample_size_rows(results: Results, target: float) -> Iterator[list[str]]:
    """Yields rows of text on how many samples bring the gap under `target`, if m is swept.

    Each has the setting of the other swept keys, the m by the measurements, a bound's title, and
    the m by that bound. Of networks' bounds, only Theorem 3.2 and its correction are listed.
    """
    for label, rows in results.slices("m") if "m" in results.swept else []:
        measured, last = measured_size(rows, target), rows[rows["m"] == rows["m"].max()]
        for bound, status in bounds_in(last).items():
            if results.task == "decoder" or bound.startswith("galanti"):
                needed = figure(_needed_by_bound(last, bound, target), 2)
                yield [label, measured, bound_title(bound, status), needed]


def measured_size(rows: Frame, target: float) -> str:
    """Says in words at which m the measured gap falls to the target.

    It is read off between two points if the sweep gets there. The slope changes with m, so it is
    extrapolated only a short way.
    """
    points = gap_points(rows, "m")
    below = points[points["gap"] + 2 * points["se"] <= target]
    if len(points) and len(below) == len(points):
        return f"at most {points.index[0]:,.0f}"
    clear = points[points["clear"] & (points["gap"] > 0)]
    found = crossing_at(list(zip(np.log(clear.index), clear["gap"], strict=True)), target)
    if found is not None:
        return figure(math.exp(found), 2)
    if len(below):
        return f"at most {below.index[0]:,.0f}"
    last = clear[~clear["saturated"]].tail(2)
    if len(last) < 2 or not last["gap"].iloc[0] > last["gap"].iloc[1] > target:
        return "not determined: sweep larger m"
    (m0, m1), (gap0, gap1) = last.index, last["gap"]
    log_factor = math.log(gap1 / target) * math.log(m1 / m0) / math.log(gap0 / gap1)
    if log_factor > math.log(_FURTHEST):
        return f"far more than {m1:,.0f}: sweep larger m"
    return f"{figure(m1 * math.exp(log_factor), 2)} (extrapolated)"


def _needed_by_bound(rows: Frame, name: str, target: float) -> float:
    row, value = rows.iloc[0], rows[f"bound_{name}"].mean()
    if name == "light_cone":  # its budget for kl falls as 1/m
        train = rows["train_error"].mean()
        if max(value, target) + train > 1 - 1e-6:
            return math.nan
        return float(row["m"] * kl(train, train + value) / kl(train, train + target))
    bound = Bound.builtin().get(name)
    needs = ["n", "d_v", "T", "b_lambda", "delta"]
    if bound is None or bound.applies_to != "decoder" or row[needs].isna().any():
        return float(row["m"] * (value / target) ** 2)
    facts = facts_of_row(row)

    def excess(exponent: float) -> float:
        found = bound.score(dataclasses.replace(facts, m=round(10**exponent))).value
        return (math.inf if found is None else found) - target

    if excess(40) > 0:
        return math.nan
    return math.pow(10, scipy.optimize.bisect(excess, 0, 40, xtol=1e-6)) if excess(0) > 0 else 1.0
