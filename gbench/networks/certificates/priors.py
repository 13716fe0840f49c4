"""The deviations from which both PAC-Bayes methods choose a tensor's Gaussian prior."""

import math

# The prior of each tensor has the deviation 2^(j/8), for one of these j. The choice is paid for.
SCALES = range(-192, 64)


def deviation(scale: int) -> float:
    """Returns 2^(scale/8), the prior's standard deviation for one of the `SCALES`."""
    return math.pow(2, scale / 8)
