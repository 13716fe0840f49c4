"""Every network bound for one network."""

from collections.abc import Iterable

from torch import Tensor, nn

from gbench.bounds import BoundScore, NetworkFacts, NotApplicable
from gbench.bounds.catalogue import Bound, bounds_for, score_all, weakened
from gbench.vision.facts import network_facts


def score_bounds(
    network: nn.Sequential,
    initial: nn.Sequential | None,
    images: Tensor,
    gamma: float,
    delta: float,
    extra: Iterable[Bound] = (),
    caveat: str = "",
) -> tuple[NetworkFacts | None, dict[str, BoundScore]]:
    """A `caveat` is a hypothesis of all bounds that the data misses."""
    try:
        facts = network_facts(network, initial, images, gamma, delta)
    except NotApplicable as reason:
        bounds = bounds_for("network", extra)
        return None, {bound.name: BoundScore(None, bound.status, str(reason)) for bound in bounds}
    return facts, {
        name: weakened(score, caveat) if caveat and score.value is not None else score
        for name, score in score_all(facts, extra).items()
    }
