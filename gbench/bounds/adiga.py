"""Adiga, Tandon, Vasić and Bose: bounds on a neural decoder's test BER minus its train BER."""

import math

from gbench.bounds.facts import DecoderFacts
from gbench.bounds.outcome import Approximate
from gbench.bounds.terms import covering_bound, weight_limit


def nnms(facts: DecoderFacts) -> float | Approximate:
    """Theorem 1 of "Generalization bounds for neural normalized min-sum decoders"."""
    w = weight_limit(facts, ("nnms", "noms"))
    edges = facts.n * facts.d_v
    scale = 8 * math.sqrt(facts.m) * edges * w * facts.b_lambda
    value = covering_bound(facts, edges * (facts.T + 1) ** 2, scale)
    return value if facts.decoder == "nnms" else Approximate(value, "the theorem names NNMS only")


def nbp(facts: DecoderFacts) -> float:
    """Theorem 1 of arXiv 2305.10540."""
    w = weight_limit(facts, ("nbp",))
    scale = 8 * math.sqrt(facts.m * facts.n) * w * facts.d_v * facts.b_lambda
    return covering_bound(facts, (facts.n * facts.d_v**2 * facts.T + 1) * (facts.T + 1), scale)
