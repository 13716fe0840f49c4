"""Finds bounds by their YAML files, gbench's and a user's alike, and evaluates them."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Literal, Self

from typing_extensions import override

from gbench.bounds.facts import DecoderFacts, NetworkFacts
from gbench.bounds.outcome import Approximate, BoundScore, NotApplicable, Refuted, Status
from gbench.plugins.functions import FunctionComponent
from gbench.plugins.sources import blamed, load_target, split_target


class Bound(FunctionComponent):
    """A limit on a decoder's test less train error, or a network's test less margin error."""

    config_group = "bound"

    applies_to: Literal["decoder", "network"]  # type: ignore[assignment]
    status: Status = "approximate"
    # With "model", its function also gets the trained model and its data, as a measure does.
    needs: Literal["facts", "model"] = "facts"
    covers_pooling: bool = False  # whether it holds with pooling between a network's layers
    # Functions that give the Rademacher complexity which the bound claims, of the outputs or of
    # the ramp loss, for `gbench audit` to test.
    rademacher: str | None = None
    loss_rademacher: str | None = None

    @override
    def checked(self) -> Self:
        for name in filter(None, [self.rademacher, self.loss_rademacher]):
            self.function_beside(name)
        bound = super().checked()
        # Rows know a bound by its name alone, so another must not pass for gbench's own.
        is_other = bound.name in self.builtin() and not bound.is_builtin
        return bound.changed(status="approximate") if is_other else bound

    def function_beside(self, name: str) -> Callable[..., float]:
        """Returns the function `name` from the bound's own module, such as its `rademacher`.

        Any module that `name` itself starts with is ignored.
        """
        module, own = split_target(self.origin.target)[0], re.split("[.:]", name)[-1]
        return load_target(f"{module}.{own}", self.origin.source)

    @property
    @override
    def positional(self) -> int:
        return 2 if self.needs == "model" else 1

    def score(
        self, facts: DecoderFacts | NetworkFacts, subject: Callable[[], object] | None = None
    ) -> BoundScore:
        """Evaluates the bound, and returns its value and status or the reason that it declines.

        An overflow gives infinity, and a negative or NaN value declines. `subject` returns the
        trained model's `Subject`. Only a bound that needs the model calls it, and declines without
        it.
        """
        inputs: list[object] = [facts]
        if self.needs == "model":
            if subject is None:
                return BoundScore(None, self.status, "needs the trained model")
            inputs.append(subject())
        function = self.function
        with blamed(function if self.origin.source else None):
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
    """Returns a copy of the score with `reason` added, marked approximate unless refuted."""
    status: Status = "refuted" if score.status == "refuted" else "approximate"
    return BoundScore(score.value, status, "; ".join(filter(None, [score.reason, reason])))


def score_all(
    facts: DecoderFacts | NetworkFacts, extra: Iterable[Bound] = ()
) -> dict[str, BoundScore]:
    """Scores each built-in and `extra` bound for the facts' kind of model, by name."""
    kind = "decoder" if isinstance(facts, DecoderFacts) else "network"
    return {bound.name: bound.score(facts) for bound in Bound.available(kind, extra).values()}
