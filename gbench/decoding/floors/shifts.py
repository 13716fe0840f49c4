"""A mixture of Gaussians, each shifted towards one kind of failure, for importance sampling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from gbench.decoding.floors.trials import Floats, Noisy, Trials

_FRAMES_AT_ONCE = 64  # so that their products with all means stay in the cache


@dataclass(frozen=True)
class Shifts:
    """A mixture of unit Gaussians from which noise is drawn: each part's mean, and its share."""

    means: sparse.csr_array  # [shifts, columns]
    shares: NDArray[np.float64]

    @classmethod
    def of(cls, means: Floats, shares: NDArray[np.float64]) -> "Shifts":
        """Builds a mixture from dense means [shifts, columns]."""
        return cls(sparse.csr_array(means), shares)

    def draw(self, trials: Trials, count: int) -> Noisy:
        """Draws `count` frames whose noise comes from the mixture."""
        noisy = trials.draw(count)
        chosen = self.means[trials.random.choice(len(self.shares), count, p=self.shares)].tocoo()
        noisy.noise[chosen.row, chosen.col] += chosen.data
        return noisy

    def log_gain(self, noise: Floats) -> NDArray[np.float64]:
        """Returns, for each frame, ln of the mixture's density over that of unshifted noise."""
        offsets = (np.log(self.shares) - self._half_squares).astype(np.float32)
        parts = [np.zeros(0)]
        for start in range(0, len(noise), _FRAMES_AT_ONCE):
            columns = np.ascontiguousarray(noise[start : start + _FRAMES_AT_ONCE].T)
            each = torch.from_numpy(self.means @ columns)
            most = each.add_(torch.from_numpy(offsets)[:, None]).amax(dim=0)
            # Terms that would be subnormal add nothing, and are slow.
            parts.append((each.sub_(most).clamp_(min=-60).exp_().sum(dim=0).log() + most).numpy())
        return np.concatenate(parts)

    @cached_property
    def _half_squares(self) -> NDArray[np.float64]:
        return np.asarray((self.means * self.means).sum(axis=1) / 2, float)
