"""Hoeffding's inequality, for a decoder that was fixed before the frames were drawn."""

from gbench.bounds.facts import DecoderFacts
from gbench.bounds.outcome import NotApplicable
from gbench.bounds.terms import hoeffding_term


def bound(facts: DecoderFacts) -> float:
    """Bounds a decoder's true less train BER by √(ln(1/δ) / 2m), and declines if it is trained."""
    if facts.trained:
        raise NotApplicable("is for decoders that are not trained")
    return hoeffding_term(facts.m, facts.delta)
