"""Measures from the layers' norms (Jiang et al., arXiv 1912.02178).

For layer l, f is the weight's Frobenius norm, s its operator norm, and Δ its change since
initialisation. γ is the 10th percentile of the training margins.
"""

import copy
import math

import numpy as np
import torch
from numpy.typing import NDArray

from gbench.bounds import NotApplicable
from gbench.measures.subject import Subject
from gbench.networks.folding import acts_as
from gbench.networks.measures.layers import (
    changes,
    folded_initial,
    folded_model,
    linear_maps,
    margin,
)

Squares = NDArray[np.float64]  # a squared norm for each layer


def _frobenius(subject: Subject) -> Squares:
    return np.array([float(x.weight.double().square().sum()) for x in subject.shared(linear_maps)])


def _spectral(subject: Subject) -> Squares:
    return np.square([layer.operator_norm(layer.weight) for layer in subject.shared(linear_maps)])


def _distances(subject: Subject) -> Squares:
    return np.array([float(change.double().square().sum()) for change in subject.shared(changes)])


def _matrices(network: torch.nn.Module) -> list[torch.Tensor]:
    return [weight.detach().double() for weight in network.parameters() if weight.ndim > 1]


def _positive(squares: Squares) -> Squares:
    if not squares.all():
        raise NotApplicable("it takes the logarithm or the inverse of a norm that is 0")
    return squares


def _log(squares: Squares, subject: Subject, over_margin: bool) -> float:
    total = float(np.log(_positive(squares)).sum())
    return total - 2 * math.log(subject.shared(margin)) if over_margin else total


def params(subject: Subject) -> float:
    """Returns the number of weights and biases, with batch normalisation folded in."""
    return sum(weight.numel() for weight in subject.shared(folded_model).parameters())


def param_norm(subject: Subject) -> float:
    """Returns the sum of the squared Frobenius norms of all weights that have two axes or more."""
    return sum(float(x.square().sum()) for x in _matrices(subject.shared(folded_model)))


def fro_dist(subject: Subject) -> float:
    """Returns the squared Frobenius distance of the weights from their initial values.

    Only weights that have two axes or more count, and so no biases.
    """
    trained, initial = (_matrices(subject.shared(x)) for x in (folded_model, folded_initial))
    return sum(float((x - y.to(x)).square().sum()) for x, y in zip(trained, initial, strict=True))


def spec_dist(subject: Subject) -> float:
    """Returns the sum of the squared operator norms of the layers' changes since initialisation."""
    pairs = zip(subject.shared(linear_maps), subject.shared(changes), strict=True)
    return sum(layer.operator_norm(change) ** 2 for layer, change in pairs)


def inverse_margin(subject: Subject) -> float:
    """Returns 1/γ² for the training margins' 10th percentile γ. NotApplicable if γ ≤ 0."""
    return 1 / subject.shared(margin) ** 2


def fro_over_spec(subject: Subject) -> float:
    """Returns the sum of the layers' stable ranks: (Frobenius norm / operator norm)²."""
    return float((_frobenius(subject) / _positive(subject.shared(_spectral))).sum())


def log_prod_fro(subject: Subject, over_margin: bool = False) -> float:
    """Returns the sum of the logarithms of the layers' squared Frobenius norms.

    With `over_margin` it subtracts 2 ln γ, for the training margins' 10th percentile γ.
    """
    return _log(_frobenius(subject), subject, over_margin)


def log_prod_spec(subject: Subject, over_margin: bool = False) -> float:
    """Returns the sum of the logarithms of the layers' squared operator norms.

    With `over_margin` it subtracts 2 ln γ, for the training margins' 10th percentile γ.
    """
    return _log(subject.shared(_spectral), subject, over_margin)


def log_spec(subject: Subject, from_initial: bool = False) -> float:
    """Returns Σ ln s² - 2 ln γ + ln Σ f²/s², over the layers' operator and Frobenius norms s, f.

    γ is the training margins' 10th percentile. With `from_initial`, f is the Frobenius norm of a
    layer's change since initialisation.
    """
    product = log_prod_spec(subject, over_margin=True)
    ratios = (_distances if from_initial else _frobenius)(subject) / subject.shared(_spectral)
    return product + _log(ratios.sum(keepdims=True), subject, over_margin=False)


@torch.no_grad()
def path_norm(subject: Subject, over_margin: bool = False) -> float:
    """Returns the sum of the outputs for an input of ones, with every parameter squared.

    With `over_margin`, that is divided by γ², for the training margins' 10th percentile γ. An
    activation other than ReLU or LeakyReLU, or an unknown layer, raises NotApplicable.
    """
    subject.shared(linear_maps)
    squared = copy.deepcopy(subject.shared(folded_model)).double()
    for part in squared.modules():
        is_activation = type(part).__module__ == torch.nn.ReLU.__module__
        if is_activation and not acts_as(part, torch.nn.ReLU, torch.nn.LeakyReLU):
            raise NotApplicable(f"{type(part).__name__} is not positively homogeneous, as ReLU is")
        is_torchs = type(part).__module__.startswith("torch.nn.")
        if not (is_torchs or [*part.children(), *part.parameters()]):
            raise NotApplicable(f"{type(part).__name__} is a layer whose paths are not known")
    for weight in squared.parameters():
        weight.square_()
    value = float(squared(torch.ones_like(subject.inputs[:1], dtype=torch.float64)).sum())
    return value / subject.shared(margin) ** 2 if over_margin else value
