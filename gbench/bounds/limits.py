"""A certificate as a function of δ, so that it can be taken at another δ from a stored record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gbench.bounds import occam
from gbench.bounds.balanced import balanced_limit, mean_of_limits
from gbench.bounds.betting import betting_limit
from gbench.bounds.sample_compression import compression_limit
from gbench.core.files import Json
from gbench.core.stats import Histogram, Moments, upper_limit

LEAST_FOR_MAURER = 8  # samples


@dataclass(frozen=True)
class Limit:
    """An upper limit on a true risk, kept as an inequality's name and arguments (`counts`).

    `at(δ)` gives its value, for which it evaluates the inequality at `share` × δ. `NO_LIMIT`, which
    stands in where there are too few samples, is 1 at every δ.

    >>> round(Limit("binomial", {"wrong": 0, "count": 1000}).at(0.05), 6)
    0.002991
    """

    inequality: str
    counts: Json
    share: float = 1.0

    @classmethod
    def binomial(cls, losses: Moments) -> "Limit":
        """Clopper and Pearson's limit, for losses of 0 or 1 on unseen samples."""
        counts = {"wrong": losses.total, "count": losses.count}
        return cls("binomial", counts) if losses.count else NO_LIMIT

    @classmethod
    def balanced(cls, classes: Sequence[Moments]) -> "Limit":
        """The limit on the mean of the classes' errors, from each class's unseen samples."""
        counts = {"wrong": [x.total for x in classes], "sizes": [x.count for x in classes]}
        return cls("balanced", counts)

    @classmethod
    def chernoff(cls, losses: Moments, bits: int) -> "Limit":
        """Chernoff's limit, for losses of 0 or 1 of a model that `bits` bits describe."""
        counts = {"losses": _moments(losses), "bits": bits}
        return cls("chernoff", counts) if losses.count else NO_LIMIT

    @classmethod
    def betting(cls, losses: Moments, bits: int = 0) -> "Limit":
        """The betting limit, for a `Histogram` of losses in [0, 1] and a model of `bits` bits."""
        assert isinstance(losses, Histogram)
        counts = {"losses": sorted(map(list, losses.times.items())), "bits": bits}
        return cls("betting", counts) if losses.count else NO_LIMIT

    @classmethod
    def drawn(cls, losses: Moments, divergence: float) -> "Limit":
        """Maurer's limit, for one draw from a posterior at which ln(dQ/dP) is `divergence`.

        With fewer than `LEAST_FOR_MAURER` samples it is `NO_LIMIT`.
        """
        counts = {"losses": _moments(losses), "divergence": divergence}
        return cls("drawn", counts) if losses.count >= LEAST_FOR_MAURER else NO_LIMIT

    def __add__(self, other: "Limit") -> "Limit":
        """The limit on the sum of two risks, which gives each half of δ."""
        halves = [vars(replace(part, share=part.share / 2)) for part in (self, other)]
        return Limit("sum", {"parts": halves})

    def at(self, delta: float) -> float:
        """The limit on the true error that holds with probability 1 - delta."""
        return _INEQUALITIES[self.inequality](**self.counts, delta=self.share * delta)


def _moments(losses: Moments) -> Json:
    return {"count": losses.count, "total": losses.total, "squares": losses.squares}


NO_LIMIT = Limit("none", {})  # where there are no samples to go by

_INEQUALITIES: dict[str, Callable[..., float]] = {
    "none": lambda delta: 1.0,
    "mean": lambda parts, delta: sum(Limit(**part).at(delta) for part in parts) / len(parts),
    "sum": lambda parts, delta: min(1.0, sum(Limit(**part).at(delta) for part in parts)),
    "binomial": lambda wrong, count, delta: upper_limit(Moments(count, wrong, wrong), delta),
    "chernoff": lambda losses, bits, delta: occam.kl_certificate(Moments(**losses), bits, delta),
    "balanced": balanced_limit,
    "mean_of_classes": mean_of_limits,
    "betting": betting_limit,
    "drawn": lambda losses, divergence, delta: occam.drawn_limit(
        Moments(**losses), divergence, delta
    ),
    "pac_bayes": occam.pac_bayes_limit,
    "sample_compression": compression_limit,
}
