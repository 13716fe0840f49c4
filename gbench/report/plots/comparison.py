"""Lays one sweep over another."""

import numpy as np
import pandas as pd

from gbench.report.analysis.comparison.pair import Pair
from gbench.report.analysis.results import Frame, grouped
from gbench.report.plots.figures import facets_of, fixed_settings, x_key
from gbench.report.plots.look import current_look
from gbench.report.plots.panels import Panel
from gbench.report.plots.sheet import Picture, Sheet
from gbench.report.plots.style import MARKERS, SERIES, literal
from gbench.report.text.names import column_title

_TITLES = {"test_error": "error", "gap": "gap", "bound": "the paper's bound"}


def overlay(pair: Pair) -> Picture | None:
    """Draws both sweeps' errors, gap and paper's bound, or returns None if they have none."""
    sweeps, key = (pair.first, pair.second), x_key(pair.first)
    rows = pd.concat([results.frame for results in sweeps])
    others = [other for other in pair.first.swept if other != key]
    facets, note = facets_of(rows, others)
    titles = {name: title for name, title in _TITLES.items() if rows[name].notna().any()}
    if not titles:
        return None
    with current_look().applied():
        sheet = Sheet.flowing(len(facets) * len(titles), 2.4, most=len(titles))
        axes = iter(sheet.figure.axes)
        for label, both in facets:
            panels = {name: Panel(next(axes), key, np.unique(rows[key])) for name in titles}
            for index, results in enumerate(sweeps):
                if (own := dict(grouped(results.frame, others)).get(label)) is not None:
                    _draw(panels, own, literal(results.name, 36), index)
            for name, panel in panels.items():
                panel.finish(titles[name], fixed_settings(both, others))
        return sheet.picture("compare", f"Bands span the seeds.{note}")


def _draw(panels: dict[str, Panel], rows: Frame, name: str, index: int) -> None:
    # Hollow, so that lines which coincide both show.
    style = {"color": SERIES[index], "marker": MARKERS[index], "fillstyle": "none"}
    if "test_error" in panels:
        for column, line in (("test_error", "-"), ("train_error", "--")):
            label = f"{column_title(column)}: {name}"
            panels["test_error"].line(rows, column, label=label, linestyle=line, **style)
    if "gap" in panels:
        gap = "paired gap" if "gap_paired" in rows else "gap"
        panels["gap"].gap(rows, f"{gap}: {name}", SERIES[index], MARKERS[index])
    if "bound" in panels:
        panels["bound"].line(rows, "bound", label=f"bound: {name}", linestyle=":", **style)
