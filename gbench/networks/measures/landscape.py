"""Measures from the training loss around the trained weights, and from the outputs."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from gbench.bounds import NotApplicable
from gbench.core import progress
from gbench.measures.subject import Subject
from gbench.networks.measures.eigenvalues import top_eigenvalue
from gbench.networks.measures.layers import folded_model, some_samples

_BATCH = 256


def _differentiable(subject: Subject) -> tuple[nn.Module, list[Tensor]]:
    model = copy.deepcopy(subject.shared(folded_model)).requires_grad_()
    if not (weights := list[Tensor](model.parameters())):
        raise NotApplicable("the network has no weights")
    return model, weights


def _gradient(value: Tensor, weights: list[Tensor], again: bool = False) -> Tensor:
    try:
        parts = torch.autograd.grad(value, weights, create_graph=again, materialize_grads=True)
    except RuntimeError as error:
        raise NotApplicable(f"a layer lacks a derivative: {str(error)[:100]}") from error
    return torch.cat([part.flatten() for part in parts])


@torch.enable_grad()
@sdpa_kernel(SDPBackend.MATH)  # the fused attention has no second derivative
def sharpness(subject: Subject) -> float:
    """Returns the largest eigenvalue of the training loss's Hessian in the weights.

    The loss is taken on `some_samples`, with batch normalisation folded in.
    """
    (model, weights), (inputs, labels) = _differentiable(subject), subject.shared(some_samples)

    def product(direction: Tensor) -> Tensor:
        total = torch.zeros_like(direction)
        for x, y in zip(inputs.split(_BATCH), labels.split(_BATCH), strict=True):
            slope = _gradient(subject.loss(model(x), y), weights, again=True) @ direction
            total += _gradient(slope, weights) * (len(y) / len(labels))
        return total

    start = torch.randn(sum(w.numel() for w in weights), generator=subject.new_generator("Hessian"))
    return top_eigenvalue(product, start.to(weights[0]), 1e-2)


@torch.enable_grad()
def gradient_noise(subject: Subject) -> float:
    """Returns the mean of ‖g - mean g‖² over `some_samples`, for each one's loss gradient g."""
    (model, weights), (inputs, labels) = _differentiable(subject), subject.shared(some_samples)
    total = weights[0].new_zeros(sum(weight.numel() for weight in weights))
    squares = 0.0
    for x, y in zip(inputs.split(1), labels.split(1), strict=True):
        progress.advance()
        gradient = _gradient(subject.loss(model(x), y), weights)
        total += gradient
        squares += float(gradient @ gradient)
    return max(0.0, squares / len(labels) - float((total / len(labels)).square().sum()))


def negative_entropy(subject: Subject) -> float:
    """The mean of Σ p ln p over the training sample, where p is the outputs' softmax."""
    return -float(torch.special.entr(subject.outputs.double().softmax(dim=1)).sum(dim=1).mean())
