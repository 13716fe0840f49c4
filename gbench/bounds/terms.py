"""Terms that several bounds share."""

import math
from collections.abc import Iterable, Sequence

from gbench.bounds.facts import DecoderFacts, NetworkFacts
from gbench.bounds.outcome import NotApplicable


def hoeffding_term(m: int, delta: float) -> float:
    """Returns √(ln(1/δ) / 2m), Hoeffding's one-sided deviation for a mean of m losses in [0, 1]."""
    return math.sqrt(math.log(1 / delta) / (2 * m))


def weight_limit(facts: DecoderFacts, decoders: tuple[str, ...]) -> float:
    """Returns `facts.w`, the limit on the size of the decoder's weights.

    It raises NotApplicable if the decoder is not one of `decoders`, has no such limit, has a weight
    above it, or is followed by a `post` step.
    """
    if facts.decoder not in decoders or facts.w is None:
        raise NotApplicable(f"is for {' and '.join(decoders)}, not {facts.decoder}")
    if facts.post:
        raise NotApplicable(f"is for a decoder with no step after it, and not post={facts.post}")
    if facts.largest_weight > facts.w:
        raise NotApplicable(f"a weight of {facts.largest_weight:g} is above w = {facts.w:g}")
    return facts.w


def covering_bound(facts: DecoderFacts, dimension: int, scale: float) -> float:
    """Returns the covering-number bound 4/m + √(ln(1/δ) / 2m) + 12 √(dimension/m · ln(scale)).

    It raises NotApplicable unless `scale` is above 1.
    """
    if scale <= 1:
        raise NotApplicable("w and b_λ are so small that the theorem's logarithm is not positive")
    entropy = 12 * math.sqrt(dimension / facts.m * math.log(scale))
    return 4 / facts.m + hoeffding_term(facts.m, facts.delta) + entropy


def confidence(facts: NetworkFacts) -> float:
    """3 √(ln(2/δ) / 2m), which goes with an empirical Rademacher complexity."""
    return 3 * hoeffding_term(facts.m, facts.delta / 2)


def sliced_margin_bound(
    facts: NetworkFacts, constant: float, norm: float, unit_complexity: float
) -> float:
    """Bounds a network's true less margin error, by a union over whole-number limits on its norm.

    With R = `unit_complexity`, the Rademacher complexity at norm 1, it is constant · (norm + 1) · R
    / γ + 3 √(ln(2 (norm + 2)² / δ) / 2m).
    """
    union = math.log(2 / facts.delta) + 2 * math.log(norm + 2)
    complexity = constant / facts.gamma * (norm + 1) * unit_complexity
    return complexity + 3 * math.sqrt(union / (2 * facts.m))


def peeling_factor(facts: NetworkFacts, log_paths: float) -> float:
    """Returns 1 + √(2 (D ln 2 + `log_paths`)), the factor from peeling a network's D layers."""
    return 1 + math.sqrt(2 * (len(facts.layers) * math.log(2) + log_paths))


def two_thirds_norm(terms: Iterable[float]) -> float:
    """(Σ t^(2/3))^(3/2)."""
    return math.pow(sum(math.pow(term, 2 / 3) for term in terms), 3 / 2)


def products_of_others(values: Sequence[float]) -> list[float]:
    """Returns, for each value, the product of all the others. It never divides, so 0 is safe."""
    return [math.prod([*values[:i], *values[i + 1 :]]) for i in range(len(values))]
