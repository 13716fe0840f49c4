"""Asks Optuna for the next trial's settings.

Trials run in rounds, and a proposal knows the results of earlier rounds alone. So a search is the
same with any launcher and any number of workers, and a longer one starts as a shorter one does.
"""

import warnings
from collections.abc import Iterator, Sequence

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState, create_trial

from gbench.core.files import Json
from gbench.core.seeds import derive_seed
from gbench.runner.planning.space import Dimension

_RANDOM_TRIALS = 8  # the first round, which is drawn evenly from the space
_LEAST_ROUND = 4
_ATTEMPTS = 30  # to find settings that no trial has had. The later ones draw evenly
_DIGITS = 3  # of a number from an interval, so that people can read and retype it


def rounds(trials: int) -> Iterator[range]:
    """Yields the range of trial numbers, from 0, of each round of a search with this many trials.

    The first round has 8 trials. Each later one has half as many as all before it, and at least 4.

    >>> list(rounds(20))
    [range(0, 8), range(8, 12), range(12, 18), range(18, 20)]
    """
    start, end = 0, _RANDOM_TRIALS
    while start < trials:
        yield range(start, min(end, trials))
        start, end = end, end + max(_LEAST_ROUND, end // 2)


def propose(
    space: dict[str, Dimension], earlier: Sequence[Json], errors: Sequence[float], seed: int
) -> Json:
    """Returns the next trial's value for each key, by Optuna's tree-structured Parzen estimator.

    With no `errors` it draws at random. It tries to avoid earlier settings, but may repeat one.

    Args:
        space: The values that each key may take.
        earlier: The settings of all trials so far.
        errors: The validation errors of the first of those. The others are still to run.
        seed: With the number of the trial, it decides the draw.
    """
    distributions = {key: _distribution(dimension) for key, dimension in space.items()}
    trials = [
        create_trial(
            state=TrialState.COMPLETE if number < len(errors) else TrialState.RUNNING,
            value=errors[number] if number < len(errors) else None,
            params={key: _encoded(space[key], point[key]) for key in space},
            distributions=distributions,
        )
        for number, point in enumerate(earlier)
    ]
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    for attempt in range(_ATTEMPTS):
        is_informed = bool(errors) and attempt < _ATTEMPTS // 10
        with warnings.catch_warnings(action="ignore"):  # Optuna calls both options experimental
            sampler = optuna.samplers.TPESampler(
                n_startup_trials=1,
                seed=derive_seed(seed, "search", len(earlier), attempt) % 2**32,
                multivariate=True,
                constant_liar=True,  # keeps the trials of one round apart
            )
        study = optuna.create_study(sampler=sampler)
        study.add_trials(trials if is_informed else [])
        asked = study.ask(distributions).params
        point = {key: _decoded(space[key], asked[key]) for key in space}
        if point not in earlier:
            break
    return point


def _distribution(dimension: Dimension) -> BaseDistribution:
    """Returns Optuna's distribution for a dimension. For listed values it is over their indices."""
    if dimension.is_interval:
        kind = IntDistribution if dimension.is_whole else FloatDistribution
        low, high = dimension.values
        return kind(low, high, log=dimension.is_log)
    count = len(dimension.values)
    return (
        IntDistribution(0, count - 1)
        if dimension.is_ordered
        else CategoricalDistribution(range(count))
    )


def _encoded(dimension: Dimension, value: object) -> object:
    return value if dimension.is_interval else dimension.values.index(value)


def _decoded(dimension: Dimension, asked: float) -> object:
    if not dimension.is_interval:
        return dimension.values[int(asked)]
    rounded = float(f"{asked:.{_DIGITS}g}")
    is_inside = dimension.values[0] <= rounded <= dimension.values[1]
    return rounded if is_inside and not dimension.is_whole else asked
