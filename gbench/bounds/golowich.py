"""Golowich, Rakhlin and Shamir's bound, extended to many classes.

`bound` is the extension that the CNN paper compares with. It shares that paper's faulty step;
the original theorem, for one output, is not affected.
"""

import math

from gbench.bounds.facts import NetworkFacts
from gbench.bounds.terms import peeling_factor, sliced_margin_bound


def bound(facts: NetworkFacts) -> float:
    """Bounds a network's true less margin error by the product of its matrices' Frobenius norms.

    It is Golowich et al.'s bound as the CNN paper extends it to many classes, with a faulty step.
    """
    return sliced_margin_bound(facts, 2 * math.sqrt(2), facts.matrix_rho, _peeled(facts))


def rademacher(facts: NetworkFacts) -> float:
    """Returns the outputs' Rademacher complexity as `bound` claims it."""
    return facts.matrix_rho * _peeled(facts)


def corrected(facts: NetworkFacts) -> float:
    """Bounds the gap as `bound` does, but with the factor √C for C classes, and 4 for its 2√2."""
    unit_complexity = math.sqrt(facts.classes) * _peeled(facts)
    return sliced_margin_bound(facts, 4, facts.matrix_rho, unit_complexity)


def corrected_rademacher(facts: NetworkFacts) -> float:
    """Returns the outputs' Rademacher complexity as `corrected` claims it."""
    return math.sqrt(facts.classes) * rademacher(facts)


def _peeled(facts: NetworkFacts) -> float:
    return peeling_factor(facts, math.log(facts.classes)) * facts.data_norm / facts.m
