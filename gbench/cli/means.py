"""Runs a sweep on the terminal, and prints its means over seeds, certificates and findings."""

from collections.abc import Sequence

from gbench.cli.display import Bars
from gbench.cli.output import say, show_table
from gbench.core.files import Json
from gbench.job.columns import is_usable
from gbench.report.analysis.means import CERTIFICATION_KEYS, means_over_seeds
from gbench.report.sweep import import_report, write_sweep_report
from gbench.report.text.certificates import certificate_view
from gbench.report.text.ending import ending
from gbench.report.text.risks import risk_view
from gbench.runner.planning.plan import SweepPlan
from gbench.runner.sweeps import Outputs, run_sweeps
from gbench.store.job_spec import short_paths
from gbench.store.sweep import Sweep
from gbench.tasks import TASKS

_MAX_ROWS = 60
_WIDTH = 100


def run_and_show(plan: SweepPlan) -> int:
    """Runs a sweep with progress bars, prints its results, and returns the exit status."""
    meanwhile = import_report if plan.report else lambda: None
    return run_sweeps([plan], Bars(), OUTPUTS, meanwhile).status


def _show_means(sweep: Sweep, rows: list[Json]) -> None:
    """Prints a table of the means over seeds at each swept point, any certificates and risks.

    A few sentences on the findings follow.
    """
    for key in (key for key in sweep.swept if key.endswith(".path")):
        names = short_paths(row[key] for row in rows if row.get(key))
        rows = [row | {key: names.get(row.get(key, ""))} for row in rows]
    results, columns = [row for row in rows if is_usable(row)], _columns(sweep, rows)
    swept = sweep.swept if len(sweep.jobs) > 1 else []  # a search has named its winner's values
    keys = [key for key in swept if key not in CERTIFICATION_KEYS]
    points = means_over_seeds(results, keys, columns)
    if any(point.seeds > 1 for point in points):
        lines = [[*point.point, point.seeds, *point.means] for point in points]
        _show([*keys, "seeds", *columns], lines, len(keys))
    elif points:
        _show([*keys, *columns], [[*point.point, *point.means] for point in points], len(keys))
    if certificates := certificate_view(results, swept, brief=True):
        _show(certificates.headers, certificates.rows, 2)
    if risks := risk_view(results, swept):
        _show(risks.headers, risks.rows, 2)
        say(risks.note)
    say("")
    for sentence in ending(TASKS[sweep.task], rows, sweep.swept, columns):
        say(sentence)


def _columns(sweep: Sweep, rows: Sequence[Json]) -> list[str]:
    """Returns the columns to print: the task's main ones, and the user's bounds and measures."""
    config = sweep.jobs[0].config
    names = [*TASKS[sweep.task].headline(rows)]
    names += ["bound_light_cone" if sweep.computed else "error_bound"]
    if any(row.get("certificate") is not None for row in rows):  # the sentences are about those
        names = [name for name in names if name not in ("bound", "error_bound")]
    names += [f"bound_{bound['_name_']}" for bound in config["bounds"]]
    names += [f"measure_{measure['_name_']}" for measure in config["own_measures"]]
    return [name for name in dict.fromkeys(names) if any(row.get(name) is not None for row in rows)]


def _show(headers: Sequence[str], lines: Sequence[Sequence[object]], keys: int) -> None:
    say("")
    show_table(headers, lines[:_MAX_ROWS], keys, _WIDTH)
    if len(lines) > _MAX_ROWS:
        say(f"... and {len(lines) - _MAX_ROWS} more lines.")


OUTPUTS = Outputs(write_sweep_report, _show_means)
