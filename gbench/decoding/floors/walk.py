"""Markov moves among a decoder's failures, which leave the noise's Gaussian law as it is.

Each proposal is reversible for that law, so Metropolis's rule accepts it exactly if it fails too.
"""

import math

import numpy as np

from gbench.decoding.floors.trials import Noisy, Trials

_ACCEPTED = 0.35  # the share of proposals that each kind of move is tuned to
_SHARE_JOSTLED = 0.5


class Walk:
    """A Markov chain that changes the noise of many frames in place, so that each still fails.

    With `is_tuning`, it adapts the `sizes` of its moves as it goes.
    """

    def __init__(self, trials: Trials, is_tuning: bool = True) -> None:
        self.trials, self._is_tuning, self._moves = trials, is_tuning, 0
        self.remembered = 1.0  # the correlation of the noise before and after the latest move
        # The share of the noise that a redrawing move renews, and the σ that a jostling move adds.
        self.sizes = 1 / 7, 0.3

    def move(self, failures: Noisy) -> None:
        """Proposes new noise for each frame, and takes it in place if the frame still fails.

        One move in three jostles: it shrinks half of the noise a little and adds some, which moves
        large values too. The others redraw some, which renews what does not cause the failure.
        """
        redrawn, jostle = self.sizes
        if self._moves % 3 == 0:
            jostle = self._tuned(jostle, self._propose(failures, _SHARE_JOSTLED, jostle))
        else:
            redrawn = self._tuned(redrawn, self._propose(failures, redrawn, 1.0))
        self.sizes = redrawn, jostle
        self._moves += 1

    def change_codewords(self, failures: Noisy) -> None:
        """Draws a new codeword for each frame, and takes it in place if the frame still fails."""
        other = Noisy(failures.noise, self.trials.symbols(len(failures)))
        accepted = self.trials.fails(other)
        failures.symbols[accepted] = other.symbols[accepted]

    def _propose(self, failures: Noisy, share: float, fresh: float) -> float:
        trials, noise = self.trials, failures.noise.copy()
        width = noise.shape[1]
        columns = np.sort(trials.random.permutation(width)[: math.ceil(share * width)])
        moved = trials.normal(len(noise), len(columns)) * np.float32(fresh)
        if fresh < 1:
            moved += noise.take(columns, axis=1) * np.float32(math.sqrt(1 - fresh**2))
        noise[:, columns] = moved
        accepted = trials.fails(Noisy(noise, failures.symbols))
        failures.noise[accepted] = noise[accepted]
        self.remembered = 1 - accepted.mean() * len(columns) / width * (1 - math.sqrt(1 - fresh**2))
        return float(accepted.mean())

    def _tuned(self, size: float, accepted: float) -> float:
        if not self._is_tuning:
            return size
        return min(1.0, max(0.01, size * math.exp(accepted - _ACCEPTED)))
