"""Long and Sedghi's parameter-counting bound: Theorem 2.1, third form, with its constant at 1."""

import math

from gbench.bounds.facts import NetworkFacts


def bound(facts: NetworkFacts) -> float:
    distance = sum(facts.each("operator_change"))
    counting = distance / facts.gamma * math.sqrt(sum(facts.each("n_weights")) / facts.m)
    return counting + math.sqrt(math.log(1 / facts.delta) / facts.m)
