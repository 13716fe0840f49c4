"""The claims of the CNN paper's section 4."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gbench.report.claim import EXPONENT_TOLERANCE, Claim, place
from gbench.report.estimates import (
    Estimate,
    PowerLaw,
    around,
    gap_points,
    mean_over_seeds,
    slope_over_seeds,
)
from gbench.report.results import Frame, Results, bounds_in, figure

_RIVALS = ("golowich", "long_sedghi", "graf", "ledent")  # those that the paper compares with
_PAPER_SWEEPS = ("epochs", "width", "depth", "weight_decay")
_CLOSE = math.sqrt(10)  # nearer to 1 than to 10 on a log axis
_SHARING_RATIO = 2.0
_SHARING_DIFFERENCE = 0.02


def cnn_claims(sweeps: Sequence[Results]) -> Iterator[Claim]:
    networks = [r for r in sweeps if r.task == "cnn" and "galanti" in bounds_in(r.frame)]
    # The paper claims nothing for other sweeps, such as over m, so they count only on their own.
    for results in [r for r in networks if r.preset in _PAPER_SWEEPS] or networks:
        yield from _levels(results)
    trends = {
        "cnn.width": _width,
        "cnn.depth": _depth,
        "train.weight_decay": _decay,
        "cnn": _sharing,
    }
    for key, claims in trends.items():
        along = [results for results in networks if key in results.swept]
        # Figure 1 varies the width too, but a sweep that was made for the claim says more.
        made_for_it = [results for results in along if results.preset in (None, key.split(".")[-1])]
        for results in made_for_it or along:
            for label, rows in results.slices(key):
                rows = rows.dropna(subset="bound")
                if rows[key].nunique() > 1:
                    yield from claims(rows, place(results.name, label))


def _named(rows: Frame, bound: str = "galanti") -> str:
    return f"{bound} ({bounds_in(rows)[bound]})"


def _worst(points: list[Frame], values: Any, limit: float) -> Estimate:
    """Of the points' geometric means, the one that speaks most against being below `limit`."""
    logs = [np.log(values(rows)).dropna() for rows in points]
    means = [mean_over_seeds(each).exp() for each in logs if len(each)]
    if not means:
        return Estimate(math.nan)
    return max(means, key=lambda mean: (mean.low > limit, mean.high > limit, mean.value))


def _levels(results: Results) -> Iterator[Claim]:
    points, where = [rows for _, rows in results.slices()], results.name
    everything = results.frame.dropna(subset="bound")
    margins = (
        f"{figure(everything['margin_error'].min())} to {figure(everything['margin_error'].max())}"
    )
    for bound in ("galanti", "galanti_corrected"):
        if bound not in bounds_in(everything):
            continue
        column, name = f"bound_{bound}", _named(everything, bound)

        def over_best_rival(rows: Frame, column: str = column) -> Any:
            return rows[column] / rows.reindex(columns=[f"bound_{r}" for r in _RIVALS]).min(axis=1)

        ratio = _worst(points, over_best_rival, 1)
        measured = f"ratio to the least that applies {ratio}, at the worst point"
        statement = f"{name} is below Golowich, Long, Graf and Ledent"
        yield Claim("bound", statement, where, measured, "below 1", ratio.verdict(high=1))
        level = _worst(points, lambda rows, column=column: rows[column], _CLOSE)
        measured = f"{level} at the worst point; the margin error to add is {margins}"
        verdict = level.verdict(high=_CLOSE)
        yield Claim("bound", f"{name} is close to 1", where, measured, "below √10", verdict)


def _power_trend(
    rows: Frame, where: str, column: str, wording: str, band: tuple[float, float], criterion: str
) -> Iterator[Claim]:
    rows = rows[rows[column] > 0]
    found = slope_over_seeds(np.log(rows[column]), np.log(rows["bound"]), rows["seed"])
    statement = f"{_named(rows)} {wording}"
    yield Claim("bound", statement, where, f"exponent {found}", criterion, found.verdict(*band))
    found = PowerLaw.fit(gap_points(rows, column)).exponent
    statement = f"The gap {wording}"
    yield Claim("gap", statement, where, f"exponent {found}", criterion, found.verdict(*band))


def _width(rows: Frame, where: str) -> Iterator[Claim]:
    band, criterion = (-EXPONENT_TOLERANCE, EXPONENT_TOLERANCE), f"within ±{EXPONENT_TOLERANCE}"
    return _power_trend(rows, where, "width", "is flat in the width", band, criterion)


def _decay(rows: Frame, where: str) -> Iterator[Claim]:
    wording = "falls as weight decay grows"
    return _power_trend(rows, where, "weight_decay", wording, (-math.inf, -1e-9), "below 0")


def _depth(rows: Frame, where: str) -> Iterator[Claim]:
    if "golowich" in bounds_in(rows):
        found = slope_over_seeds(
            rows["depth"], np.log(rows["bound_golowich"] / rows["bound"]), rows["seed"]
        ).exp()
        statement = f"{_named(rows)} grows more slowly with depth than {_named(rows, 'golowich')}"
        measured = f"each layer multiplies their ratio by {found}"
        yield Claim("bound", statement, where, measured, "above 1", found.verdict(low=1))


def _sharing(rows: Frame, where: str) -> Iterator[Claim]:
    shared, local = (rows[rows["cnn"] == kind].set_index("seed") for kind in ("conv", "local"))
    if shared.index.intersection(local.index).empty:
        return
    ratio = mean_over_seeds(np.log(local["bound"] / shared["bound"]).dropna()).exp()
    statement = f"{_named(rows)} does not need weight sharing"
    criterion, verdict = f"below {_SHARING_RATIO:g}", ratio.verdict(high=_SHARING_RATIO)
    yield Claim("bound", statement, where, f"unshared over shared: {ratio}", criterion, verdict)

    points = gap_points(rows, "cnn")
    spread = math.hypot(points.at["conv", "se"], points.at["local", "se"])
    difference = around(points.at["local", "gap"] - points.at["conv", "gap"], spread, math.inf)
    errors = f"{figure(local['test_error'].mean())} and {figure(shared['test_error'].mean())}"
    measured = f"unshared less shared: {difference}; their test errors are {errors}"
    criterion, verdict = (
        f"below {_SHARING_DIFFERENCE}",
        difference.verdict(high=_SHARING_DIFFERENCE),
    )
    yield Claim("gap", "The gap does not need weight sharing", where, measured, criterion, verdict)
