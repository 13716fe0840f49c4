"""Operator norms of layers."""

import math

import torch
from torch import Tensor

from gbench.core import progress
from gbench.core.seeds import permutation

_VALUES_AT_ONCE = {"cpu": 2**17, "cuda": 2**25}


def matrix_norm(matrix: Tensor) -> float:
    """Returns a matrix's largest singular value."""
    gram = matrix @ matrix.T if len(matrix) <= matrix.shape[1] else matrix.T @ matrix
    return math.sqrt(max(0.0, float(torch.linalg.eigvalsh(gram)[-1])))


def convolution_norm(kernel: Tensor, height: int, width: int) -> float:
    """Returns the norm of the circular convolution by `kernel` [out, in, rows, columns].

    `height` and `width` are the padded input's. The norm is the largest singular value over the
    kernel's 2-D Fourier transform (Sedghi, Gupta and Long). A zero-padded convolution is a part of
    the circular one, so its norm is no larger.
    """
    if not kernel.any():
        return 0.0
    if len(kernel) > kernel.shape[1]:
        kernel = kernel.transpose(0, 1)
    size, reach = len(kernel), (kernel.shape[2] - 1, kernel.shape[3] - 1)
    # The Gram matrix at each frequency is the transform of the kernel's autocorrelation.
    lags = torch.nn.functional.conv2d(kernel, kernel, padding=reach).flatten(0, 1).flatten(1).T

    def cycles(frequencies: int, period: int, farthest: int) -> Tensor:
        steps = torch.arange(-farthest, farthest + 1).to(kernel)
        return torch.outer(torch.arange(frequencies).to(kernel), steps) / period

    # A real kernel's transform is conjugate-symmetric, so half of the frequencies suffice.
    down, across = cycles(height, height, reach[0]), cycles(width // 2 + 1, width, reach[1])
    angles = 2 * math.pi * (down[:, None, :, None] + across[None, :, None, :]).flatten(2)
    angles = angles.flatten(0, 1)[permutation(len(down) * len(across), 0, "frequencies").tolist()]

    # A few frequencies at a time: at width 1,000 all of them would take 6 GB. In a shuffled
    # order few beat the record, and a Cholesky factorisation shows that at a tenth of the cost.
    # No batch is larger than all before it, so about one of its frequencies beats their record.
    largest, identity, done = 0.0, torch.eye(size).to(kernel), 0
    while done < len(angles):
        progress.advance()
        count = max(1, min(done, _VALUES_AT_ONCE[kernel.device.type] // size**2))
        some, done = angles[done : done + count], done + count
        grams = torch.complex(some.cos() @ lags, some.sin() @ lags).view(-1, size, size)
        beaten = torch.linalg.cholesky_ex(largest * identity - grams).info != 0
        if beaten.any():
            largest = max(largest, float(torch.linalg.eigvalsh(grams[beaten]).max()))
    return math.sqrt(largest)
