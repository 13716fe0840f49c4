"""The largest eigenvalue of a symmetric map that is known only by its products."""

from collections.abc import Callable
from typing import Any

import torch
from scipy.sparse.linalg import LinearOperator, eigsh
from torch import Tensor

from gbench.core import progress


def top_eigenvalue(product: Callable[[Tensor], Tensor], start: Tensor, tolerance: float) -> float:
    """Returns the largest eigenvalue of the symmetric map `product`, by SciPy's Lanczos method.

    The map takes tensors like `start`, and `tolerance` is the relative residual.

    >>> round(top_eigenvalue(lambda x: torch.tensor([1.0, -9.0, 4.0]) * x, torch.ones(3), 1e-6), 4)
    4.0
    """

    def apply(vector: Any) -> Any:
        progress.advance()
        return product(torch.tensor(vector).to(start).view_as(start)).flatten().cpu().numpy()

    size, first = start.numel(), start.flatten().double().cpu().numpy()
    image = apply(first)
    if not image.any() or size == 1:  # ARPACK takes neither
        return float(image @ first / (first @ first))
    operator = LinearOperator((size, size), apply, dtype=float)
    return float(eigsh(operator, 1, which="LA", v0=first, tol=tolerance, ncv=min(size, 12))[0][0])
