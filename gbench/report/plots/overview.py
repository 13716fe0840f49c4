"""The figure that sums up several sweeps: what is promised, against what was measured."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from gbench.networks.columns import DEVELOPMENT_NOTE, is_development_data
from gbench.report.analysis.results import Frame, Results
from gbench.report.analysis.usefulness import guarantee
from gbench.report.plots.panels import mark_within_a_decade, shown_bounds
from gbench.report.plots.sheet import Picture, Sheet
from gbench.report.plots.style import CEILING, GREY, bound_style
from gbench.report.text.certificates import standing
from gbench.tasks import TASKS

_DRAWN = ("adiga_nnms", "adiga_nbp", "light_cone", "hoeffding", "galanti", "galanti_corrected")


def overview(sweeps: Sequence[Results]) -> Picture | None:
    """Draws each run's limits against its test error, or returns None for under two sweeps."""
    tasks: dict[str, list[Results]] = {}
    for results in sweeps:
        if (results.frame["test_error"] > 0).any():
            tasks.setdefault(results.task, []).append(results)
    if sum(map(len, tasks.values())) < 2:
        return None
    sheet = Sheet.flowing(len(tasks), 3.2)
    for axes, (name, own) in zip(sheet.figure.axes, tasks.items(), strict=True):
        task = TASKS[name]
        frame = pd.concat([results.frame for results in own], ignore_index=True)
        _draw(axes, frame[frame["test_error"] > 0], own)
        worst = max(task.guessing(row) for results in own for row in results.rows)
        top = max(2, 3 * axes.dataLim.y1)
        axes.axhspan(worst, top, color="#f1f1f1", zorder=0, label="no better than guessing")
        axes.set(title=f"{task.noun.capitalize()}s", xlabel=f"measured test {task.error}")
        axes.set(xscale="log", yscale="log", ylabel=f"promised limit on the true {task.error}")
        if axes.dataLim.x1 < 30 * axes.dataLim.x0:
            mark_within_a_decade(axes.xaxis)
    caption = (
        "Each point is one run. A promise is useful below the grey band, and tight near the dashed "
        "line."
    )
    if any(is_development_data(row) for results in sweeps for row in standing(results.rows)):
        caption += f" {DEVELOPMENT_NOTE}"
    return sheet.picture("overview", caption)


def _draw(axes: Axes, frame: Frame, sweeps: Sequence[Results]) -> None:
    for name, status in shown_bounds(frame, _DRAWN).items():
        if len(limits := guarantee(frame, name).clip(upper=CEILING)):
            style = bound_style(name, status)
            style.update(linestyle="none", alpha=0.6)
            axes.plot(frame["test_error"][limits.index], limits, markersize=3.5, **style)
    certified = [
        (row["certified_test_error"], row["certificate"])
        for results in sweeps
        for row in standing(results.rows)
        if row.get("certified_test_error")
    ]
    if certified:
        axes.plot(*zip(*certified, strict=True), "k*", markersize=8, label="certificate")
    errors = [*frame["test_error"], *(error for error, _ in certified)]
    ends = [min(errors) / 1.3, max(errors) * 1.3]
    axes.plot(ends, ends, "--", color=GREY, linewidth=1, label="the test error itself")
