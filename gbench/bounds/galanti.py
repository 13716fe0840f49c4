"""Galanti, Xu, Galanti and Poggio's bound for sparse networks, as printed and as corrected.

docs/corrected-bound.md has the derivation and the counterexamples.
"""

import math

from gbench.bounds.facts import NetworkFacts
from gbench.bounds.terms import peeling_factor, sliced_margin_bound


def bound(facts: NetworkFacts) -> float:
    """Bounds the gap by Theorem 3.2 as printed."""
    return sliced_margin_bound(facts, 2 * math.sqrt(2), facts.rho, _printed(facts))


def rademacher(facts: NetworkFacts) -> float:
    """Bounds the outputs' Rademacher complexity by Proposition 3.1 as printed."""
    return facts.rho * _printed(facts)


def corrected(facts: NetworkFacts) -> float:
    """Bounds the gap by Theorem 3.2, with the factor √(C d_L) that its proof loses."""
    return sliced_margin_bound(facts, 4, facts.rho, _corrected(facts))


def corrected_rademacher(facts: NetworkFacts) -> float:
    """Bounds the outputs' Rademacher complexity by Proposition 3.1, with the factor √(C d_L)."""
    return facts.rho * _corrected(facts)


def _printed(facts: NetworkFacts) -> float:
    return _peeled(facts, roots=facts.classes)


def _corrected(facts: NetworkFacts) -> float:
    roots = facts.classes * facts.layers[-1].degree
    return math.sqrt(roots) * _peeled(facts, roots)


def _peeled(facts: NetworkFacts, roots: int) -> float:
    """The complexity left at norm 1 after peeling down from each of `roots` neurons."""
    paths = math.prod(float(layer.degree) for layer in facts.layers[:-1])
    factor = peeling_factor(facts, math.log(paths * roots))
    return factor * math.sqrt(paths * facts.pixel_energy) / facts.m
