"""Waudby-Smith and Ramdas's limit on a mean, by betting.

Chernoff's bound treats every loss as 0 or 1, while a frame's BER varies far less. For a trial mean
u and a stake λ in (0, 1), a gambler's capital after the losses x₁ … x_m is

    C(u, λ) = Π (1 + λ (u − x_i) / (1 − u)).

Each factor is positive, and has the mean 1 if u is the true mean. The same is then true of the
product, and of its average C(u) over stakes that are fixed in advance. By Markov's inequality, C(u)
reaches 2^K/δ at the true mean with a probability of at most 2^−K δ, and these sum to at most δ over
all descriptions of K bits. C(u) rises with u, so the true mean lies below the u at which it equals
2^K/δ. The odds λ/(1 − λ) run geometrically from 1/√m up.
"""

import math
from collections.abc import Sequence

import numpy as np

from gbench.bounds.bisection import upper_root

_STAKES = 32
_LARGEST_ODDS = 64


def betting_limit(losses: Sequence[Sequence[float]], bits: int, delta: float) -> float:
    """Returns an upper limit on the true mean loss, which holds with probability 1 - delta.

    It is the least mean against which a gambler would have multiplied their money by 2^K / δ.

    Args:
        losses: Pairs of a loss in [0, 1] and how often it occurred.
        bits: K, the length of the predictor's description.
        delta: The probability with which the limit may fail.

    Returns:
        The limit on the true mean, rounded upward.

    Example:
        >>> round(betting_limit([(0.0, 900), (0.1, 100)], bits=0, delta=0.05), 4)
        0.0144
    """
    values, times = np.array(losses, np.float64).T
    odds = np.geomspace(times.sum() ** -0.5, _LARGEST_ODDS, _STAKES)[:, None]
    stakes, needed = odds / (1 + odds), bits * math.log(2) + math.log(_STAKES / delta)

    def log_capital(mean: float) -> float:
        return float(np.logaddexp.reduce(np.log1p(stakes * (mean - values) / (1 - mean)) @ times))

    return upper_root(lambda mean: log_capital(mean) >= needed, 0.0, 1e-300, relative=1e-10)
