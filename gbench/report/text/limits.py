"""Sentences on what the limits in some rows say, for the terminal and the report alike."""

from collections.abc import Sequence

from gbench.core.files import Json
from gbench.core.words import upper_figure
from gbench.job.columns import Task


def beats_guessing(task: Task, row: Json, limit: float | None) -> bool:
    """Whether a limit on a row's true error is below what a model that learned nothing reaches."""
    return limit is not None and limit < task.guessing(row)


def shared_setting(task: Task, rows: Sequence[Json]) -> str:
    """Returns words such as " at Eb/N0 = 2 dB" if they are true of all the rows, or else ""."""
    settings = {task.setting(row) for row in rows}
    return settings.pop() if len(settings) == 1 else ""


def span_of(figures: Sequence[str]) -> str:
    """Returns the range of some numbers that are already written out.

    >>> span_of(["0.2", "0.05"]), span_of(["1", "1"])
    ('0.05 to 0.2', '1')
    """
    return " to ".join(dict.fromkeys(pick(figures, key=float) for pick in (min, max)))


def found_errors(task: Task, rows: Sequence[Json]) -> str:
    """Returns a sentence on the range of test errors and gaps, given one tested row per model.

    It says so if a lone model's gap is within two standard errors of 0. Several such gaps may still
    show one together, which `gap_points` judges.
    """
    errors, gaps = (span_of([f"{row[key]:.3g}" for row in rows]) for key in ("test_error", "gap"))
    is_noise = len(rows) == 1 and abs(rows[0]["gap"]) < 2 * (rows[0].get("gap_se") or 0)
    return (
        f"The test {task.error}{shared_setting(task, rows)} is {errors}, and the gap (test minus "
        f"train) is {gaps}{', which is within its noise' * is_noise}."
    )


def proved_limit(task: Task, rows: Sequence[Json]) -> str:
    """Returns a sentence on what `error_bound` guarantees, given one row with it per model."""
    useful = sum(beats_guessing(task, row, row["error_bound"]) for row in rows)
    if useful:
        chance = f"{1 - max(row['delta'] for row in rows):.12g}"
        text = (
            f"error_bound is a proved limit on the true {task.error}, which holds for each job "
            f"with probability {chance}, and beats guessing in {useful} of {len(rows)} jobs"
        )
    else:
        text = (
            f"The proved limit on the true {task.error}, error_bound, is no better than guessing, "
            "so nothing is guaranteed here"
        )
    if all(is_test_limit_smaller(task, row, row["error_bound"]) for row in rows):
        return f"{text}; {limit_by_test(task, rows)}."
    return f"{text}."


def is_test_limit_smaller(task: Task, row: Json, limit: float) -> bool:
    """Whether the test set's own limit, `test_error_hi`, is below `limit` and beats guessing."""
    own = row.get("test_error_hi")
    return own is not None and own < limit and beats_guessing(task, row, own)


def limit_by_test(task: Task, rows: Sequence[Json]) -> str:
    """Returns a clause which says that the test set's own limit, `test_error_hi`, is the smaller.

    It gives the range over the rows, and does not check that the limit is smaller.
    """
    figures = span_of([upper_figure(row["test_error_hi"], 3) for row in rows])
    return (
        f"the test set's own limit on the trained {task.noun} (test_error_hi) is smaller, at "
        f"{figures}, and holds with probability 0.975 if you did not tune on the test set"
    )
