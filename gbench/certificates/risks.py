"""Risks: the expected losses that tests estimate and certificates limit."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gbench.bounds.limits import Limit
from gbench.core.files import Json
from gbench.core.stats import Histogram, Moments, interval
from gbench.errors import require

if TYPE_CHECKING:
    from torch import Tensor

# The losses of the samples that each risk counts, by its name. One that is not 0 or 1 has a
# `Histogram` wherever a limit rests on it.
Losses = dict[str, Moments]


@dataclass(frozen=True)
class Risk:
    """The mean of a loss in [0, 1], over the samples that it counts."""

    name: str
    # From outputs and labels to each sample's loss, or NaN where its label keeps it from counting.
    # None stands for a task's own errors, which the task counts in its own way.
    losses: Callable[["Tensor", "Tensor"], "Tensor"] | None = None
    is_binary: bool = False
    share: float = 1.0  # of δ, so that it holds together with its siblings
    parts: tuple["Risk", ...] = ()  # the classes' errors, if it is their mean

    @property
    def certificate_column(self) -> str:
        return "certificate" if self.name == "error" else f"certificate_{self.name}"

    def test_columns(self, losses: Losses, prefix: str = "test") -> Json:
        """Returns the risk's mean in `losses` as `<prefix>_<name>`, and its 95% interval.

        The interval's columns end in `_lo` and `_hi`. All three are None if no sample counts for
        the risk, or for one of its parts.
        """
        parts = [losses[part.name] for part in self.parts or (self,)]
        column = f"{prefix}_{self.name}"
        if not all(part.count for part in parts):
            return dict.fromkeys((column, f"{column}_lo", f"{column}_hi"))
        ends = zip(*(interval(part, 0.05 / len(parts)) for part in parts), strict=True)
        low, high = map(statistics.fmean, ends)
        mean = statistics.fmean(part.mean for part in parts)
        return {column: mean, f"{column}_lo": low, f"{column}_hi": high}


def tally(risks: Iterable[Risk], outputs: "Tensor", labels: "Tensor") -> Losses:
    """Returns a `Histogram` of one batch's losses for each risk or part of one, by its name.

    Risks with no loss function are skipped, and so are samples whose loss is NaN. It raises
    InputError unless each sample gets one loss, which is NaN or from 0 to 1.
    """
    found: Losses = {}
    for risk in (leaf for whole in risks for leaf in whole.parts or (whole,)):
        if risk.losses is not None:
            values = risk.losses(outputs, labels).detach().double().cpu()
            counted = values[~values.isnan()]
            require(
                values.shape == (len(outputs),) and ((counted >= 0) & (counted <= 1)).all(),
                f"The risk {risk.name} must give each sample one loss from 0 to 1.",
            )
            found[risk.name] = Histogram.of(counted.numpy())
    return found


def limits_of(risks: Iterable[Risk], limit_of: Callable[[Risk], Limit]) -> dict[str, Limit]:
    """Returns each risk's limit by its certificate's column, at that risk's share of δ.

    `limit_of` gives the limit of a risk without parts. One with parts gets the mean of theirs.
    """

    def shared(risk: Risk) -> Limit:
        parts = [vars(shared(part)) for part in risk.parts]
        limit = Limit("mean", {"parts": parts}) if parts else limit_of(risk)
        return replace(limit, share=limit.share * risk.share)

    return {risk.certificate_column: shared(risk) for risk in risks}


def unseen_limits(risks: Iterable[Risk], losses: Losses) -> dict[str, Limit]:
    """Returns each risk's limit by its column, from losses on samples unseen by the predictor.

    It is Clopper and Pearson's for losses of 0 or 1, the balanced limit for a risk with parts, and
    otherwise the betting limit.
    """

    def limit_of(risk: Risk) -> Limit:
        if risk.parts:
            return Limit.balanced([losses[part.name] for part in risk.parts])
        return (Limit.binomial if risk.is_binary else Limit.betting)(losses[risk.name])

    return {risk.certificate_column: replace(limit_of(risk), share=risk.share) for risk in risks}
