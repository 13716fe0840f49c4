"""Scores every measure and bound as a predictor of the gap, and writes ranking.csv and a figure.

NAME is a sweep's name, its folder, or a CSV file; with none, it is the sweep that ran last. One
sweep's ranking goes to its own folder, and any other to runs/ranking, or runs/<name> with name=.
A CSV file of your own needs a column `gap` and columns `measure_<name>`. Its keys are the
columns that tell its runs apart, unless keys=a,b names them.

Example: gbench sweep=measures && gbench rank"""

from pathlib import Path

from gbench.cli.destination import destination, sources_of
from gbench.cli.output import say, show_table
from gbench.core.files import write_atomically
from gbench.core.shell import as_typed, command_line
from gbench.errors import require
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.values import names_in
from gbench.store.sweep import RESULTS
from gbench.store.table import format_csv


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, options=(), names=True)
    arguments.only("root", "name", "keys")
    sources = sources_of(arguments) or [_latest(arguments.root)]
    folder = destination(arguments, sources, "ranking")
    keys = names_in(arguments, "keys") if arguments.overrides.get("keys") else None

    from gbench.report.analysis.ranking.runs import Runs
    from gbench.report.analysis.results import Results
    from gbench.report.page import refresh_report, write_picture, write_table
    from gbench.report.plots.ranking import ranking_figure
    from gbench.report.text.ranking import RANKING, rank

    sweeps = [
        Runs.read(path, keys) if path.is_file() else Runs.of(Results.load(path)) for path in sources
    ]
    require(
        len({row.get("task") for runs in sweeps for row in runs.rows}) == 1,
        "Decoders and networks cannot be ranked together. Rank each task's sweeps by themselves.",
    )
    ranking = rank(sweeps)
    write_atomically(folder / RANKING, format_csv(ranking.rows, ["name", "kind", "kendall_tau"]))
    table = ranking.table()
    write_table(table, folder)
    if ranking.is_scored:
        show_table(table.headers, table.rows)
        say(f"\n{table.note}\nFigure:  {write_picture(ranking_figure(ranking), folder)}")
    else:
        say(table.note)
        for stale in folder.glob("figures/ranking.*"):
            stale.unlink()
    for page in refresh_report(folder) if sources == [folder] else []:
        say(f"Report:  {page}")
    say(f"Ranking: {folder / RANKING}")
    return 0


def _latest(root: Path) -> Path:
    tables = list(root.glob(f"*/{RESULTS}"))
    place = [] if root == Path("runs") else [f"root={as_typed(str(root))}"]
    example = command_line("sweep=measures", *place)
    require(tables, f"{root} has no sweep to rank. Run one first, such as: {example}")
    folder = max(tables, key=lambda path: path.stat().st_mtime_ns).parent
    say(f"Ranking {folder.name}, the latest sweep.")
    return folder
