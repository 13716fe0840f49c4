"""Bartlett, Foster and Telgarsky's spectrally-normalised margin bound (Lemma A.9)."""

import math

from gbench.bounds.facts import NetworkFacts
from gbench.bounds.outcome import NotApplicable
from gbench.bounds.terms import products_of_others, two_thirds_norm


def bound(facts: NetworkFacts) -> float:
    """Bounds a network's true less margin error by Bartlett et al.'s spectrally-normalised bound.

    It is twice `loss_rademacher`, plus a term for the union over all norms and margins. It raises
    NotApplicable if γ > m, or without operator norms or initial weights.
    """
    depth = len(facts.layers)
    if facts.gamma > facts.m:
        raise NotApplicable("its union over margins needs γ of at most m")
    union = (
        math.log(1 / facts.delta)
        + math.log(2 * facts.m / facts.gamma)
        + 2 * math.log(2 + facts.data_norm)
        + 2 * sum(math.log(2 + depth * x) for x in facts.each("operator_norm") + _changes(facts))
    )
    return 2 * loss_rademacher(facts) + math.sqrt(9 * union / (2 * facts.m))


def loss_rademacher(facts: NetworkFacts) -> float:
    """Bounds the ramp loss's Rademacher complexity by Dudley's integral over the layers' covers."""
    m, slack = facts.m, 1 / len(facts.layers)
    others = products_of_others([s + slack for s in facts.each("operator_norm")])
    spectral = two_thirds_norm(
        (change + slack) * rest for change, rest in zip(_changes(facts), others, strict=True)
    )
    logarithms = math.log(2 * facts.widest) * math.log(m)
    return 4 / m + 72 * (1 + facts.data_norm) * logarithms / (facts.gamma * m) * spectral


def _changes(facts: NetworkFacts) -> list[float]:
    """The (2,1) norm of each full matrix's change: every filter is a row at each position."""
    return [d * a for d, a in zip(facts.each("positions"), facts.each("row_change"), strict=True)]
