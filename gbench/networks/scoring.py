"""Scores a trained network by the bounds, at a margin that is given or chosen."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn

from gbench.bounds import BoundScore, NetworkFacts, NotApplicable
from gbench.bounds.catalogue import Bound, weakened
from gbench.measures import Subject
from gbench.networks.columns import CNN
from gbench.networks.facts import input_facts, network_facts
from gbench.networks.margins import errors_at

# `gamma=auto` pays δ/12 for the right to choose among these after seeing the data.
GAMMA_GRID = tuple(2.0**power for power in range(-8, 4))
_ELSEWHERE = "; certify=holdout takes any model"


@dataclass(frozen=True)
class Scoring:
    """What the bounds know about one trained network, at one margin."""

    gamma: float
    margin_error: float
    facts: NetworkFacts
    obstacle: str = ""  # why the facts have no layers
    caveat: str = ""  # a hypothesis of all bounds that the data misses

    def score(self, bound: Bound, subject: Callable[[], Subject] | None = None) -> BoundScore:
        """Returns a bound's score: its value, or None and the reason, and its status.

        A `caveat` weakens the status of any value. `subject` is called only for a bound that asks
        for the model itself.
        """
        needs_layers = bound.needs != "model"
        if self.obstacle and needs_layers:
            return BoundScore(None, bound.status, self.obstacle)
        if self.facts.pooled and not bound.covers_pooling and needs_layers:
            return BoundScore(None, bound.status, f"the network has pooling{_ELSEWHERE}")
        score = bound.score(self.facts, subject)
        return weakened(score, self.caveat) if self.caveat and score.value is not None else score

    def with_delta_share(self, share: float) -> "Scoring":
        """Returns a copy whose bounds may each fail with probability `share` × δ."""
        facts = dataclasses.replace(self.facts, delta=self.facts.delta * share)
        return dataclasses.replace(self, facts=facts)


def scoring_of(
    network: nn.Module,
    initial: nn.Module | None,
    images: Tensor,
    margins: Tensor,
    *,
    gamma: float | str,
    delta: float,
) -> Scoring:
    """Returns a trained network's margin error and the norms that the bounds need.

    If the network is no chain of layers that bounds cover, the result has only the inputs' facts,
    and its `obstacle` says why.

    Args:
        initial: The network before training, or None if no bound may rest on it.
        images: The training inputs [m, ...] as the network sees them.
        margins: The network's margins [m] on those inputs.
        gamma: The margin, or "auto" for the one in `GAMMA_GRID` at which the proved limit on the
            error is least, or with pooling Bartlett's. Every bound then holds on the whole grid at
            once, so each may use it.
        delta: The probability with which a bound may fail.
    """
    grid = GAMMA_GRID if isinstance(gamma, str) else (gamma,)
    errors = {each: errors_at(margins, each).mean for each in grid}
    try:
        facts = network_facts(network, initial, images, grid[0], delta / len(grid))
    except NotApplicable as reason:
        facts = input_facts(images, grid[0], delta / len(grid))
        return Scoring(grid[0], errors[grid[0]], facts, f"{reason}{_ELSEWHERE}")
    options = [
        Scoring(each, error, dataclasses.replace(facts, gamma=each))
        for each, error in errors.items()
    ]
    if len(options) == 1:
        return options[0]
    matching = Bound.builtin()["bartlett" if facts.pooled else CNN.proved({})]
    # A margin that no sample reaches makes any formula small, and says nothing.
    reached = [option for option in options if option.margin_error < 1] or options[:1]
    return min(reached, key=lambda at: at.margin_error + (at.score(matching).value or math.inf))
