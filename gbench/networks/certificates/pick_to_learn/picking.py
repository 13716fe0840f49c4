"""The loop of Pick-to-Learn: fit the samples picked so far, and add the worst of the others."""

import hashlib
from dataclasses import dataclass

import torch
from torch import Tensor

from gbench.core import progress
from gbench.networks.certificates.pick_to_learn.kernel import RIDGE, kernel
from gbench.networks.margins import margins_of

# The numbers of steps at which picking may stop. The certificate pays for the choice among them.
STOPS = range(0, 257, 16)
_KERNEL_VALUES = 2**28  # 2 GiB


@dataclass(frozen=True)
class Pool:
    """The samples to pick from."""

    features: Tensor
    labels: Tensor
    start: Tensor  # the outputs of the model from which picking starts
    tie_breaks: Tensor  # a function of each sample alone, so that their order does not matter

    def take(self, rows: Tensor) -> "Pool":
        """Returns a pool of only the samples in these rows."""
        return Pool(*(part[rows] for part in vars(self).values()))


@dataclass(frozen=True)
class Picked:
    """The picked samples and their model, after some steps."""

    steps: int
    rows: Tensor  # in the order in which they were picked
    coefficients: Tensor
    still_wrong: Tensor  # the rows of the others that it gets wrong

    @property
    def compression(self) -> Tensor:
        """The rows of the k samples that the certificate pays for: picked, or still wrong."""
        return torch.cat([self.rows, self.still_wrong])


def content_hashes(inputs: Tensor, labels: Tensor) -> Tensor:
    """Returns a 56-bit hash for each sample, of nothing but its input and its label."""
    samples = zip(inputs.cpu().numpy(), labels.tolist(), strict=True)
    digests = (hashlib.sha256(x.tobytes() + str(label).encode()).digest() for x, label in samples)
    return torch.tensor([int.from_bytes(digest[:7]) for digest in digests], device=labels.device)


def batch_at(step: int) -> int:
    """Returns the most samples that a step picks: 4 at first, later about 1/64 of those so far."""
    return int(4 * (65 / 64) ** max(0, step - 64))


def most_picked(steps: int) -> int:
    """Returns the most samples that this many steps can pick."""
    return sum(map(batch_at, range(steps)))


def last_stop(total: int) -> int:
    """Returns the most steps in `STOPS` for which the kernel's values fit in 2 GiB.

    Those are the values between each sample that could be picked and all `total` samples.
    """
    return max(stop for stop in STOPS if min(most_picked(stop), total) * total <= _KERNEL_VALUES)


def pick(pool: Pool, steps: int) -> list[Picked]:
    """Runs Pick-to-Learn, and returns the state at each of the `STOPS` up to `steps`.

    Each step picks the wrong samples with the lowest margins, and refits the kernel model to all
    picks. Once no other sample is wrong it ends, and that state counts as the next stop's.
    """
    total, classes = pool.start.shape
    capacity = min(most_picked(steps), total)
    values = pool.features.new_empty(capacity, total)  # the kernel, between picked and all
    cholesky = pool.features.new_empty(0, 0)
    residuals = torch.nn.functional.one_hot(pool.labels, classes) - pool.start
    order = pool.tie_breaks.argsort()
    rows, coefficients, states = order[:0], residuals[:0], []
    for step in range(steps + 1):
        outputs = pool.start + (coefficients.T @ values[: len(rows)]).T
        margins = margins_of(outputs, pool.labels).index_fill(0, rows, torch.inf)
        wrong = order[~(margins[order] > 0)]
        if step in STOPS or not len(wrong):
            states.append(Picked(min(s for s in STOPS if s >= step), rows, coefficients, wrong))
        if step == steps or not len(wrong):
            break
        worst = wrong[margins[wrong].argsort(stable=True)[: batch_at(step)]]
        new = kernel(pool.features[worst], pool.features)
        values[len(rows) : len(rows) + len(worst)] = new
        cholesky = _bordered(cholesky, new[:, rows], new[:, worst])
        rows = torch.cat([rows, worst])
        half = torch.linalg.solve_triangular(cholesky, residuals[rows], upper=False)
        coefficients = torch.linalg.solve_triangular(cholesky.T, half, upper=True)
        progress.advance(step / steps)
    return states


def _bordered(cholesky: Tensor, with_old: Tensor, with_new: Tensor) -> Tensor:
    """Returns the Cholesky factor of the Gram matrix, with its ridge, grown by some new samples.

    `with_old` [new, old] and `with_new` [new, new] are their kernel values.
    """
    below = torch.linalg.solve_triangular(cholesky, with_old.T, upper=False).T
    corner = with_new - below @ below.T
    corner.diagonal().add_(RIDGE)
    grown: Tensor = torch.block_diag(cholesky, torch.linalg.cholesky(corner))
    grown[len(cholesky) :, : len(cholesky)] = below
    return grown
