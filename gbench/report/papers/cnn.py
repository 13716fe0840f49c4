"""The claims of the CNN paper's section 4, and our own questions about its bound."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gbench.bounds.as_plotted import SUFFIX
from gbench.report.analysis.estimates import (
    Estimate,
    around,
    gap_points,
    mean_over_seeds,
    slope_over_seeds,
)
from gbench.report.analysis.power_law import PowerLaw
from gbench.report.analysis.results import Frame, Results, bounds_in, count_models, figure, grouped
from gbench.report.papers.claim import (
    LEAST_STEPS,
    UNSETTLED,
    VERDICTS,
    Claim,
    against_bound,
    band_around,
    quantile_floor,
    tightness_in_m,
)
from gbench.report.text.names import bound_title, column_title, settings_title

RIVALS = ("golowich", "long_sedghi", "graf", "ledent")  # those that the paper compares with
_FIGURE_1 = {"cnn": "conv", "depth": 3, "weight_decay": 3e-3}
_CLOSE = math.sqrt(10)  # nearer to 1 than to 10 on a log axis
_SHARING_RATIO = 2.0
_SHARING_DIFFERENCE = 0.02
_OWN = "Theorem 3.2"


def cnn_claims(results: Results) -> Iterator[Claim]:
    """Yields the judged claims that a sweep of networks bears on: the CNN paper's, and our own.

    A run has settled if it converged and took at least 1,000 steps. Others are left out, and if too
    few remain, all runs give a number but no verdict.
    """
    rows = results.frame[results.frame["cnn"].isin(("conv", "local"))].dropna(subset="bound")
    if results.preset == "epochs" or not results.swept:
        chosen = rows[(rows[list(_FIGURE_1)] == list(_FIGURE_1.values())).all(axis=1)]
        yield from _judged(lambda part: _levels(part, results), chosen)
    for key, claims in _TRENDS.items():
        others = [other for other in results.swept if other != key]
        if key in results.swept and results.preset in (None, _PRESETS[key]):
            for _, part in grouped(rows, others):
                label = settings_title(part[others].iloc[0].items())
                for claim in _judged(claims, part, key):
                    yield dataclasses.replace(claim, part=label)


def _judged(
    claims: Callable[[Frame], Iterator[Claim]], rows: Frame, key: str | None = None
) -> Iterator[Claim]:
    def suffice(part: Frame) -> bool:
        return bool(part[key].nunique() > 1 if key else len(part))

    # The paper speaks of CONV networks on all of MNIST.
    is_its_own = (rows["dataset"] == "mnist") & (rows["m"] == 60_000) & (rows["cnn"] == "conv")
    is_its_own &= rows["clean_test_error"].isna()  # which only noisy labels have
    setting: dict[str, Any] = {"is_papers_setting": bool(is_its_own.all())}
    settled = rows[rows["converged"].eq(True) & ~(rows["updates"] < LEAST_STEPS)]
    if suffice(settled):
        runs = count_models(rows)
        lost = runs - count_models(settled)
        note = f"; {lost} of {runs} runs had not settled, and are left out" if lost else ""
        for claim in claims(settled):
            yield dataclasses.replace(claim, measured=claim.measured + note, **setting)
    elif suffice(rows):
        for claim in claims(rows):
            yield dataclasses.replace(claim, verdict=UNSETTLED, tightness="", **setting)


def _worst(rows: Frame, keys: list[str], column: str, limit: float) -> Estimate:
    """Returns `column`'s geometric mean over seeds, at the setting least surely below `limit`.

    A setting is one of `keys`. The estimate is NaN if no row has a value.
    """
    logs = [np.log(point[column]).dropna() for _, point in grouped(rows, keys)]
    means = [mean_over_seeds(each).exp() for each in logs if len(each)]
    if not means:
        return Estimate(math.nan)
    return max(means, key=lambda mean: (mean.low > limit, mean.high > limit, mean.value))


def _levels(rows: Frame, results: Results) -> Iterator[Claim]:
    """Judges the claims of Figure 1: that Theorem 3.2 is below the other bounds, and close to 1.

    Both are judged at the end of training, and the first also throughout it, against the bounds as
    plotted. The corrected theorem is judged as a question of our own.
    """
    present, swept, end = bounds_in(rows), results.swept, "At the end of training"
    plotted = [name + SUFFIX for name in RIVALS if name + SUFFIX in present]
    if "galanti" in present:
        below = _below(rows, swept, f"{end}, {_OWN} is below the other bounds", "galanti", RIVALS)
        yield dataclasses.replace(below, figure="") if plotted else below
        if plotted:
            wording = f"{_OWN} is below the other bounds as plotted"
            yield _below(rows, swept, f"{end}, {wording}", "galanti", plotted)
            lines = results.history if results.history_rows else rows.iloc[:0].assign(epoch=0)
            lines = lines[lines["job_id"].isin(rows["job_id"]) & (lines["epoch"] > 0)]
            if set(plotted) <= bounds_in(lines).keys():
                keys = [*results.trained_by, "epoch"]
                yield _below(lines, keys, f"Throughout training, {wording}", "galanti", plotted)
        yield _close(rows, swept, f"{end}, {_OWN} is close to 1", "galanti")
    if (name := "galanti_corrected") in present:
        own = f"{end}, the corrected {_OWN}"
        below = _below(rows, swept, f"{own} is below the other bounds", name, RIVALS)
        close = _close(rows, swept, f"{own} is close to 1", name)
        yield from (dataclasses.replace(claim, figure="") for claim in (below, close))


def _below(rows: Frame, keys: list[str], statement: str, own: str, rivals: Sequence[str]) -> Claim:
    least = rows.reindex(columns=[f"bound_{name}" for name in rivals]).min(axis=1)
    ratio = _worst(rows.assign(ratio=rows[f"bound_{own}"] / least), keys, "ratio", 1)
    return Claim(
        statement=statement,
        figure="1",
        measured=f"its ratio to the least of them is {ratio} at the worst point",
        criterion="the ratio is below 1",
        verdict=ratio.verdict(high=1),
    )


def _close(rows: Frame, keys: list[str], statement: str, own: str) -> Claim:
    level = _worst(rows, keys, f"bound_{own}", _CLOSE)
    return Claim(
        statement=statement,
        figure="1",
        measured=f"it is {level} at the worst point, before a margin error of "
        f"{figure(rows['margin_error'].min())} or more is added",
        criterion="it is below √10",
        verdict=level.verdict(high=_CLOSE),
    )


@dataclasses.dataclass(frozen=True)
class _Trend:
    """A claim that something follows a power of `column` whose exponent lies in `band`."""

    column: str
    wording: str
    band: tuple[float, float]
    criterion: str

    def of_bounds(self, rows: Frame, figure: str, rivals: str, pick: Any) -> Iterator[Claim]:
        """Yields a claim on Theorem 3.2, then on the rival bounds as plotted and by their sources.

        The last is a question of our own. `rivals` starts their statements. `pick` is `max` where
        the worst rival's verdict counts, and `min` where the best does.
        """
        present, rows = bounds_in(rows), rows[rows[self.column] > 0]

        def exponent(name: str) -> Estimate:
            x, y = np.log(rows[self.column]), np.log(rows[f"bound_{name}"])
            return slope_over_seeds(x, y, rows["seed"])

        if "galanti" in present:
            own = exponent("galanti")
            yield self._claim(_OWN, figure, f"exponent {own}", own)
        for suffix, manner in ((SUFFIX, "as plotted"), ("", "by its source")):
            if each := {
                name: exponent(name + suffix) for name in RIVALS if name + suffix in present
            }:
                text = "; ".join(f"{bound_title(name)}, exponent {x}" for name, x in each.items())
                found = pick(each.values(), key=lambda x: VERDICTS.index(x.verdict(*self.band)))
                yield self._claim(f"{rivals}, {manner},", figure if suffix else "", text, found)

    def of_gap(self, rows: Frame, figure: str) -> Claim:
        law = PowerLaw.fit(rows[rows[self.column] > 0], self.column)
        measured = law.described(column_title(self.column).split()[-1])
        return self._claim("The gap", figure, measured, law.exponent)

    def _claim(self, subject: str, figure: str, text: str, found: Estimate) -> Claim:
        return Claim(
            statement=f"{subject} {self.wording}",
            figure=figure,
            measured=text,
            criterion=self.criterion,
            verdict=found.verdict(*self.band),
        )


def _width(rows: Frame) -> Iterator[Claim]:
    """Judges the paper's claim that the width influences none of its five bounds.

    It also asks, as a question of our own, whether the gap is flat in the width.
    """
    band = band_around(0)
    flat = _Trend("width", "is flat in the width", band, f"the exponent is within ±{band[1]:g}")
    yield from flat.of_bounds(rows, "2", "Every rival bound", max)
    yield flat.of_gap(rows, "")


def _decay(rows: Frame) -> Iterator[Claim]:
    band = (-math.inf, -1e-9)
    falls = _Trend("weight_decay", "falls as weight decay grows", band, "the exponent is below 0")
    yield from falls.of_bounds(rows, "4", "Some rival bound", min)
    yield falls.of_gap(rows, "4")
    plotted = [name + SUFFIX for name in RIVALS]
    if bounds_in(rows).keys() >= {"galanti", *plotted}:
        wording = f"At every weight decay, {_OWN} is below the other bounds as plotted"
        below = _below(rows, ["weight_decay"], wording, "galanti", plotted)
        yield dataclasses.replace(below, figure="4")


def _exponential(rows: Frame) -> Iterator[Claim]:
    """Judges whether Theorem 3.2 grows exponentially with the depth L, given three depths or more.

    The logarithm of each layer's factor stays level if it does, and falls as 1/L for a power of L.
    """
    logs = np.log(rows.groupby(["seed", "depth"])["bound"].mean()).reset_index()
    steps = logs.groupby("seed")[["depth", "bound"]].diff()
    gains, middle = steps["bound"] / steps["depth"], logs["depth"] - steps["depth"] / 2
    if logs["depth"].nunique() < 3:
        return
    factor = slope_over_seeds(logs["depth"], logs["bound"], logs["seed"]).exp()
    bend = slope_over_seeds(np.log(middle), np.log(gains.where(gains > 0)), logs["seed"])
    yield Claim(
        statement=f"{_OWN} grows exponentially with depth",
        figure="3",
        measured=f"each layer multiplies it by {factor}, and the logarithm of that factor has the "
        f"exponent {bend} in L",
        criterion="the factor is above 1, and the exponent nearer to 0 than to a power law's −1",
        verdict=max(factor.verdict(low=1), bend.verdict(low=-0.5), key=VERDICTS.index),
    )


def _depth(rows: Frame) -> Iterator[Claim]:
    """Judges Figure 3: Theorem 3.2 grows exponentially with depth, but more slowly than Golowich's.

    Golowich's bound as plotted is a fixed multiple, so it needs no claim.
    """
    yield from _exponential(rows)
    if "golowich" in bounds_in(rows):
        ratios = np.log(rows["bound_golowich"] / rows["bound"])
        found = slope_over_seeds(rows["depth"], ratios, rows["seed"]).exp()
        yield Claim(
            statement=f"{_OWN} grows more slowly with depth than Golowich's bound",
            figure="3",
            measured=f"each layer multiplies their ratio by {found}",
            criterion="that factor is above 1",
            verdict=found.verdict(low=1),
        )


def _samples(rows: Frame) -> Iterator[Claim]:
    law, (verdict, room) = PowerLaw.fit(rows, "m"), against_bound(rows, "m")
    floor = quantile_floor(rows, "test_samples")
    yield Claim(
        statement="The gap is O(1/√m)",
        measured="; ".join(filter(None, [law.described("m"), floor, room])),
        criterion="no gap is above the bound",
        verdict=verdict,
        tightness=tightness_in_m(law.exponent, bool(floor)),
    )


def _sharing(rows: Frame) -> Iterator[Claim]:
    shared, local = (rows[rows["cnn"] == kind].set_index("seed") for kind in ("conv", "local"))
    ratio = mean_over_seeds(np.log(local["bound"] / shared["bound"]).dropna()).exp()
    yield Claim(
        statement=f"{_OWN} is as small without weight sharing",
        measured=f"unshared filters multiply it by {ratio}",
        criterion=f"that factor is below {_SHARING_RATIO:g}",
        verdict=ratio.verdict(high=_SHARING_RATIO),
    )
    points = gap_points(rows, "cnn")
    spread = math.hypot(points.at["conv", "se"], points.at["local", "se"])
    difference = around(points.at["local", "gap"] - points.at["conv", "gap"], spread, math.inf)
    yield Claim(
        statement="The gap is as small without weight sharing",
        measured=f"unshared filters add {difference}, at a test error of "
        f"{figure(local['test_error'].mean())} against {figure(shared['test_error'].mean())}",
        criterion=f"they add less than {_SHARING_DIFFERENCE}",
        verdict=difference.verdict(high=_SHARING_DIFFERENCE),
    )


_TRENDS = {
    "cnn.width": _width,
    "cnn.depth": _depth,
    "train.weight_decay": _decay,
    "m": _samples,
    "cnn": _sharing,
}
_PRESETS = {key: key.split(".")[-1] for key in _TRENDS} | {"cnn": "sharing"}
