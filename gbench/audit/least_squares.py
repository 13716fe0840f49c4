"""Linear fits that need only a few passes over the inputs, and no matrix of their products."""

import torch
from torch import Tensor

PASSES = 40


def least_squares(inputs: Tensor, targets: Tensor) -> Tensor:
    """Returns the least-squares weights [d] for inputs [m, d] and targets [m].

    It takes at most `PASSES` steps of conjugate gradients. They start from zero, so of several
    exact fits they approach the one with the least norm.
    """
    weights, residual = torch.zeros(inputs.shape[1]), targets.clone()
    gradient = residual @ inputs
    direction, size = gradient, gradient.square().sum()
    converged = 1e-10 * size  # below this, float32 has only rounding left
    for _ in range(PASSES):
        change = inputs @ direction
        step = size / change.square().sum()
        weights += step * direction
        residual -= step * change
        gradient, before = residual @ inputs, size
        size = gradient.square().sum()
        if size <= converged:
            break
        direction = gradient + size / before * direction
    return weights
