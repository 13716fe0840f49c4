"""A claim and its verdict, and the fair way to judge a claim of O(·)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from gbench.report.analysis.estimates import Estimate, exact_slope, gap_points
from gbench.report.analysis.results import Frame, figure

# Halfway between the exponents that the papers tell apart: 0, ½ and 1.
EXPONENT_TOLERANCE = 0.25
# A run of fewer steps has hardly left its start, so how its gap grows says nothing of training.
LEAST_STEPS = 1000
UNSETTLED = "no verdict: the runs had not settled"
# From the most favourable to the least.
VERDICTS = ("holds", "not violated", "too noisy to say", UNSETTLED, "does not hold", "violated")
_MANY_ERRORS = 30
_UNKNOWN_TIGHTNESS = "tightness too noisy to say"


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A paper's statement or a question of our own, with what was measured and the verdict."""

    statement: str
    measured: str
    criterion: str
    verdict: str
    figure: str = ""  # of the paper that makes the claim; a question of our own has none
    is_papers_setting: bool = True
    tightness: str = ""  # only an upper limit has one
    part: str = ""  # the settings of the sweep's other keys


def band_around(exponent: float) -> tuple[float, float]:
    """Returns the range of exponents that count as equal to this one: those within ±0.25."""
    return exponent - EXPONENT_TOLERANCE, exponent + EXPONENT_TOLERANCE


def tightness(found: Estimate, claimed: float) -> str:
    """Says in words whether a claim of O(x^`claimed`) is tight, given the measured exponent.

    It is tight if the whole interval is within ±0.25 of `claimed`, and not tight if all of it is
    outside. Otherwise it is too noisy to say.
    """
    verdict = found.verdict(*band_around(claimed))
    if verdict != "does not hold":
        return "tight in rate" if verdict == "holds" else _UNKNOWN_TIGHTNESS
    return f"not tight: {'it grows more slowly' if found.value < claimed else 'it grows faster'}"


def tightness_in_m(found: Estimate, has_floor: bool) -> str:
    """Says in words whether O(1/√m) is tight, from the exponent `found` for the mean gap.

    A bound limits a quantile of the gap. If that `has_floor` of order 1/√m, the rate is tight
    however much faster the mean falls. With no floor, a faster fall leaves that unknown. Only a
    slower fall is called not tight.
    """
    low, high = band_around(-0.5)
    verdict = found.verdict(-math.inf if has_floor else low, high)
    if verdict == "holds":
        return "tight in rate"
    if found.verdict(low=low) == "does not hold":
        return "tightness unknown: the mean falls faster"
    is_slower = found.verdict(high=high) == "does not hold"
    return "not tight: it falls more slowly" if is_slower else _UNKNOWN_TIGHTNESS


def quantile_floor(rows: Frame, test_size: str) -> str:
    """Says how far sampling noise alone lifts the gap's 1 − δ quantile, or "" if that is unknown.

    A sample's loss has the deviation σ, and gap_se² is σ²/m + σ²/(the column `test_size`). The
    floor is a normal approximation, so it needs many errors, and a σ that has stopped falling.
    """
    rows = rows.assign(sigma=rows["gap_se"] / np.sqrt(1 / rows["m"] + 1 / rows[test_size]))
    last = rows.groupby("m")[["sigma", "train_error"]].mean().tail(2)
    level, sigma = 1 - rows["delta"].max(), last["sigma"].iloc[-1]
    has_errors = (last["train_error"] * last.index >= _MANY_ERRORS).all()
    if not (has_errors and (last["sigma"] > 0).all() and level > 0.5):
        return ""
    if not exact_slope(np.log(last.index), np.log(last["sigma"])).value > -EXPONENT_TOLERANCE:
        return ""
    scale = float(special.ndtri(level) * sigma)
    return f"chance lifts its {100 * level:g}% quantile by about {figure(scale, 2)}/√m"


def against_bound(rows: Frame, column: str) -> tuple[str, str]:
    """Returns "violated" or "not violated" for the gaps along `column`, and the reason in words.

    It is violated if a point's mean gap is over two standard errors above its mean `bound`.
    """
    points = gap_points(rows, column).assign(bound=rows.groupby(column)["bound"].mean())
    if (points["gap"] - 2 * points["se"] > points["bound"]).any():
        return "violated", "a gap is above the bound"
    positive = points[points["gap"] > 0]
    if positive.empty:
        return "not violated", "no gap is above 0"
    room = (positive["bound"] / positive["gap"]).min()
    return "not violated", f"the bound is at least {figure(room, 2)} times the gap"
