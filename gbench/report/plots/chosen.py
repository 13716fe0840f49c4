"""The plot of any columns that a user chooses with x=, y=, hue= and panel=."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize

from gbench.errors import InputError, require, suggest
from gbench.report.analysis.results import Frame, Results, grouped, is_numeric, is_ok
from gbench.report.plots.look import current_look
from gbench.report.plots.sheet import Picture, Sheet
from gbench.report.plots.style import CEILING, MARKERS, SERIES, literal
from gbench.report.text.names import column_title, settings_title
from gbench.store.gather import gather_history
from gbench.tasks import TASKS

_TIMES = ("epoch", "step")
_LINES = ("-", "--", ":", "-.")
_MOST_PANELS = 12
_LOG_RANGE = 50  # positive values that span this factor get a log axis


@dataclass(frozen=True)
class Plot:
    """The columns to draw. `hue` gives each of its values a colour, and `panel` a panel."""

    x: str
    y: Sequence[str]
    hue: str | None = None
    panel: str | None = None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([self.x, *self.y, *filter(None, [self.hue, self.panel])]))


def chosen_figure(sweeps: Sequence[Results], plot: Plot) -> Picture:
    """Draws the plot, from the first that has its columns: the trials, the results or the history.

    Along a swept key, epoch or step it draws lines through the means over seeds, and else a point
    for each run. It refuses columns that no one table has, a y that is not numeric, and over 12
    panels.
    """
    source, rows = _rows(sweeps, plot)
    settings = list(dict.fromkeys(["name", *(key for each in sweeps for key in each.swept)]))
    has_lines = source != "trials" and plot.x in (*settings, *_TIMES)
    panels = grouped(rows, [plot.panel] if plot.panel else [])
    require(len(panels) <= _MOST_PANELS, f"panel={plot.panel} has over {_MOST_PANELS} values.")
    sheet = Sheet.flowing(len(panels), 3.2 if len(panels) == 1 else 2.4, sharey=True, most=3)
    every, colours = list(sheet.figure.axes), _colours(sheet, rows, plot.hue)
    for axes, (_, part) in zip(every, panels, strict=True):
        for hue, own in part.groupby(plot.hue) if plot.hue else [(None, part)]:
            for index, column in enumerate(plot.y):
                words = [column_title(column)] if len(plot.y) > 1 else []
                if plot.hue and len(colours) <= len(SERIES):
                    words.append(settings_title([(plot.hue, hue)]))
                style = {
                    "color": colours.get(hue, SERIES[index % len(SERIES)]),
                    "marker": "" if plot.x in _TIMES else MARKERS[index % len(MARKERS)],
                    "linestyle": _LINES[index % len(_LINES)] if has_lines else "none",
                    "label": literal(", ".join(words)) or None,
                }
                _draw(axes, own, plot.x, column, settings if has_lines else None, style)
        if plot.panel:
            axes.set_title(literal(settings_title([(plot.panel, part[plot.panel].iloc[0])]), 30))
        axes.set_xlabel(literal(column_title(plot.x)))
        axes.set_xscale(_scale(rows[[plot.x]], current_look().xscale, plot.x in _TIMES))
        axes.set_yscale(_scale(rows[list(plot.y)], current_look().yscale))
    for axes in sheet.grid[:, 0]:
        axes.set_ylabel(literal(", ".join(map(column_title, plot.y)), 40))
    kind = "Lines are means over seeds, and bands span them" if has_lines else "A point is one run"
    names = ", ".join(each.name for each in sweeps)
    return sheet.picture("plot", f"From the {source} of {names}. {kind}.")


def _rows(sweeps: Sequence[Results], plot: Plot) -> tuple[str, Frame]:
    known: set[str] = set()
    for source, read in (("trials", _trials), ("results", _results), ("history", _history)):
        rows = pd.concat([read(each).assign(name=each.name) for each in sweeps], ignore_index=True)
        rows = rows.dropna(axis="columns", how="all")
        known |= set(rows)
        if set(plot.columns) <= set(rows):
            for column in plot.y:
                require(is_numeric(rows[column]), f"y={column} is not a column of numbers.")
            keys = [plot.x, *filter(None, [plot.hue, plot.panel])]
            rows = rows.dropna(subset=keys).dropna(subset=plot.y, how="all")
            require(len(rows), f"No row has a value for all of {', '.join(plot.columns)}.")
            return source, rows.assign(**{y: rows[y].clip(upper=CEILING) for y in plot.y})
    for column in plot.columns:
        require(column in known, f"No row has a value for {column}. {suggest(column, known)}")
    raise InputError(f"{', '.join(plot.columns)} do not stand together in one table.")


def _trials(results: Results) -> Frame:
    return pd.DataFrame(results.trials)


def _results(results: Results) -> Frame:
    return results.labelled.infer_objects().loc[is_ok]


def _history(results: Results) -> Frame:
    """Returns the training history's rows, with each job's settings but none of its results.

    Failed runs are left out, and the bounds are empty for a job whose guarantees are withheld.
    """
    lines = pd.DataFrame(gather_history(results.folder, results.rows) if results.folder else [])
    if lines.empty:
        return lines
    keys = {*results.swept, *TASKS[results.task].settings, "seed"} - set(lines)
    return results.with_settings(lines, keys)


def _colours(sheet: Sheet, rows: Frame, hue: str | None) -> dict[Any, Any]:
    """Returns a colour for each value of the column `hue`.

    More than seven values must be numbers, and get a colour scale, whose bar is added to `sheet`.
    """
    values = sorted(rows[hue].unique()) if hue else []
    if not hue or len(values) <= len(SERIES):
        return dict(zip(values, SERIES, strict=False))
    require(
        is_numeric(rows[hue]), f"hue={hue} has over {len(SERIES)} values, which are no numbers."
    )
    norm = (LogNorm if _scale(rows[[hue]], None) == "log" else Normalize)(values[0], values[-1])
    scale = ScalarMappable(norm, colormaps["viridis"])
    sheet.figure.colorbar(scale, ax=sheet.figure.axes, label=literal(column_title(hue)))
    return {value: scale.to_rgba(value) for value in values}


def _draw(
    axes: Axes, rows: Frame, x: str, y: str, settings: list[str] | None, style: dict[str, Any]
) -> None:
    """Draws a point for each row or, given `settings`, a line for each setting of those columns.

    A line goes through the means at each x, in a band from the lowest value to the highest.
    """
    rows = rows.dropna(subset=y)
    if not is_numeric(rows[x]):
        rows = rows.assign(**{x: rows[x].astype(str).map(literal)}).sort_values(x)
    if settings is None:
        axes.plot(rows[x].to_numpy(), rows[y].to_numpy(), alpha=0.8, **style)
        return
    apart = [key for key in settings if key != x and key in rows]
    for _, part in rows.groupby(apart or ["name"], dropna=False):
        points = part[y].groupby(part[x]).agg(["mean", "min", "max"])
        along = points.index.to_numpy()
        axes.plot(along, points["mean"].to_numpy(), **style)
        axes.fill_between(
            along, points["min"], points["max"], color=style["color"], alpha=0.16, lw=0
        )


def _scale(values: Frame, chosen: str | None, is_time: bool = False) -> str:
    """Returns "log" or "linear" for an axis: the `chosen` one, or log for a positive 50-fold range.

    Text is always linear, and time is unless log is chosen. A chosen log axis is refused if it
    would hide a point, except along time.
    """
    if not all(is_numeric(values[column]) for column in values):
        return "linear"
    low, high = values.min().min(), values.max().max()
    require(
        chosen != "log" or low > 0 or is_time,
        f"{', '.join(values)} goes down to {low:g}, which a log axis cannot show.",
    )
    return chosen or ("log" if 0 < _LOG_RANGE * low <= high and not is_time else "linear")
