"""Certificates: limits on the true error of a model that has a description of K bits."""

import math

from gbench.bounds.bisection import upper_root
from gbench.core.stats import Moments

_SAMPLING_SHARE = 0.1  # of δ, for the estimate of a posterior's train error


def kl(p: float, q: float) -> float:
    """The relative entropy in nats of a coin of bias p from one of bias q, for 0 < q < 1."""
    return sum(a * math.log(a / b) for a, b in ((p, q), (1 - p, 1 - q)) if a > 0)


def kl_inverse(p: float, budget: float) -> float:
    """The largest q with kl(p ‖ q) ≤ budget, rounded upward.

    >>> round(kl_inverse(0, 0.1), 6)
    0.095163
    """
    return upper_root(lambda q: kl(p, q) > budget, p)


def kl_certificate(losses: Moments, bits: int, delta: float) -> float:
    """Limits the true error of a model of K `bits` by Chernoff's bound at δ·2^-K."""
    return kl_inverse(losses.mean, (bits * math.log(2) - math.log(delta)) / losses.count)


def bernstein_certificate(losses: Moments, bits: int, delta: float) -> float:
    """Limits the true error of a model of K `bits` by the empirical Bernstein bound at δ·2^-K.

    That is Maurer and Pontil's. The limit is at most 1, and is 1 for fewer than two samples.
    """
    m = losses.count
    if m < 2:
        return 1.0
    kappa = bits * math.log(2) + math.log(2 / delta)
    spread = math.sqrt(2 * losses.variance * kappa / m)
    return min(1.0, losses.mean + spread + 7 * kappa / (3 * (m - 1)))


def frame_certificate(losses: Moments, bits: int, delta: float) -> float:
    """Returns the smaller of the Chernoff and Bernstein certificates, each at half of δ."""
    return min(
        kl_certificate(losses, bits, delta / 2), bernstein_certificate(losses, bits, delta / 2)
    )


def drawn_limit(losses: Moments, divergence: float, delta: float) -> float:
    """Limits the true error of one model drawn from a posterior Q, by Maurer's inequality.

    `losses` are that model's on the training samples, and `divergence` is ln(dQ/dP) at it, for the
    prior P.
    """
    m = losses.count
    return kl_inverse(losses.mean, max(0.0, divergence + math.log(2 * m**0.5 / delta)) / m)


def pac_bayes_limit(wrong: float, draws: int, divergence: float, m: int, delta: float) -> float:
    """Limits the true error of a posterior whose KL from the prior is `divergence` nats.

    Its train error is estimated from `draws` predictions on the m training samples, of which
    `wrong` were wrong.
    """
    sampling = _SAMPLING_SHARE * delta
    train_error = kl_inverse(wrong / draws, -math.log(sampling) / draws)
    return kl_inverse(train_error, (divergence + math.log(2 * m**0.5 / (delta - sampling))) / m)
