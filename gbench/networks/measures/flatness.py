"""Measures from σ, the largest noise on the weights that raises the train error by at most 0.1.

A weight w gets Gaussian noise of deviation σ, or in the magnitude-aware forms √(σ² w² + ε²).
They are equations 48, 49, 53, 56, 57 and 61 of Jiang et al., arXiv 1912.02178.
"""

import copy
import functools
import math

import torch
from torch import Tensor, nn

from gbench.bounds import NotApplicable
from gbench.core import progress
from gbench.measures.subject import Subject
from gbench.networks.margins import errors_at, margins_of
from gbench.networks.measures.layers import folded_initial, folded_model

_RISE = 0.1
_EPSILON = 1e-3
_DRAWS, _SAMPLES_A_DRAW = 32, 128
_WIDENINGS, _HALVINGS = 12, 3


@torch.no_grad()
def largest_noise(subject: Subject, magnitude_aware: bool) -> float:
    """Returns the deviation σ of Gaussian noise on the weights that raises the train error by 0.1.

    If `magnitude_aware`, a weight w gets the deviation √(σ² w² + 1e-6) instead. σ is found by
    bisection, and every trial scales the same draws, so the rise is smooth in σ. It raises
    NotApplicable if no σ that it tries crosses 0.1.
    """
    model = subject.shared(folded_model)
    noisy, weights = copy.deepcopy(model), list(model.parameters())
    order = torch.randperm(len(subject.labels), generator=subject.new_generator("flatness"))
    size = min(_SAMPLES_A_DRAW, len(order))
    batches = order[torch.arange(_DRAWS * size) % len(order)].to(subject.labels.device).split(size)
    margins = margins_of(subject.outputs, subject.labels)
    before = errors_at(margins[torch.cat(batches)]).mean

    @functools.cache
    def rise(log_sigma: float) -> float:
        sigma, generator, total = math.exp(log_sigma), subject.new_generator("noise"), 0.0
        for rows in batches:
            progress.advance()
            for weight, target in zip(weights, noisy.parameters(), strict=True):
                spread = ((sigma * weight) ** 2 + _EPSILON**2).sqrt() if magnitude_aware else sigma
                noise = torch.randn(weight.shape, generator=generator).to(weight)
                target.copy_(weight + spread * noise)
            total += errors_at(margins_of(noisy(subject.inputs[rows]), subject.labels[rows])).mean
        return total / _DRAWS - before

    typical = 0.5 if magnitude_aware else float(_weights(subject).square().mean().sqrt())
    first, step = math.log(typical or 1), math.log(3)
    direction = -1 if rise(first) > _RISE else 1
    for count in range(_WIDENINGS):
        low, high = sorted(first + direction * step * i for i in (count, count + 1))
        if rise(low) <= _RISE < rise(high):
            break
    else:
        cause = "no noise raises" if direction > 0 else "even the least noise raises"
        raise NotApplicable(f"{cause} the train error of {before:.2f} by more than {_RISE}")
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if rise(middle) > _RISE else (middle, high)
    return math.exp(low + (high - low) * (_RISE - rise(low)) / (rise(high) - rise(low)))


def _sigma(subject: Subject) -> float:
    return largest_noise(subject, magnitude_aware=False)


def _magnitude_sigma(subject: Subject) -> float:
    return largest_noise(subject, magnitude_aware=True)


def _vector(network: nn.Module) -> Tensor:
    weights = [weight.detach().flatten() for weight in network.parameters()]
    if not weights:
        raise NotApplicable("the network has no weights")
    return torch.cat(weights).double()


def _weights(subject: Subject) -> Tensor:
    return _vector(subject.shared(folded_model))


def _change(subject: Subject) -> Tensor:
    start, weights = _vector(subject.shared(folded_initial)), _weights(subject)
    return weights - start.to(weights)


def flatness(subject: Subject, magnitude_aware: bool = False) -> float:
    """Returns 1/σ², for the noise σ on the weights that raises the train error by 0.1.

    With `magnitude_aware`, σ is relative to each weight's size, as in `largest_noise`.
    """
    return 1 / subject.shared(_magnitude_sigma if magnitude_aware else _sigma) ** 2


def pacbayes(subject: Subject, from_initial: bool = False) -> float:
    """Returns ‖w‖²/4σ² + ln(m/σ) + 10, for the weights w, m samples and the `largest_noise` σ.

    With `from_initial`, w is the weights' change since initialisation.
    """
    distance = (_change if from_initial else _weights)(subject)
    sigma = subject.shared(_sigma)
    return float(distance.square().sum()) / (4 * sigma**2) + _union(subject, sigma)


def pacbayes_mag(subject: Subject, from_initial: bool = False) -> float:
    """Returns ¼ Σ_i ln((ε² + (σ² + 1) mean w²) / (ε² + σ² Δ_i²)) + ln(m/σ) + 10.

    w is the weights, Δ their change since initialisation, σ the magnitude-aware `largest_noise` and
    ε 1e-3. With `from_initial`, mean Δ² replaces mean w².
    """
    change, sigma = _change(subject), subject.shared(_magnitude_sigma)
    distance = change if from_initial else _weights(subject)
    prior = _EPSILON**2 + (sigma**2 + 1) * distance.square().mean()
    posterior = _EPSILON**2 + (sigma * change) ** 2
    return float((prior / posterior).log().sum()) / 4 + _union(subject, sigma)


def _union(subject: Subject, sigma: float) -> float:
    return math.log(len(subject.labels) / sigma) + 10
