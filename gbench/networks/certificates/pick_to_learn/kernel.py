"""Kernel ridge regression on features of norm 1."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from typing_extensions import override

from gbench.core import progress

RIDGE = 1e-3


def kernel(first: Tensor, second: Tensor) -> Tensor:
    """Returns exp(⟨x, x'⟩ - 1) for each row x of `first` and each row x' of `second`."""
    return (first @ second.T).sub_(1).exp_()


def ridge_coefficients(centres: Tensor, targets: Tensor) -> Tensor:
    """Returns (K + `RIDGE` · I)⁻¹ · `targets` [n, classes], for the kernel K among n `centres`."""
    gram = kernel(centres, centres)
    gram.diagonal().add_(RIDGE)
    return torch.cholesky_solve(targets, torch.linalg.cholesky(gram))


def expansion(features: Tensor, centres: Tensor, coefficients: Tensor) -> Tensor:
    """Returns a kernel model's outputs [n, classes] for `features` [n, size].

    They are `kernel(features, centres) @ coefficients`, computed 1,024 rows at a time.
    """
    pieces = []
    for piece in features.split(1024):
        pieces.append(kernel(piece, centres) @ coefficients)
        progress.advance()
    return torch.cat(pieces)


class UnitFeatures(nn.Module):
    """Maps inputs to the outputs of `front`, flattened and scaled to norm 1.

    It converts `front` to float64 in place, so that rounding hardly depends on the batch.
    """

    def __init__(self, front: nn.Module) -> None:
        super().__init__()
        self.front = front.double()

    @override
    def forward(self, inputs: Tensor) -> Tensor:
        wide = inputs.double() if inputs.is_floating_point() else inputs
        return functional.normalize(self.front(wide).double().flatten(1))


class KernelModel(nn.Module):
    """Maps inputs to one output for each class, by kernels on their fixed features."""

    centres: Tensor
    coefficients: Tensor

    def __init__(self, features: UnitFeatures, centres: Tensor, coefficients: Tensor) -> None:
        super().__init__()
        self.features = features
        self.register_buffer("centres", centres)
        self.register_buffer("coefficients", coefficients)

    @override
    def forward(self, inputs: Tensor) -> Tensor:
        return kernel(self.features(inputs), self.centres) @ self.coefficients
