"""Generalization bounds: plain facts in, a value with its status (or a reason) out."""

from gbench.bounds.facts import DecoderFacts, LayerFacts, NetworkFacts
from gbench.bounds.outcome import Approximate, BoundScore, NotApplicable

__all__ = [
    "Approximate",
    "BoundScore",
    "DecoderFacts",
    "LayerFacts",
    "NetworkFacts",
    "NotApplicable",
]
