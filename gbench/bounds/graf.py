"""Graf, Zeng, Rieck, Niethammer and Kwitt's Theorem 3.5, in its two forms."""

import math

from scipy.special import digamma

from gbench.bounds.facts import NetworkFacts
from gbench.bounds.terms import confidence, products_of_others


def bound(facts: NetworkFacts) -> float:
    """Bounds a network's true less margin error by Graf et al.'s Theorem 3.5, in its norm form."""
    return 2 * loss_rademacher(facts) + confidence(facts)


def loss_rademacher(facts: NetworkFacts) -> float:
    """Returns the ramp loss's Rademacher complexity as `bound` claims it."""
    harmonic = float(digamma(facts.m) - digamma(1))  # Σ_{i<m} 1/i
    capacity = math.pow(sum(math.ceil(g ** (2 / 3)) for g in _capacities(facts)), 3 / 2)
    width = math.sqrt(math.log(2 * max(facts.each("n_weights"))))
    return 4 / facts.m + 12 * harmonic / math.sqrt(facts.m) * width * capacity


def counting(facts: NetworkFacts) -> float:
    """Bounds a network's true less margin error by Graf et al.'s Theorem 3.5, counting weights.

    This form has the norms only under a logarithm.
    """
    return 2 * counting_loss_rademacher(facts) + confidence(facts)


def counting_loss_rademacher(facts: NetworkFacts) -> float:
    """Returns the ramp loss's Rademacher complexity as `counting` claims it."""
    depth = len(facts.layers)
    entropy = sum(
        2 * weights * (math.log(1 + math.ceil((depth * g) ** 2)) + 2.7)
        for weights, g in zip(facts.each("n_weights"), _capacities(facts), strict=True)
    )
    return 12 * math.sqrt(entropy / facts.m)


def _capacities(facts: NetworkFacts) -> list[float]:
    scale = 4 * facts.data_norm / (facts.gamma * math.sqrt(facts.m))
    others = products_of_others(facts.each("operator_norm"))
    return [scale * s * b for s, b in zip(others, facts.each("tap_change"), strict=True)]
