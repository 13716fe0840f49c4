"""The limit on the balanced error."""

import numpy as np
import pytest
from scipy import stats

from gbench.bounds.balanced import balanced_limit, mean_of_limits


def test_with_equal_classes_it_pays_for_delta_once():
    separate = stats.beta.ppf(1 - 0.05 / 10, 7, 594)
    assert mean_of_limits([6] * 10, [600] * 10, 0.05) == pytest.approx(separate)
    pooled = stats.beta.ppf(0.95, 61, 5940)
    assert pooled < balanced_limit([6] * 10, [600] * 10, 0.05) < 0.6 * separate


def test_with_a_rare_class_it_is_no_worse_than_the_classes_own_limits():
    counts = [100, 1], [5000, 12]
    assert balanced_limit(*counts, 0.05) <= mean_of_limits(*counts, 0.05)
    assert balanced_limit([0, 0], [5000, 0], 0.05) > 0.5


@pytest.mark.parametrize(
    ("sizes", "errors"),
    [([80] * 6, [0.1] * 6), ([40, 80, 160], [0.5, 0.02, 0.02]), ([50, 60, 70], [0, 0, 0.3])],
)
def test_it_fails_no_more_often_than_delta(sizes, errors):
    draws = np.random.default_rng(0).binomial(sizes, errors, (300, len(sizes)))
    limits = np.array([balanced_limit(wrong.tolist(), sizes, 0.3) for wrong in draws])
    assert (limits < np.mean(errors)).sum() <= stats.binom.ppf(0.99, 300, 0.3)
    assert np.median(limits) < 2 * np.mean(errors)
