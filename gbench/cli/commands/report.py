"""Builds figures, tables and one HTML page from stored rows; unfinished sweeps are fine.

NAME is a sweep's name, its folder, or a CSV file. One sweep's report goes to its own folder,
and that of several to runs/report, or runs/<name> with name=.

  x=, y=                    plot any columns of the results, the history or a search's trials;
                            y takes a list. The figure is figures/plot.pdf and .png
  hue=, panel=              a colour, or a panel, for each value of a column
  bounds=[galanti,ledent]   the bounds to draw; `gbench list bound` has their names
  xscale=, yscale=          log or linear
  width=                    of each figure, in inches (6.5)
  style=                    a Matplotlib style file
  target=                   the gap for which an m sweep finds the number of samples (0.01)

Example: gbench report nnms-m nnms-T name=paper width=5.5"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from gbench.cli.destination import destination, sources_of
from gbench.core.settings import Settings
from gbench.errors import require
from gbench.report.analysis.results import load_apart
from gbench.report.page import DEFAULT_TARGET, write_report
from gbench.report.plots.chosen import Plot
from gbench.report.plots.look import Look, read_style
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.values import names_in


class _Choices(Settings):
    target: Annotated[float, Field(ge=1e-12, lt=1)] = DEFAULT_TARGET
    xscale: Literal["log", "linear"] | None = None
    yscale: Literal["log", "linear"] | None = None
    width: Annotated[float, Field(ge=3, le=20)] = Look.width


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, options=(), names=True)
    arguments.only(
        "root", "name", "bounds", "style", "x", "y", "hue", "panel", *_Choices.model_fields
    )
    require(arguments.words, "usage: gbench report NAME...")
    choices, bounds = arguments.settings(_Choices), names_in(arguments, "bounds")
    style = read_style(Path(path).expanduser()) if (path := arguments.text("style")) else {}
    look = Look(bounds, choices.xscale, choices.yscale, choices.width, style)
    plot = _plot(arguments)
    sources = sources_of(arguments)
    folder = destination(arguments, sources, "report")
    report = write_report(load_apart(sources), folder, choices.target, look, plot)
    if report.earlier:
        print(f"The earlier report is now in {report.earlier}.")
    if plot:
        print(f"Plot:   {folder / 'figures' / 'plot.png'}")
    print(f"Report: {report.page}")
    return 0


def _plot(arguments: Arguments) -> Plot | None:
    x, hue, panel = map(arguments.text, ("x", "hue", "panel"))
    y = names_in(arguments, "y")
    if not (x or y or hue or panel):
        return None
    require(x and y, "A plot needs both x= and y=, as in x=epoch y=[train_loss,val_error].")
    return Plot(str(x), y, hue, panel)
