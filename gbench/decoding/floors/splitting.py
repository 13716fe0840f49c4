"""One run of the rare-event estimate: splitting, joined at each level by importance sampling.

A population of failures starts in noise that is loud enough to cause many. The noise is lowered to
the channel's in steps, and the failures are weighted, copied and moved (sequential Monte Carlo).
Only noise that can harm the decoder is made louder, since the rest would add nothing but variance.
LLRs keep the channel's scale throughout, so the set of frames that fail is the same at every level.

A population never gains a kind of failure that it lacks, and a floor's kinds are rare in loud
noise. So each level also draws frames that are shifted towards those kinds. The two samples share
each failure's probability in proportion to how densely they cover it (Veach and Guibas's balance
heuristic), which counts nothing twice.

A pilot run chooses the levels, the sizes of the moves and the two samples' shares. The runs that
count take those as given, so each is an unbiased estimate of the FER.

Weights only choose among the noise that a population has, and it takes moves to renew that. So each
failure carries a lag: how far the level has fallen since its noise was drawn, less what moves have
renewed. Its unit is the spread that such a fall gives the log weights. Weights make up for a lag of
s only with about exp(s²/2 + s) samples (Chatterjee and Diaconis). With fewer, every run is too low.
"""

import math
from collections.abc import Sequence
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
_MORE_PLAIN, _PLAIN_RATE = 256, 1 / 4000  # after a pilot, from the last level with such a rate
_COPIES = 16  # a population is worth about one independent failure for so many of its own


@dataclass(frozen=True)
class Population:
    """Failed frames, whose weights sum to an estimate of the FER."""

    failures: Noisy
    weights: NDArray[np.float64]
    ancestors: NDArray[np.int64]  # a label for the drawn frame from which each one descends
    lags: NDArray[np.float64]


@dataclass(frozen=True)
class Level:
    """One level of a run: the factor on the noise, the FER found there, and the walk's moves."""

    stretch: float
    fer: float
    move_sizes: tuple[float, float]  # as `Walk.sizes`


def split(
    trials: Trials, shifts: Shifts, size: int, pilot: Sequence[Level] = ()
) -> tuple[Population, list[Level]]:
    """Makes one run of multilevel splitting, from loud noise down to the channel's own.

    It keeps `size` failures from level to level, and adds those of frames drawn from `shifts`.
    Without the levels of a `pilot` run it tunes itself as it goes, which may bias its weights.

    Returns the failures in the channel's noise, whose weights sum to an estimate of the FER, and
    its own levels, loudest first, which can be a later run's `pilot`.
    """
    # Where walks mix slowly, each level adds more error than plain draws of the same cost have.
    pilot = pilot[max((i for i, x in enumerate(pilot) if x.fer >= _PLAIN_RATE), default=0) :]
    stretches, levels = [level.stretch for level in pilot] or _levels(trials), list[Level]()
    walk = Walk(trials.louder(stretches[0]), is_tuning=not pilot)
    population = _drawn(walk.trials, size, _MORE_PLAIN if pilot else _PLAIN)
    for index, stretch in enumerate(stretches):
        fer, is_last = population.weights.sum(), index + 1 == len(stretches)
        if pilot:
            fer, walk.sizes = pilot[index].fer, pilot[index].move_sizes
        batches = _LAST_SHIFTED if is_last else _SHIFTED
        population = _joined(walk.trials, population, shifts, size, batches, fer)
        found = float(population.weights.sum())
        if not is_last:
            population = _lowered(walk, population, size, stretches[index + 1])
        levels.append(Level(stretch, found, walk.sizes))
        progress.advance((index + 1) / len(stretches))
    return population, levels


def _lowered(walk: Walk, population: Population, size: int, quiet: float) -> Population:
    """Returns the population reweighted, resampled and moved down to the noise factor `quiet`.

    It leaves `walk` at that factor too.
    """
    stages = np.geomspace(walk.trials.stretch, quiet, _STAGES + 1)[1:].tolist()
    for stage, stretch in enumerate(stages):
        if population.weights.any():
            population = copied(walk.trials, population, size)
            if stage == 0:
                walk.change_codewords(population.failures)
            for _ in range(_MOVES):
                walk.move(population.failures)
                population.lags[:] *= walk.remembered
        population = _quieter(walk.trials, population, stretch)
        walk.trials = walk.trials.louder(stretch)
    return population


def _levels(trials: Trials) -> list[float]:
    """Returns the factor on the noise at each level, from the loudest down to 1.

    The loudest is the least at which 1% of frames fail, or about 100 if there is none.
    """
    step, levels = min(_WIDEST_STEP, 0.8 / math.sqrt(trials.is_sent.sum())), [1.0]
    while levels[-1] < _LOUDEST:
        if trials.louder(levels[-1]).fails(trials.draw(_PILOT_FRAMES)).mean() >= _FIRST_RATE:
            break
        levels.append(levels[-1] * math.exp(step))
    return levels[::-1]


def _drawn(trials: Trials, size: int, batches: int) -> Population:
    failures = trials.failures(trials.draw(size) for _ in range(batches))
    weights = np.full(len(failures), 1 / (batches * size))
    return Population(failures, weights, _labels(trials, len(failures)), np.zeros_like(weights))


def _quieter(trials: Trials, population: Population, stretch: float) -> Population:
    """Restates the same received frames at a lesser stretch, weighted by the ratio of densities."""
    noise, ratio = population.failures.noise, trials.stretch / stretch
    harmful = trials.harmful(noise) * trials.is_sent
    logs = np.count_nonzero(harmful, axis=1) * math.log(ratio)
    logs -= np.einsum("ij,ij->i", harmful, harmful) * (ratio**2 - 1) / 2
    failures = Noisy(noise + harmful * np.float32(ratio - 1), population.failures.symbols)
    # Each stretched value adds a term of variance 1, or 2 if it is stretched both ways.
    variance = trials.is_sent.sum() * (1 + trials.both_ways)
    lags = population.lags + math.log(ratio) * math.sqrt(variance)
    return Population(failures, population.weights * np.exp(logs), population.ancestors, lags)


def _joined(
    trials: Trials, population: Population, shifts: Shifts, size: int, batches: int, fer: float
) -> Population:
    """Returns the population with the failures of `batches` × `size` shifted frames added.

    All are weighted so that nothing counts twice. `fer` is a guess that sets each sample's share.
    """
    shifts = Shifts(shifts.means * np.float32(1 / trials.stretch), shifts.shares)
    new = trials.failures(shifts.draw(trials, size) for _ in range(batches))
    failures, old = Noisy.joined([population.failures, new]), len(population.weights)
    # How many failures each sample has for a unit of probability, near each frame.
    own = math.log(size / _COPIES / fer) if fer else -math.inf
    both = np.logaddexp(own, math.log(batches * size) + shifts.log_gain(failures.noise))
    weights = np.append(population.weights * np.exp(own - both[:old]), np.exp(-both[old:]))
    ancestors = np.append(population.ancestors, _labels(trials, len(new)))
    return Population(failures, weights, ancestors, np.pad(population.lags, (0, len(new))))


def copied(trials: Trials, population: Population, size: int) -> Population:
    """Returns `size` failures resampled systematically by weight, which share its total equally."""
    totals = population.weights.cumsum()
    rows = np.searchsorted(totals, (np.arange(size) + trials.random.random()) / size * totals[-1])
    weights = np.full(size, totals[-1] / size)
    return Population(
        population.failures[rows], weights, population.ancestors[rows], population.lags[rows]
    )


def _labels(trials: Trials, count: int) -> NDArray[np.int64]:
    return trials.random.integers(2**62, size=count)
