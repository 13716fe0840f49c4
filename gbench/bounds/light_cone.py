"""The light-cone bound: an output bit can overfit only by the weights on which it depends.

docs/light-cone.md has the derivation.
"""

import math

from gbench.bounds.facts import DecoderFacts
from gbench.bounds.occam import kl_inverse
from gbench.bounds.outcome import NotApplicable


def bound(facts: DecoderFacts) -> float:
    """Bounds a decoder's true less train BER by the learned bits on which each output depends.

    It is kl⁻¹(train BER, κ) less the train BER, with κ = (`bits_in_view` · ln 2 + ln(n/δ)) / m,
    where n bits are counted. With no train BER it is Pinsker's √(κ/2), which holds for any. It
    raises NotApplicable if `bits_in_view` is unknown or infinite.

    >>> facts = DecoderFacts("nnms", 155, 3, 5, 10**6, 2, 20, 0.05, bits_in_view=32 * 1270)
    >>> round(bound(facts), 4)
    0.1187
    """
    if facts.bits_in_view is None:
        raise NotApplicable("needs the number of weights on which each output depends")
    if math.isinf(facts.bits_in_view):
        raise NotApplicable("training also chooses its checks; certify=fresh covers it")
    outputs = facts.counted_bits or facts.n
    kappa = (facts.bits_in_view * math.log(2) + math.log(outputs / facts.delta)) / facts.m
    if facts.train_error is None:
        return math.sqrt(kappa / 2)
    return kl_inverse(facts.train_error, kappa) - facts.train_error
