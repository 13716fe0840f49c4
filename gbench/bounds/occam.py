"""Certificates: limits on the true error of a model that has a description of K bits."""

import math

from scipy.special import rel_entr

from gbench.stats import Moments


def kl_inverse(p: float, budget: float) -> float:
    """The largest q with kl(p ‖ q) ≤ budget, rounded upward.

    >>> round(kl_inverse(0, 0.1), 6)
    0.095163
    """
    # Bisection, because a library's root may fall on either side and this must not be below.
    low, high = p, 1.0
    while high - low > 1e-12:
        q = (low + high) / 2
        if rel_entr(p, q) + rel_entr(1 - p, 1 - q) > budget:
            high = q
        else:
            low = q
    return high


def kl_certificate(losses: Moments, bits: int, delta: float) -> float:
    return kl_inverse(losses.mean, (bits * math.log(2) - math.log(delta)) / losses.count)


def bernstein_certificate(losses: Moments, bits: int, delta: float) -> float:
    """Maurer and Pontil's empirical Bernstein inequality, with δ·2^-K for this model."""
    m = losses.count
    if m < 2:
        return 1.0
    kappa = bits * math.log(2) + math.log(2 / delta)
    spread = math.sqrt(2 * losses.variance * kappa / m)
    return min(1.0, losses.mean + spread + 7 * kappa / (3 * (m - 1)))


def frame_certificate(losses: Moments, bits: int, delta: float) -> float:
    """The smaller of the two. Choosing after seeing the data costs each half of δ."""
    return min(
        kl_certificate(losses, bits, delta / 2), bernstein_certificate(losses, bits, delta / 2)
    )
