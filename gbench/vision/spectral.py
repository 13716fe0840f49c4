"""Operator norms of layers."""

import math

import torch
from torch import Tensor

_VALUES_AT_ONCE = 2**22


def matrix_norm(matrices: Tensor) -> float:
    """The largest singular value among [..., rows, columns]."""
    if matrices.shape[-2] > matrices.shape[-1]:
        matrices = matrices.mH
    largest = torch.linalg.eigvalsh(matrices @ matrices.mH)[..., -1].max()
    return math.sqrt(max(0.0, float(largest)))


def convolution_norm(kernel: Tensor, height: int, width: int) -> float:
    """The norm of the circular convolution on an input of this (padded) size.

    It is the largest singular value over the kernel's 2-D Fourier transform (Sedghi, Gupta and
    Long). A zero-padded convolution is a part of the circular one, so its norm is no larger.
    """
    out, channels, kernel_height, kernel_width = kernel.shape

    def cycles(frequencies: int, size: int, taps: int) -> Tensor:
        steps = torch.arange(max(frequencies, taps), dtype=torch.float64, device=kernel.device)
        return torch.outer(steps[:frequencies], steps[:taps]) / size

    # A real kernel's transform is conjugate-symmetric, so half of the frequencies suffice.
    down, across = (
        cycles(height, height, kernel_height),
        cycles(width // 2 + 1, width, kernel_width),
    )
    phases = (down[:, None, :, None] + across[None, :, None, :]).flatten(2).flatten(0, 1)
    taps = kernel.flatten(2).flatten(0, 1).T.to(torch.complex128)
    # A few frequencies at a time: at width 1,000 all of them would take 6 GB.
    return max(
        matrix_norm((torch.exp(-2j * math.pi * some) @ taps).view(-1, out, channels))
        for some in phases.split(max(1, _VALUES_AT_ONCE // (out * channels)))
    )
