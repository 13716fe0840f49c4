"""Evaluators: everything that is computed from a trained model, each stored by itself."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gbench.bounds import BoundScore
from gbench.core.files import Json, digest
from gbench.core.stats import Moments, difference_se, interval
from gbench.job.columns import STRICT_DELTAS
from gbench.plugins.functions import FunctionComponent


@dataclass
class Score:
    """What one evaluator found."""

    columns: Json = field(default_factory=dict)
    reason: str = ""  # why a value is empty or approximate
    evidence: str = ""  # the file in the job's folder on which it rests
    details: Json = field(default_factory=dict)  # stored with it, but no part of the row

    @classmethod
    def of_errors(cls, train: Moments, test: Moments) -> "Score":
        """Makes the columns of the train and test error and their gap, from each set's losses."""
        low, high = interval(test)
        errors = {"train_error": train.mean, "test_error": test.mean}
        gap = {"gap": test.mean - train.mean, "gap_se": difference_se(test, train)}
        return cls(errors | {"test_error_lo": low, "test_error_hi": high} | gap)

    @classmethod
    def of_bound(cls, name: str, score: BoundScore) -> "Score":
        """Makes the columns of a bound's value and its status."""
        return cls({f"bound_{name}": score.value, f"status_{name}": score.status}, score.reason)

    @classmethod
    def of_checked_bound(
        cls, name: str, score_at: Callable[[float], BoundScore], delta: float
    ) -> "Score":
        """Makes the columns of the bound `name` from `score_at(delta)`.

        If it has a value, `details["strict"]` gets its values at each of `STRICT_DELTAS`, or at
        `delta` where that is less. Violations are judged by those.
        """
        score = cls.of_bound(name, score_at(delta))
        if score.columns[f"bound_{name}"] is not None:
            score.details["strict"] = [score_at(min(delta, each)).value for each in STRICT_DELTAS]
        return score


@dataclass(frozen=True)
class Evaluator:
    """One computation on a job's trained model, such as a bound, with its own stored result."""

    name: str
    run: Callable[[Any], Score]  # it gets the task's `Job`
    settings: Json = field(default_factory=dict)  # all that decides its result, but the model
    version: int = 1  # a stored result of a lower version is computed again
    # A job that lacks one that nobody asked for, such as a newer bound, still counts as finished.
    required: bool = True
    # The user's bound, measure or risks that it runs.
    own_functions: tuple[FunctionComponent, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.name}/{digest(self.settings)}"
