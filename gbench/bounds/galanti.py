"""Galanti, Xu, Galanti and Poggio's bound for sparse networks, as printed and as corrected.

docs/corrected-bound.md has the derivation and the counterexamples.
"""

import math

from gbench.bounds.facts import NetworkFacts
from gbench.bounds.terms import peeling_factor, sliced_margin_bound


def bound(facts: NetworkFacts) -> float:
    """Bounds a network's true less margin error by Galanti et al.'s Theorem 3.2 as printed."""
    return sliced_margin_bound(facts, 2 * math.sqrt(2), facts.rho, _printed(facts))


def rademacher(facts: NetworkFacts) -> float:
    """Bounds the outputs' Rademacher complexity by Galanti et al.'s Proposition 3.1 as printed."""
    return facts.rho * _printed(facts)


def corrected(facts: NetworkFacts) -> float:
    """Bounds a network's true less margin error by Galanti et al.'s Theorem 3.2, corrected.

    It has the factor √(C d_L) that their proof loses, for C classes and a last layer that reads d_L
    positions, and the constant 4 in place of 2√2.
    """
    return sliced_margin_bound(facts, 4, facts.rho, _corrected(facts))


def corrected_rademacher(facts: NetworkFacts) -> float:
    """Bounds the outputs' Rademacher complexity by Galanti et al.'s Proposition 3.1, corrected.

    It has the factor √(C d_L), for C classes and a last layer that reads d_L positions.
    """
    return facts.rho * _corrected(facts)


def _printed(facts: NetworkFacts) -> float:
    return _peeled(facts, roots=facts.classes)


def _corrected(facts: NetworkFacts) -> float:
    roots = facts.classes * facts.layers[-1].degree
    return math.sqrt(roots) * _peeled(facts, roots)


def _peeled(facts: NetworkFacts, roots: int) -> float:
    """Bounds the Rademacher complexity at ρ = 1, by peeling layers down from `roots` neurons."""
    paths = math.prod(float(layer.degree) for layer in facts.layers[:-1])
    factor = peeling_factor(facts, math.log(paths * roots))
    return factor * math.sqrt(paths * facts.pixel_energy) / facts.m
