"""The report's plain sentences: what was run, and what was found."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gbench.core.files import Json
from gbench.core.words import upper_figure
from gbench.job.columns import Task, is_usable
from gbench.networks.columns import DEVELOPMENT_NOTE, is_development_data
from gbench.report.analysis.rescoring import each_model_once
from gbench.report.analysis.results import Frame, Results, bounds_in, sound_bounds
from gbench.report.analysis.usefulness import guarantee, vacuous
from gbench.report.text.certificates import as_certified, standing
from gbench.report.text.limits import (
    beats_guessing,
    found_errors,
    proved_limit,
    shared_setting,
    span_of,
)
from gbench.report.text.names import bound_title
from gbench.report.text.reasons import reasons
from gbench.report.text.violations import violation_notes
from gbench.tasks import TASKS


def findings(sweeps: Sequence[Results]) -> Iterator[str]:
    """Yields the report's opening paragraphs, on the errors, the best bound and the certificates.

    There are a few for each task, over all its sweeps, and then any on violations.
    """
    for name, task in TASKS.items():
        if measured := [each for each in sweeps if each.task == name and each.is_measured]:
            frame = pd.concat([results.frame for results in measured], ignore_index=True)
            rows = [row for results in measured for row in results.rows if is_usable(row)]
            models = each_model_once(rows)
            yield " ".join([*_errors(task, models), *_promises(task, frame, models)])
            yield from task.advice(models)
            yield from _certificates(task, standing(rows))
            if empty := " ".join(reasons(rows)):
                yield empty
    yield from violation_notes([row for results in sweeps for row in results.rows])
    if not any(len(results.frame) for results in sweeps):
        yield "Every run diverged or collapsed, so there is nothing to draw. Lower train.lr."


def _errors(task: Task, models: Sequence[Json]) -> Iterator[str]:
    tested = [row for row in models if None not in (row.get("test_error"), row.get("gap"))]
    count = f"One {task.noun} was" if len(tested) == 1 else f"{len(tested)} {task.noun}s were"
    if tested:
        yield f"{count} tested. {found_errors(task, tested)}"


def _promises(task: Task, frame: Frame, models: Sequence[Json]) -> Iterator[str]:
    statuses = bounds_in(frame)
    limits = [row for row in models if None not in (row.get("error_bound"), row.get("delta"))]
    if limits:
        yield proved_limit(task, limits)
    useful = {name: guarantee(frame, name)[~vacuous(frame, name)] for name in sound_bounds(frame)}
    if least := {name: values.min() for name, values in useful.items() if len(values)}:
        best = min(least, key=least.__getitem__)
        verb = "limits" if statuses[best] == "proved" else "claims to limit"
        yield (
            f"The best bound is {bound_title(best, statuses[best])}, which at best {verb} the true "
            f"{task.error} to {upper_figure(least[best], 3)}."
        )
    elif not limits:
        yield "No sound bound beats guessing." if useful else "No sound bound applies."
    if refuted := [name for name, status in statuses.items() if status == "refuted"]:
        names = " or ".join(f"`{name}`" for name in refuted)
        yield f"Do not quote the bound {names}: `gbench audit` has counterexamples."


def _certificates(task: Task, rows: Sequence[Json]) -> Iterator[str]:
    useful = [row for row in rows if beats_guessing(task, row, row["certificate"])]
    if useful:
        figures = span_of([upper_figure(row["certificate"], 3) for row in useful])
        count = "Certificates" if useful == rows else f"{len(useful)} of {len(rows)} certificates"
        setting = shared_setting(task, list(map(as_certified, useful)))
        if not setting and any(map(task.setting, useful)):
            setting = ", each on its own channel"
        note = f" {DEVELOPMENT_NOTE}" * any(map(is_development_data, useful))
        yield (
            f"{count} beat guessing. They put limits of {figures} on the true {task.error} of "
            f"their own predictors{setting}.{note}"
        )
    elif rows:
        yield f"No certificate for a {task.noun} beats guessing."
