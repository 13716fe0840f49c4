"""A Gaussian posterior for one tensor of weights, and what one draw from it costs."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gbench.core.seeds import derive_seed
from gbench.networks.certificates.priors import SCALES, deviation

_MOST_AXES = 512
_MOST_SAMPLES = 4096  # from which the axes of larger vectors are found


def standard_normal(shape: tuple[int, ...], seed: int, *names: str | int) -> Tensor:
    """Returns standard normal noise in float64, which `seed` and `names` fix.

    It is the same in every release of torch and NumPy, so it can be redrawn.
    """
    bits = np.random.PCG64(derive_seed(seed, *names)).random_raw(math.prod(shape))
    uniform = ((bits >> np.uint64(12)) + 0.5) / 2**52
    normal: Tensor = torch.special.ndtri(torch.from_numpy(uniform))
    return normal.view(shape)


@dataclass(frozen=True)
class Gaussian:
    """The posterior of a matrix of weights whose prior is N(0, σ² I), in units of σ.

    The columns of `left` and `right` are orthonormal, and None stands for the identity. Along each
    product of two columns the weights have a `mean` and a `spread`. Elsewhere they keep the prior.
    """

    scale: int
    left: Tensor | None  # [rows, r]
    right: Tensor | None  # [columns, k]
    mean: Tensor  # [r, k]
    spread: Tensor  # [r, k]

    def draw(self, noise: Tensor) -> tuple[Tensor, float]:
        """Returns the weights that standard normal `noise` [rows, columns] gives, and their cost.

        The weights are offsets from the prior's centre, in their own units and not in σ. The cost
        is ln(dQ/dP) at them, for the posterior Q and the prior P, in nats.
        """
        own = along(noise, self.left, self.right)
        moved = self.mean + self.spread * own
        weights = noise + along(moved - own, _transposed(self.left), _transposed(self.right))
        cost = ((moved**2 - own**2) / 2 - self.spread.log()).sum()
        return deviation(self.scale) * weights, float(cost)

    def arrays(self) -> dict[str, Tensor]:
        """Returns the arrays to store, which `read` takes back."""
        parts = {"left": self.left, "right": self.right, "mean": self.mean, "spread": self.spread}
        tensors = {name: part.float() for name, part in parts.items() if part is not None}
        return tensors | {"scale": torch.tensor([self.scale])}

    @classmethod
    def read(cls, arrays: dict[str, Tensor]) -> "Gaussian":
        """Reads stored arrays in float64, and raises ValueError if they make no posterior."""
        left, right = (_orthonormal(arrays[x]) if x in arrays else None for x in ("left", "right"))
        scale = int(arrays["scale"])
        mean, spread = arrays["mean"].double(), arrays["spread"].double()
        is_finite = all(x.isfinite().all() for x in arrays.values())
        if not (is_finite and scale in SCALES and mean.shape == spread.shape and spread.min() > 0):
            raise ValueError("It is no Gaussian.")
        return cls(scale, left, right, mean, spread)


def along(matrix: Tensor, left: Tensor | None, right: Tensor | None) -> Tensor:
    """Returns leftᵀ · matrix · right, where None stands for the identity."""
    matrix = matrix if left is None else left.T @ matrix
    return matrix if right is None else matrix @ right


def principal_axes(vectors: Tensor) -> Tensor:
    """Returns up to 512 principal axes of `vectors` [count, size] as columns, the largest first.

    The columns are orthonormal, and the vectors are not centred. Vectors of over 4,096 values are
    thinned to at most 4,096 first.
    """
    count, size = vectors.shape
    if size <= min(count, _MOST_SAMPLES):
        return _eigenvectors(vectors.T @ vectors)[:, :_MOST_AXES]
    some = vectors[:: -(-count // _MOST_SAMPLES)]
    return _orthonormal(some.T @ _eigenvectors(some @ some.T)[:, :_MOST_AXES]).to(vectors.dtype)


def _eigenvectors(gram: Tensor) -> Tensor:
    vectors: Tensor = torch.linalg.eigh(gram.double()).eigenvectors
    return vectors.flip(1).to(gram.dtype)


def _orthonormal(columns: Tensor) -> Tensor:
    """Makes columns orthonormal in float64. Those that nearly are so hardly change."""
    q, r = torch.linalg.qr(columns.double())
    return torch.where(r.diagonal() < 0, -q, q)


def _transposed(matrix: Tensor | None) -> Tensor | None:
    return None if matrix is None else matrix.T
