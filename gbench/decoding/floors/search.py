"""Looks for the kinds of failure that make a decoder's floor, which plain noise seldom shows.

It pushes small sets of bits until the decoder fails (Cole et al.), and lets each failure settle by
Markov moves. The noise that stays through those moves is what causes it, and becomes a shift. A
second round starts from the failures that those shifts cause, and finds their neighbours.
"""

import numpy as np
from scipy import sparse, special

from gbench.decoding.code import Indices
from gbench.decoding.floors.graph import growing_sets, rotations
from gbench.decoding.floors.shifts import Shifts
from gbench.decoding.floors.trials import Floats, Noisy, Trials
from gbench.decoding.floors.walk import Walk

_LARGEST_SET = 16
_SETS_A_FAILURE = 4  # for each that is kept
_DRAWS_A_FAILURE = 32  # likewise, in the second round
_PUSH = (0.9, 2.2)  # in symbols: 1 erases a bit, and 2 makes it look like the other one
_SETTLING, _AVERAGED = 30, 90  # moves
# In standard deviations. One walk's mean may be as large as the first by chance. A mean above the
# second names the kind, and one below the third is not worth a shift.
_CHANCE, _CORE, _SLIGHT = 1.4, 1.8, 0.4
_WEIGHING_FRAMES = 48  # for each kind
_MOST_SHIFTS, _FEWEST_KINDS = 4096, 64
_PROBED_STRETCHES, _PROBED_FRAMES, _PROBED_RATE = np.geomspace(1.2, 100, 16), 512, 1 / 100


def fails_on_helpful_noise(trials: Trials) -> bool:
    """Whether strong noise towards the right bit makes the decoder fail, as an overflow does.

    It tries frames in which only that noise is louder, and frames that have no other noise.
    """
    for stretch in _PROBED_STRETCHES.astype(np.float32):
        noisy = trials.draw(_PROBED_FRAMES)
        louder = np.minimum(noisy.noise, stretch * noisy.noise)
        for noise in (louder, -stretch * abs(noisy.noise)):
            if trials.fails(Noisy(noise, noisy.symbols)).mean() >= _PROBED_RATE:
                return True
    return False


def find_kinds(trials: Trials, count: int, known: Floats | None = None) -> Shifts:
    """Searches for the decoder's likeliest kinds of failure, and returns a mixture of them.

    A kind is a mean of the noise that tends to make the decoder fail. Each of two rounds starts
    from up to `count` failures. The means [kinds, columns] that are `known` from another decoder,
    or from earlier training, compete with those found, and so does a mean of 0.
    """
    # No shift at all is a kind too, so that there is one even if no push makes the decoder fail.
    others = np.zeros((1, len(trials.bits)), np.float32)
    others = others if known is None else np.unique(np.vstack([others, known]), axis=0)
    means = _settled(trials, _pushed(trials, count))
    kinds = _likeliest(trials, np.vstack([others, *_merged(trials, means)]))
    means = np.vstack([means, _settled(trials, _likely_failures(trials, kinds, count))])
    return _likeliest(trials, np.vstack([others, *_merged(trials, means)]))


def in_all_rotations(trials: Trials, kinds: Shifts) -> Shifts:
    """Returns the mixture with a copy of each mean at each cyclic shift of a quasi-cyclic code.

    The copies split their kind's share evenly, and any other code's mixture stays as it is. The
    decoder need not be symmetric.
    """
    means = kinds.means
    moved = ((means.data, turn[means.indices], means.indptr) for turn in _turns(trials))
    copies = [sparse.csr_array(each, means.shape) for each in moved]
    shares = np.tile(kinds.shares, len(copies))
    return Shifts(sparse.vstack(copies, "csr"), shares / shares.sum())


