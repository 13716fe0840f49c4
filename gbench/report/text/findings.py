"""The report's plain sentences: what was run, and what was found."""

from collections.abc import Iterator, Sequence

from gbench.core.files import Json
from gbench.job.columns import Task, is_usable
from gbench.report.analysis.rescoring import each_model_once
from gbench.report.analysis.results import Results, bounds_in
from gbench.report.text.certificates import standing
from gbench.report.text.limits import beats_guessing, found_errors, proved_limit
from gbench.report.text.reasons import reasons
from gbench.report.text.violations import violation_notes
from gbench.tasks import TASKS


def findings(sweeps: Sequence[Results]) -> Iterator[str]:
    """Yields the report's opening paragraphs, on the errors, the bounds and the certificates.

    There are a few for each task, over all its sweeps, and then any on violations.
    """
    for name, task in TASKS.items():
        if measured := [each for each in sweeps if each.task == name and each.is_measured]:
            rows = [row for results in measured for row in results.rows if is_usable(row)]
            models = each_model_once(rows)
            yield " ".join([*_errors(task, models), *_bounds(task, measured, models)])
            yield from task.advice(models)
            if certified := standing(rows):
                useful = sum(beats_guessing(task, row, row["certificate"]) for row in certified)
                yield f"Certificates beat guessing in {useful} of {len(certified)} rows."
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


def _bounds(task: Task, sweeps: Sequence[Results], models: Sequence[Json]) -> Iterator[str]:
    if limits := [row for row in models if None not in (row.get("error_bound"), row.get("delta"))]:
        yield proved_limit(task, limits)
    statuses = (item for results in sweeps for item in bounds_in(results.frame).items())
    if refuted := {f"`{name}`" for name, status in statuses if status == "refuted"}:
        names = " or ".join(sorted(refuted))
        yield f"Do not quote the bound {names}: `gbench audit` has counterexamples."
