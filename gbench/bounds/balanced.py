"""A limit on the balanced error, which is the mean of the classes' errors, from unseen samples.

Give each error in a class of n_c samples the weight n_min/n_c. Given the labels, the n weighted
losses are independent and lie in [0, 1], and their means average C·n_min/n times the balanced
error. The betting limit holds for that average, because a product of positive factors is at most
the n-th power of their mean. It pays for δ once, where the classes' own limits each take δ/C.

Where some classes are rare, the mean of the classes' own limits is the smaller. The choice between
the two looks only at the sizes of the classes, so it costs no share of δ.
"""

import statistics
from collections.abc import Sequence

from gbench.bounds.betting import betting_limit
from gbench.core.stats import Moments, upper_limit

_NOMINAL_ERROR = 0.02  # at which the two limits are compared
_NOMINAL_DELTA = 0.05


def balanced_limit(wrong: Sequence[float], sizes: Sequence[int], delta: float) -> float:
    """Returns a limit on the balanced error that holds with probability 1 - `delta`.

    `wrong` and `sizes` count each class's errors and samples.

    A class with no sample counts as if all of it were missed.

    >>> round(balanced_limit([6] * 10, [600] * 10, 0.05), 4)
    0.0146
    """
    nominal = [_NOMINAL_ERROR * size for size in sizes]
    limits = [mean_of_limits, _weighted_limit] if min(sizes) else [mean_of_limits]
    best = min(limits, key=lambda limit: limit(nominal, sizes, _NOMINAL_DELTA))
    return best(wrong, sizes, delta)


def mean_of_limits(wrong: Sequence[float], sizes: Sequence[int], delta: float) -> float:
    """Returns the mean of Clopper and Pearson's limits for the C classes, each at δ/C."""
    classes = (Moments(size, missed, missed) for missed, size in zip(wrong, sizes, strict=True))
    return statistics.fmean(upper_limit(each, delta / len(sizes)) for each in classes)


def _weighted_limit(wrong: Sequence[float], sizes: Sequence[int], delta: float) -> float:
    least, total = min(sizes), sum(sizes)
    losses = [(least / size, missed) for missed, size in zip(wrong, sizes, strict=True)]
    limit = betting_limit([(0, total - sum(wrong)), *losses], 0, delta)
    return min(1.0, limit * total / (len(sizes) * least))
