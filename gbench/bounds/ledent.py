"""Ledent, Mustafa, Lei and Kloft's norm-based bound for multi-class convolutional networks."""

import math

from gbench.bounds.facts import NetworkFacts
from gbench.bounds.terms import confidence, products_of_others, two_thirds_norm


def bound(facts: NetworkFacts) -> float:
    """Bounds a network's true less margin error by Ledent et al.'s norm-based bound.

    It is twice `loss_rademacher`, plus the confidence term.
    """
    return 2 * loss_rademacher(facts) + confidence(facts)


def loss_rademacher(facts: NetworkFacts) -> float:
    """Bounds the ramp loss's Rademacher complexity, counting a shared filter once."""
    m = facts.m
    norms = [*facts.each("operator_norm")[:-1], facts.layers[-1].largest_row_norm]
    changes = [*facts.each("row_change")[:-1], facts.each("frobenius_change")[-1]]
    radii, reach = [], 0.0
    for layer, others, change in zip(facts.layers, products_of_others(norms), changes, strict=True):
        radii.append(facts.largest_input / facts.gamma * others * change * layer.positions**0.5)
        reach = max(reach, radii[-1] * layer.positions * layer.channels)
    covering = math.sqrt(math.log2(32 * reach * m**2 + 7 * facts.widest * m))
    return 4 / m + 768 * two_thirds_norm(radii) * covering * math.log(m) / math.sqrt(m)