def _pushed(trials: Trials, count: int) -> Noisy:
    """Adds noise to small connected sets of bits, and returns up to `count` frames that fail.

    It keeps those whose added noise has the least energy.
    """
    best, efforts = trials.draw(0), np.zeros(0)
    for _ in range(_SETS_A_FAILURE):
        for sets in growing_sets(trials.code, count, _LARGEST_SET, trials.random):
            noisy, push = trials.draw(count), trials.random.uniform(*_PUSH, count) / trials.sigma
            if trials.both_ways:
                push *= trials.random.choice([-1, 1], count)
            noisy.noise[:] += sets[:, trials.bits] * push[:, None].astype(np.float32)
            failed = trials.fails(noisy)
            efforts = np.append(efforts, (push**2 * sets.sum(axis=1))[failed])
            kept = np.argsort(efforts)[:count]
            best, efforts = Noisy.joined([best, noisy[failed]])[kept], efforts[kept]
    return best


def _likely_failures(trials: Trials, kinds: Shifts, count: int) -> Noisy:
    """Returns up to `count` failures of shifted frames, preferring those likely in plain noise."""
    shifts = in_all_rotations(trials, kinds)
    failures = trials.failures(shifts.draw(trials, count) for _ in range(_DRAWS_A_FAILURE))
    keys = trials.random.gumbel(size=len(failures)) - shifts.log_gain(failures.noise) / 2
    return failures[np.argsort(-keys)[:count]]


def _settled(trials: Trials, failures: Noisy) -> Floats:
    """Returns each failure's mean noise along a Markov walk, which moves `failures` in place."""
    walk, total = Walk(trials), np.zeros_like(failures.noise)
    for step in range(_SETTLING + _AVERAGED if len(failures) else 0):
        walk.move(failures)
        if step >= _SETTLING:
            total += failures.noise
    return total / np.float32(_AVERAGED)


def _turns(trials: Trials) -> Indices:
    """Extends `rotations` to the noise's columns. Repeats stay where they are."""
    turns, repeats = rotations(trials.code), np.arange(trials.code.n, len(trials.bits))
    return np.hstack([turns, np.tile(repeats, (len(turns), 1))])


def _merged(trials: Trials, means: Floats) -> list[Floats]:
    """Averages the means whose largest values lie in the same place, up to a rotation.

    It returns one mean for each such group, with its small or harmless values set to 0.
    """
    turns, kinds = _turns(trials), dict[bytes, list[Floats]]()
    for mean in means:
        places = np.sort(turns[:, abs(trials.harmful(mean)) > _CORE], axis=1)
        first = np.lexsort(places.T)[0] if places.size else 0
        turned = np.empty_like(mean)
        turned[turns[first]] = mean
        kinds.setdefault(places[first].tobytes(), []).append(turned)
    averages = ((np.mean(kind, axis=0), len(kind)) for kind in kinds.values())
    return [
        mean * (abs(trials.harmful(mean)) > max(_SLIGHT, _CHANCE / count**0.5))
        for mean, count in averages
    ]


def _likeliest(trials: Trials, means: Floats) -> Shifts:
    """Tries each mean on new frames, and returns a mixture of those with the likeliest failures.

    Half of the shares are even, and half go by the square root of that likelihood.
    """
    failures, log_weights = np.zeros((2, len(means)))
    for _ in range(_WEIGHING_FRAMES):
        noisy = trials.draw(len(means))
        noisy.noise[:] += means
        failed = trials.fails(noisy)
        failures += failed
        log_weights += failed * (means * (means / 2 - noisy.noise)).sum(axis=1)
    # By Jensen's inequality this understates the kind's ln P, and the more so for a poor shift.
    seen = failures.clip(min=1)
    log_masses = np.where(failures > 0, np.log(seen) + log_weights / seen, -1e4)
    kept = np.argsort(-log_masses)[: max(_FEWEST_KINDS, _MOST_SHIFTS // len(_turns(trials)))]
    shares = (special.softmax(log_masses[kept] / 2) + 1 / len(kept)) / 2
    return Shifts.of(means[kept], shares)
