"""Terms that several bounds share."""

import math
from collections.abc import Iterable, Sequence

from gbench.bounds.facts import DecoderFacts, NetworkFacts
from gbench.bounds.outcome import NotApplicable


def hoeffding_term(m: int, delta: float) -> float:
    """√(ln(1/δ) / 2m)."""
    return math.sqrt(math.log(1 / delta) / (2 * m))


def weight_limit(facts: DecoderFacts, decoders: tuple[str, ...]) -> float:
    """Returns the limit w on weights. It declines unless one of `decoders` keeps to it, alone."""
    if facts.decoder not in decoders or facts.w is None:
        raise NotApplicable(f"is for {' and '.join(decoders)}, not {facts.decoder}")
    if facts.post:
        raise NotApplicable(f"is for a decoder with no step after it, and not post={facts.post}")
    if facts.largest_weight > facts.w:
        raise NotApplicable(f"a weight of {facts.largest_weight:g} is above w = {facts.w:g}")
    return facts.w


def covering_bound(facts: DecoderFacts, dimension: int, scale: float) -> float:
    """4/m + sqrt(ln(1/δ)/(2m)) + 12 sqrt(dimension/m · ln(scale))."""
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
    """A margin bound for every norm at once, from a union over its whole-number slices."""
    union = math.log(2 / facts.delta) + 2 * math.log(norm + 2)
    complexity = constant / facts.gamma * (norm + 1) * unit_complexity
    return complexity + 3 * math.sqrt(union / (2 * facts.m))


def peeling_factor(facts: NetworkFacts, log_paths: float) -> float:
    """1 + √(2 (D ln 2 + ln paths)), from peeling D layers."""
    return 1 + math.sqrt(2 * (len(facts.layers) * math.log(2) + log_paths))


def two_thirds_norm(terms: Iterable[float]) -> float:
    """(Σ t^(2/3))^(3/2)."""
    return math.pow(sum(math.pow(term, 2 / 3) for term in terms), 3 / 2)


def products_of_others(values: Sequence[float]) -> list[float]:
    """Π_{j≠l} for each l, with no division, so that a layer of zeros does no harm."""
    return [math.prod([*values[:i], *values[i + 1 :]]) for i in range(len(values))]
