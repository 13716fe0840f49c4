"""Draws BER and FER curves: one figure for all decoders that share a code and a channel."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes

from gbench.core.files import Json
from gbench.decoding.curves.older import upgraded_row
from gbench.decoding.curves.settings import AXES, axis_of
from gbench.report.plots.look import current_look
from gbench.report.plots.sheet import Picture, Sheet
from gbench.report.plots.style import GREY, MARKERS, SERIES, literal
from gbench.report.text.curve_names import CurveLine, by_setting, lines_of, shared_words

_COLOURS = SERIES[:-1]  # black is the baselines'
# The colour and the line of each other role. A second line of one role also gets a marker.
_LINES = {
    "tuned_minsum": ("#000000", "-."),
    "minsum": ("#999999", ":"),
    "bp": ("#666666", "--"),
    "osd": ("#332288", (0, (5, 1, 1, 1, 1, 1))),
    "ml_lower": ("#44AA99", "-"),
    "normal_approximation": ("#882255", (0, (1, 1))),
    "uncoded": ("#BBBBBB", "-"),
    "overlay": ("#999933", (0, (4, 2))),
}
_SMALL_MARKERS = ("", *"x+123*|")
_HOLLOW: dict[str, Any] = {"markerfacecolor": "white", "linestyle": "", "zorder": 4}
_BELOW_SIMULATION = 30  # how many times lower than any other line a formula may take the axis


def waterfalls(rows: Sequence[Json], suffix: str = "") -> Iterator[Picture]:
    """Yields a picture of the FER and BER curves for each code and channel.

    `rows` are those of curve.csv, and `suffix` ends the file names.
    """
    settings = by_setting([upgraded_row(row) for row in rows])
    for page, (code, own) in enumerate(settings, start=1):
        lines = lines_of(own)
        title = ", ".join([code, *shared_words(lines)])
        caption = f"{title}. Bars are 95% intervals."
        with current_look().applied():
            sheet = Sheet([3.3], 2)
            pair = dict(zip(("fer", "ber"), sheet.grid[0], strict=True))
            for (line, style), (rate, axes) in itertools.product(_styled(lines), pair.items()):
                _draw(axes, line, rate, style)
            for rate, axes in pair.items():
                _finish(axes, own, rate)
            if any(row["estimator"] == "rare" for row in own):
                pair["ber"].plot([], [], "o", color=GREY, label="rare-event estimate", **_HOLLOW)
                caption += " Hollow points are estimates that can miss a kind of failure."
            sheet.figure.suptitle(literal(title, 90), fontsize="medium")
            name = "waterfall" if page == 1 else f"waterfall-{page}"
            picture = sheet.picture(name + suffix, caption)
        yield picture


def _styled(lines: Sequence[CurveLine]) -> Iterator[tuple[CurveLine, dict[str, Any]]]:
    """Yields each line with its style. Seeds of one decoder share a title, and so a style."""
    shared, titles = shared_words(lines), dict[str, list[str]]()
    for line in lines:
        title, earlier = line.title(shared), titles.setdefault(line.role, [])
        if title not in earlier:
            earlier.append(title)
        number, style = earlier.index(title), dict[str, Any](label=literal(title, 70))
        if line.role == "job":
            colour, marker = _COLOURS[number % len(_COLOURS)], MARKERS[number % len(MARKERS)]
            yield line, style | {"color": colour, "marker": marker, "zorder": 3}
        else:
            marker = _SMALL_MARKERS[(number + (line.role == "overlay")) % len(_SMALL_MARKERS)]
            colour, dashes = _LINES[line.role]
            style["zorder"] = 2 if dashes == "-" else 2.5  # so that it shows where two lines meet
            yield line, style | {"color": colour, "linestyle": dashes, "marker": marker}


def _draw(axes: Axes, line: CurveLine, rate: str, style: dict[str, Any]) -> None:
    axis, colour = axis_of(line.rows[0]), style["color"]

    def points(rows: Sequence[Json], column: str = rate) -> tuple[list[float], list[float]]:
        return [row[axis] for row in rows], [row[column] for row in rows]

    seen = [row for row in line.rows if row[rate]]
    if seen or rate == "fer":
        axes.plot(*points(seen), **style)
    for row in (row for row in seen if row.get(f"{rate}_hi")):
        # The axis follows the lines: a point with one error has an interval of many decades.
        low = max(row[f"{rate}_lo"], row[rate] / 3)
        axes.vlines(row[axis], low, row[f"{rate}_hi"], color=colour, linewidth=0.7, alpha=0.7)
    if rare := [row for row in seen if row["estimator"] == "rare"]:
        marker = style["marker"] if line.role == "job" else "o"
        axes.plot(*points(rare), marker=marker, color=colour, **_HOLLOW)
    unseen = [row for row in line.rows if row["fer"] == 0 and row.get("fer_hi")]
    if unseen and rate == "fer":
        x, y = points(unseen, "fer_hi")
        label = "no error seen: upper limit"
        axes.plot(x, y, marker=r"$\downarrow$", linestyle="", color=colour, label=label)


def _finish(axes: Axes, rows: Sequence[Json], rate: str) -> None:
    axis = axis_of(rows[0])
    axes.set(xlabel="p" if axis == "p" else f"{AXES[axis]} (dB)", ylabel=rate.upper())
    if axes.dataLim.y1 > 0:
        axes.set_yscale("log")
    found = (row[rate] or row.get(f"{rate}_hi") for row in rows if row["estimator"] != "formula")
    lowest = min(filter(None, found), default=0) / _BELOW_SIMULATION
    if lowest > axes.get_ylim()[0]:
        axes.set_ylim(lowest, min(1.5, axes.get_ylim()[1]))
