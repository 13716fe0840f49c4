"""Finds bounds by their YAML files, gbench's and a user's alike, and evaluates them."""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, Self

from typing_extensions import override

from gbench.bounds.facts import DecoderFacts, NetworkFacts
from gbench.bounds.outcome import Approximate, BoundScore, NotApplicable, Refuted, Status
from gbench.plugins.functions import Formula
from gbench.plugins.sources import blamed


class Bound(Formula):
    """A limit on a decoder's test less train error, or a network's test less margin error."""

    group = "bound"

    applies_to: Literal["decoder", "network"]  # type: ignore[assignment]
    status: Status = "approximate"
    # With "model", its function also gets the trained model and its data, as a measure does.
    needs: Literal["facts", "model"] = "facts"
    covers_pooling: bool = False  # whether it holds with pooling between a network's layers
    # Functions that give the Rademacher complexity which the bound claims, of the outputs or of
    # the ramp loss, for `gbench audit` to test.
    rademacher: str | None = None
    loss_rademacher: str | None = None

    @classmethod
    @override
    def users(cls, config_dir: Path, only: str = "*") -> Iterator[Self]:
        for bound in super().users(config_dir, only):
            for other in filter(None, [bound.rademacher, bound.loss_rademacher]):
                bound.load(other)
            # Rows know a bound by its name alone, so this one must not pass for gbench's own.
            yield bound.changed(status="approximate") if bound.name in cls.builtin() else bound

    @property
    @override
    def positional(self) -> int:
        return 2 if self.needs == "model" else 1

    def score(
        self, facts: DecoderFacts | NetworkFacts, subject: Callable[[], object] | None = None
    ) -> BoundScore:
        """Its value with the status that these facts leave it, or why it declines.

        `subject` returns the trained model's `Subject`. Only a bound that needs it calls it.
        """
        inputs: list[object] = [facts]
        if self.needs == "model":
            if subject is None:
                return BoundScore(None, self.status, "needs the trained model")
            inputs.append(subject())
        function = self.load()
        with blamed(function if self.source else None):
            try:
                answer = function(*inputs, **self.arguments)
                value = float(answer.value if isinstance(answer, Approximate) else answer)
            except NotApplicable as declined:
                return BoundScore(None, self.status, str(declined))
            except OverflowError:
                return BoundScore(math.inf, self.status)
        if not value >= 0:
            return BoundScore(None, self.status, f"its formula gave {value:g}")
        score = BoundScore(value, "refuted" if isinstance(answer, Refuted) else self.status)
        return weakened(score, answer.reason) if isinstance(answer, Approximate) else score


def weakened(score: BoundScore, reason: str) -> BoundScore:
    """The same score, for a model that misses one of the bound's hypotheses."""
    status: Status = "refuted" if score.status == "refuted" else "approximate"
    return BoundScore(score.value, status, "; ".join(filter(None, [score.reason, reason])))


def user_bounds(config_dir: Path, only: str = "*") -> tuple[Bound, ...]:
    """The bounds in `config_dir`/bound. One with the name of gbench's own replaces it."""
    return tuple(Bound.users(config_dir, only))


def score_all(
    facts: DecoderFacts | NetworkFacts, extra: Iterable[Bound] = ()
) -> dict[str, BoundScore]:
    """Every bound of the facts' kind."""
    kind = "decoder" if isinstance(facts, DecoderFacts) else "network"
    return {bound.name: bound.score(facts) for bound in Bound.available(kind, extra).values()}
