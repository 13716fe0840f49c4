"""Long and Sedghi's parameter-counting bound: Theorem 2.1, third form, with its constant at 1."""

import math

from gbench.bounds.facts import NetworkFacts
from gbench.bounds.outcome import Approximate, Refuted

# A linear model that fits random labels scores about 1.4 / (the inputs' root mean square).
_LARGE_VALUES = 2.0


def bound(facts: NetworkFacts) -> float | Approximate:
    """Bounds a network's true less margin error by Long and Sedghi's count of its weights.

    As in the CNN paper, it has no factor for the inputs' size. So the value is wrapped as
    `Approximate` if an input's norm is above 1, and as `Refuted` if its root mean square is above
    2.
    """
    distance = sum(facts.each("operator_change"))
    counting = distance / facts.gamma * math.sqrt(sum(facts.each("n_weights")) / facts.m)
    value = counting + math.sqrt(math.log(1 / facts.delta) / facts.m)
    reason = f"it assumes inputs of norm at most 1, and these reach {facts.largest_input:.3g}"
    values = facts.input_positions * facts.input_channels
    if facts.largest_input > _LARGE_VALUES * math.sqrt(values):
        return Refuted(value, f"{reason}, where it can be far below the true gap")
    return Approximate(value, reason) if facts.largest_input > 1 else value
