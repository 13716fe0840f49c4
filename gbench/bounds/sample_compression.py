"""Campi and Garatti's limit on the true error of a predictor that k of N samples decide."""

import math

import numpy as np

from gbench.bounds.bisection import upper_root


def compression_limit(k: int, total: int, delta: float) -> float:
    """Returns a limit on the true error of a predictor that k of N = `total` samples decide.

    It holds with probability 1 - δ. It is the root ε of (δ/N) Σ_i C(i,k)/C(N,k) (1 - ε)^-(N-i) = 1
    over k ≤ i < N, rounded upward, or 1 if k ≥ N.

    >>> round(compression_limit(1278, 60000, 0.05), 6)
    0.023362
    """
    from scipy.special import logsumexp  # slow to import

    if k >= total:
        return 1.0
    sizes = np.arange(total, k, -1)  # i + 1, since C(i,k) / C(i+1,k) = 1 - k / (i+1)
    log_ratios, powers = np.log1p(-k / sizes).cumsum(), total + 1 - sizes
    needed = math.log(total / delta)
    return upper_root(lambda e: logsumexp(log_ratios - powers * math.log1p(-e)) > needed, k / total)
