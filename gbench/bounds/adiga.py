"""Adiga, Tandon, Vasić and Bose: bounds on a neural decoder's test BER minus its train BER."""

import dataclasses
import math

from gbench.bounds import light_cone
from gbench.bounds.facts import DecoderFacts
from gbench.bounds.outcome import Approximate, Refuted
from gbench.bounds.terms import covering_bound, weight_limit


def nnms(facts: DecoderFacts) -> float | Approximate:
    """Bounds the true less train BER of NNMS, NOMS or NNOMS by Adiga et al.'s Theorem 1.

    That is in "Generalization bounds for neural normalized min-sum decoders". The value is wrapped
    as `Approximate` outside the theorem's hypotheses, and as `Refuted` where w b_λ is too small for
    it to hold. It raises NotApplicable as `weight_limit` and `covering_bound` do.
    """
    w = weight_limit(facts, ("nnms", "noms", "nnoms"))
    edges = facts.n * facts.d_v
    scale = 8 * math.sqrt(facts.m) * edges * w * facts.b_lambda
    weights = edges * (facts.T + 1) + (facts.n * facts.T if facts.channel_weights else 0)
    value = covering_bound(facts, weights * (facts.T + 1), scale)
    if _is_in_the_corner(facts, value):
        return Refuted(value, "w b_λ is so small that the logarithm nearly vanishes")
    return _qualified(value, facts)


def nbp(facts: DecoderFacts) -> float | Approximate:
    """Bounds neural belief propagation's true less train BER by Theorem 1 of arXiv 2305.10540.

    The value is wrapped as `Approximate` outside the theorem's hypotheses. It raises NotApplicable
    as `weight_limit` and `covering_bound` do.
    """
    w = weight_limit(facts, ("nbp",))
    scale = 8 * math.sqrt(facts.m * facts.n) * w * facts.d_v * facts.b_lambda
    dimension = (facts.n * facts.d_v**2 * facts.T + 1) * (facts.T + 1)
    return _qualified(covering_bound(facts, dimension, scale), facts)


def _is_in_the_corner(facts: DecoderFacts, value: float) -> bool:
    """Whether the value is below both 1 and the light-cone bound, so that neither implies it.

    It is False if the facts lack `bits_in_view`.
    """
    if facts.bits_in_view is None:
        return False
    return value < min(1, light_cone.bound(dataclasses.replace(facts, train_error=None)))


def _qualified(value: float, facts: DecoderFacts) -> float | Approximate:
    """Marks the value as approximate if the decoder departs from the theorem's hypotheses."""
    departs = {
        "the theorem names NNMS only": facts.decoder in ("noms", "nnoms"),
        "the theorem is for the flooding schedule": facts.schedule != "flooding",
        "the theorem is for real numbers, not fixed point": bool(facts.bits),
        "the theorem has no weights on the channel": facts.channel_weights,
        "the theorem counts all bits": facts.counted_bits not in (None, facts.n),
    }
    reasons = "; ".join(reason for reason, applies in departs.items() if applies)
    return Approximate(value, reasons) if reasons else value
