"""The sentences that a run ends with: what was found, what is guaranteed, and what to do next."""

import functools
from collections.abc import Iterator, Sequence

from gbench.core.files import Json
from gbench.job.columns import Task, is_usable
from gbench.plugins.options import builtin_options
from gbench.report.analysis.rescoring import each_model_once
from gbench.report.text.certificates import certificate_advice
from gbench.report.text.limits import found_errors, proved_limit
from gbench.report.text.reasons import reasons
from gbench.report.text.violations import violation_notes

MOST_SENTENCES = 4
_ABOUT_BOUND = {
    "refuted": "is false as printed",
    "approximate": "does not strictly cover these models",
}


def ending(
    task: Task, rows: Sequence[Json], swept: Sequence[str], shown: Sequence[str]
) -> list[str]:
    """Returns the sentences to print under a sweep's table, whose columns are `shown`.

    `rows` include the failed runs, and `swept` are the swept keys. Advice is cut to keep the text
    short, but faults and the sentences on certificates never are.
    """
    usable = [row for row in rows if is_usable(row)]
    faults = [*_lost(each_model_once(rows)), *violation_notes(rows)]
    faults += reasons(usable, functools.partial(_is_missed, task))
    models = each_model_once(usable)
    tested = [row for row in models if row.get("test_error") is not None]
    certified = list(certificate_advice(usable, swept))
    sentences = [found_errors(task, tested)] if tested else []
    sentences += certified or _guaranteed(task, models, shown)
    sentences += task.advice(models)
    was_trained = usable and "bound_light_cone" not in shown
    if was_trained and not certified and not any(row.get("withheld") for row in rows):
        step = f"Add certify={task.certify} for a certificate on the true {task.error}."
        if rows[0].get("look"):
            step = f"Add certify=fresh to certify this {task.noun} on its test samples."
        sentences.append(step)
    room = max(MOST_SENTENCES - len(faults), 1 + len(certified))
    return sentences[:room] + faults


def _is_missed(task: Task, row: Json, column: str) -> bool:
    """Whether a user would miss this empty column.

    That is any column but a built-in bound other than the task's two main ones, since those others
    are often empty.
    """
    expected = (task.theorem(row), task.proved(row))
    name = column.removeprefix("bound_")
    return name == column or name in expected or name not in builtin_options("bound")


def _guaranteed(task: Task, rows: Sequence[Json], shown: Sequence[str]) -> Iterator[str]:
    """Yields a sentence on the paper's bound if it is `shown`, and one on any proved limit."""
    papers = [row for row in rows if row.get("bound") is not None]
    if "bound" in shown and papers:
        yield _papers_bound(task, papers)
    if "bound_light_cone" in shown:
        yield "bound_light_cone is a proved limit on the gap between the test and the train BER."
    elif limits := [row for row in rows if row.get("error_bound") is not None]:
        yield proved_limit(task, limits)


def _papers_bound(task: Task, rows: Sequence[Json]) -> str:
    own = [row for row in rows if row["theorem_status"] != "proved"]
    if not own:
        return "bound is a proved limit on the gap."
    scope = "" if len(own) == len(rows) else " where that applies"
    statuses = {row["theorem_status"] for row in own}
    verdicts = [text for status, text in _ABOUT_BOUND.items() if status in statuses]
    if all(row["bound"] >= 1 for row in own) and "refuted" not in statuses:
        verdicts = ["is above 1 here and so says nothing"]
    which = f", which {verdicts[0]}" if verdicts else ""
    return f"bound is the limit on the gap from {task.theorem_title}{scope}{which}."


def _lost(rows: Sequence[Json]) -> Iterator[str]:
    for outcome in ("diverged", "collapsed"):
        if count := sum(row.get("outcome") == outcome for row in rows):
            yield f"{count} of {len(rows)} runs {outcome} and count in no mean, so check train.lr."
