"""One run of the rare-event estimate: splitting, joined at each level by importance sampling.

A population of failures starts in noise that is loud enough to cause many. The noise is lowered to
the channel's in steps, and the failures are weighted, copied and moved (sequential Monte Carlo).
Only noise towards the wrong bit is made louder, since the rest would add nothing but variance. LLRs
keep the channel's scale throughout, so the set of frames that fail is the same at every level.

A population never gains a kind of failure that it lacks, and a floor's kinds are rare in loud
noise. So each level also draws frames that are shifted towards those kinds. The two samples share
each failure's probability in proportion to how densely they cover it (Veach and Guibas's balance
heuristic), which counts nothing twice.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gbench.core import progress
from gbench.decoding.floors.shifts import Shifts
from gbench.decoding.floors.trials import Noisy, Trials
from gbench.decoding.floors.walk import Walk

_FIRST_RATE = 1 / 100  # of failures, at the loudest level
_PILOT_FRAMES = 1024
_LOUDEST = 100.0
_WIDEST_STEP = 0.06  # between levels, in ln of the stretch
_STAGES = 10  # of a step. Each one weighs, copies and moves
_MOVES = 3
# Batches of the population's size that are drawn: plainly at first, and shifted at each level.
_PLAIN, _SHIFTED, _LAST_SHIFTED = 64, 4, 32
_COPIES = 16  # a population is worth about one independent failure for so many of its own


@dataclass(frozen=True)
class Population:
    """Failed frames, whose weights sum to an estimate of the FER."""

    failures: Noisy
    weights: NDArray[np.float64]
    ancestors: NDArray[np.int64]  # a label for the drawn frame from which each one descends


def split(trials: Trials, shifts: Shifts, size: int) -> Population:
    """The failures in the channel's own noise, by way of `size` of them at each level."""
    levels = _levels(trials)
    walk = Walk(trials.louder(levels[0]))
    population = _drawn(walk.trials, size)
    for done, (loud, quiet) in enumerate(itertools.pairwise(levels), start=1):
        population = _joined(walk.trials, population, shifts, size, _SHIFTED)
        for stage, stretch in enumerate(np.geomspace(loud, quiet, _STAGES + 1)[1:].tolist()):
            if population.weights.any():
                population = copied(trials, population, size)
                if stage == 0:
                    walk.change_codewords(population.failures)
                for _ in range(_MOVES):
                    walk.move(population.failures)
            population = _quieter(walk.trials, population, stretch)
            walk.trials = trials.louder(stretch)
        progress.advance(done / len(levels))
    return _joined(trials, population, shifts, size, _LAST_SHIFTED)


def _levels(trials: Trials) -> list[float]:
    """The stretch of the noise at each level, loudest first."""
    step, levels = min(_WIDEST_STEP, 0.8 / math.sqrt(trials.is_sent.sum())), [1.0]
    while levels[-1] < _LOUDEST:
        if trials.louder(levels[-1]).fails(trials.draw(_PILOT_FRAMES)).mean() >= _FIRST_RATE:
            break
        levels.append(levels[-1] * math.exp(step))
    return levels[::-1]


def _drawn(trials: Trials, size: int) -> Population:
    failures = trials.failures(trials.draw(size) for _ in range(_PLAIN))
    weights = np.full(len(failures), 1 / (_PLAIN * size))
    return Population(failures, weights, _labels(trials, len(failures)))


def _quieter(trials: Trials, population: Population, stretch: float) -> Population:
    """The same received frames under a lesser stretch, weighted by the ratio of the densities."""
    noise, ratio = population.failures.noise, trials.stretch / stretch
    harmful = noise.clip(min=0) * trials.is_sent
    logs = np.count_nonzero(harmful, axis=1) * math.log(ratio)
    logs -= np.einsum("ij,ij->i", harmful, harmful) * (ratio**2 - 1) / 2
    failures = Noisy(noise + harmful * np.float32(ratio - 1), population.failures.symbols)
    return Population(failures, population.weights * np.exp(logs), population.ancestors)


def _joined(
    trials: Trials, population: Population, shifts: Shifts, size: int, batches: int
) -> Population:
    """With the failures among shifted frames."""
    shifts = Shifts(shifts.means * np.float32(1 / trials.stretch), shifts.shares)
    new = trials.failures(shifts.draw(trials, size) for _ in range(batches))
    failures, old = Noisy.joined([population.failures, new]), len(population.weights)
    # How many failures each sample has for a unit of probability, near each frame.
    fer = population.weights.sum()
    own = math.log(size / _COPIES / fer) if fer else -math.inf
    both = np.logaddexp(own, math.log(batches * size) + shifts.log_gain(failures.noise))
    weights = np.append(population.weights * np.exp(own - both[:old]), np.exp(-both[old:]))
    return Population(failures, weights, np.append(population.ancestors, _labels(trials, len(new))))


def copied(trials: Trials, population: Population, size: int) -> Population:
    """`size` failures of equal weight, by systematic resampling."""
    totals = population.weights.cumsum()
    rows = np.searchsorted(totals, (np.arange(size) + trials.random.random()) / size * totals[-1])
    weights = np.full(size, totals[-1] / size)
    return Population(population.failures[rows], weights, population.ancestors[rows])


def _labels(trials: Trials, count: int) -> NDArray[np.int64]:
    return trials.random.integers(2**62, size=count)
