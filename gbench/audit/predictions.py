"""Predictions whose true errors are known, certified many times over to catch a lucky draw."""

from collections.abc import Iterator

import numpy as np

from gbench.audit.attempt import DELTA, Attempt
from gbench.core.seeds import derive_seed
from gbench.networks.predictions.certifying import Request

_DRAWS, _SAMPLES = 200, 1000
_SHARES, _MISSED = np.array([0.95, 0.05]), np.array([0.02, 0.3])  # of each class


def prediction_attempts(seed: int) -> Iterator[Attempt]:
    """Tests `gbench certify` on many random sets of predictions whose true risks are known.

    It yields an attempt for each risk, whose claim is the least limit that any set got. The sets
    share δ, so even that one must hold.
    """
    generator = np.random.default_rng(derive_seed(seed, "audit", "predictions"))
    request, found = Request(delta=DELTA, tried=_DRAWS, risks=("class_error", "balanced_error")), []
    for _ in range(_DRAWS):
        labels = generator.choice(2, _SAMPLES, p=_SHARES)
        guesses = labels ^ (generator.random(_SAMPLES) < _MISSED[labels])
        found.append(request.of_predictions(guesses, labels, None).risks)
    truths = {
        "error": _SHARES @ _MISSED,
        "class_error_1": _MISSED[1],
        "balanced_error": _MISSED.mean(),
    }
    case = f"True risks: the luckiest of {_DRAWS} files of predictions with a rare class"
    for risk, truth in truths.items():
        least = min(limits[risk] for limits in found)
        yield Attempt(case, f"gbench certify, {risk}", "proved", least, float(truth), 1.0)
