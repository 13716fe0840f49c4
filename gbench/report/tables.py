"""The tables of a report that sum up its sweeps."""

from collections.abc import Sequence

from gbench.report.analysis.means import means_over_seeds
from gbench.report.analysis.results import Results, figure, show
from gbench.report.analysis.usefulness import usefulness_rows
from gbench.report.plots.panels import shown_bounds
from gbench.report.text.names import bound_title, column_title
from gbench.report.text.sample_size import sample_size_rows
from gbench.report.text.table import Table
from gbench.tasks import TASKS


def usefulness_tables(sweeps: Sequence[Results], target: float) -> list[Table]:
    """Returns two tables: which bounds say anything, and how many samples a gap of `target` takes.

    Sweeps with no test errors are left out, and either table may have no rows.
    """
    measured = [results for results in sweeps if results.is_measured]
    return [
        Table(
            "usefulness",
            "Which bound is useful?",
            ["Sweep", "Bound", "Status", "Bound / gap", "Beats guessing"],
            [
                [_place(results.name, label), bound_title(bound), *row]
                for results in measured
                for label, part in results.scorings()
                for bound, *row in usefulness_rows(part)
            ],
            "The ratio's range is over the points whose gap stands clear of noise. A bound "
            "beats guessing where it does so with the train error added, or for networks the "
            "margin error. gbench rank says how well its order follows the gap's.",
            keys=2,
        ),
        Table(
            "sample-size",
            f"Samples that bring the gap under {target:g}",
            ["Sweep", "By the measurements", "Bound", "By the bound"],
            [
                [_place(results.name, part), *row]
                for results in measured
                for part, *row in sample_size_rows(results, target)
            ],
            "The measured answer is read off between two points, or up to 10 times beyond the "
            "last. Decoder theorems are solved for m. Other bounds are taken to fall as 1/√m from "
            "the largest m, with the norms unchanged.",
        ),
    ]


def means_table(results: Results, slug: str) -> Table:
    """Tabulates the errors and bounds at each point of a sweep, as means over its seeds.

    Runs that diverged or collapsed are left out. The table's files are called `means-<slug>`.
    """
    frame = results.frame
    errors = TASKS[results.task].summary(results.rows)
    columns = {name: column_title(name) for name in errors if frame[name].notna().any()}
    columns |= {f"bound_{name}": bound_title(name, s) for name, s in shown_bounds(frame).items()}
    ordered = frame.sort_values(results.swept).to_dict("records")
    rows = []
    for line in means_over_seeds(ordered, results.swept, list(columns)):
        count = [str(line.seeds)] if results.is_measured else []
        rows.append([*map(show, line.point), *count, *map(figure, line.means)])
    count = ["seeds"] if results.is_measured else []
    headers = [*map(column_title, results.swept), *count, *columns.values()]
    title = f"{results.name}: means over seeds"
    return Table(f"means-{slug}", title, headers, rows, keys=len(results.swept))


def _place(name: str, part: str) -> str:
    return f"{name} ({part})" if part else name
