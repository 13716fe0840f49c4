"""Tests whether the frames that a channel sends in one call are independent of each other.

Each frame is summed up in a few numbers. Were the frames independent draws, those numbers would
vary no more from call to call, or from place to place in a call, than chance allows, and would
not follow those of the frame before.
"""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import stats
from torch import Tensor

_CHANCE = 1e-10  # of each test, for an honest channel
_VALUES = 2**24  # that are drawn in all
_FEWEST_CALLS, _MOST_CALLS, _BITS = 48, 200, 4


def dependence(
    transmit: Callable[[Tensor, torch.Generator], Tensor], n: int, frames: int, llr_max: float
) -> str:
    """Tests a channel for dependence between frames, and returns a phrase that names it, or "".

    It calls `transmit` many times, on at most `frames` frames of n random bits, and clips the LLRs
    to ±`llr_max`. An empty result means only that no test found any.
    """
    frames = int(np.clip(_VALUES // (_FEWEST_CALLS * n), 4, frames))
    calls = int(np.clip(_VALUES // (frames * n), _FEWEST_CALLS, _MOST_CALLS))
    source, summaries = torch.Generator().manual_seed(0), []
    for call in range(calls):
        bits = torch.randint(2, (frames, n), generator=source, dtype=torch.float32)
        llr = transmit(bits.clone(), torch.Generator().manual_seed(call + 1))
        summaries.append(_summary(llr.detach().float().clamp(-llr_max, llr_max), bits))
    for values in np.stack(summaries, axis=1):
        # A number that seldom varies has too heavy a tail for these tests.
        if np.mean(values == np.median(values)) < 0.95 and (found := _pattern(values)):
            return found
    return ""


def _summary(llr: Tensor, bits: Tensor) -> NDArray[np.float32]:
    """Returns [numbers, frames]: means over each frame, and the values at a few of its bits."""
    agreement = llr * (1 - 2 * bits)
    some = slice(None, None, -(-llr.shape[1] // _BITS))
    parts = [x.mean(dim=1, keepdim=True) for x in (llr, llr.abs(), agreement, agreement.sign())]
    return torch.cat([*parts, llr[:, some], agreement[:, some]], dim=1).T.numpy()


def _pattern(values: NDArray[np.float32]) -> str:
    """Names the dependence in one summary number's values [calls, frames], or returns ""."""
    ranks = stats.zscore(stats.rankdata(values)).reshape(values.shape)
    if _spreads_too_much(ranks):
        return "the frames of one call share something, such as their SNR or their fading"
    if _spreads_too_much(ranks.T):
        return "a frame's noise depends on its place in the call"
    neighbours = ranks[:, 1:] * ranks[:, :-1]
    if abs(neighbours.sum()) > stats.norm.isf(_CHANCE) * np.sqrt(neighbours.size):
        return "a frame's noise follows that of the frame before"
    return ""


def _spreads_too_much(ranks: NDArray[np.float64]) -> bool:
    """Whether the rows' means differ by more than chance allows, by Kruskal and Wallis's test.

    `ranks` are standardised. The limit is raised by a tenth, since so little would do no harm.
    """
    freedom = len(ranks) - 1
    spread = ranks.shape[1] * np.square(ranks.mean(axis=1)).sum()
    return bool(spread > 1.1 * stats.chi2.isf(_CHANCE, freedom))
