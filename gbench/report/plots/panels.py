"""Draws bounds, gaps and errors against one key, on log axes that drop nothing."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, NullLocator

from gbench.networks.columns import is_development_data
from gbench.report.analysis.estimates import gap_points
from gbench.report.analysis.results import Frame, bounds_in, grouped, is_ok, show, theorems_in
from gbench.report.plots.look import current_look
from gbench.report.plots.style import CEILING, GREY, bound_style, literal
from gbench.report.text.names import column_title, decoder_title, method_title
from gbench.tasks import TASKS

_LETTERS_PER_INCH = 8.2  # of the labels along an x axis, with the room between them
_CERTIFICATE_MARKERS = "PX*p"


def _collide(names: list[str], places: Any, letters: float) -> bool:
    """Whether level labels at these places along an x axis would run into each other."""
    lengths = np.array([len(name) for name in names])
    needed = (lengths[:-1] + lengths[1:]) / 2 / letters * np.ptp(places)
    return bool((np.diff(places) < needed).any())


def mark_within_a_decade(axis: Axis) -> None:
    """Puts ticks at 1, 2 and 5 on a log axis that is too short for powers of 10 alone."""
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def shown_bounds(rows: Frame, usual: Sequence[str] = ()) -> dict[str, str]:
    """Returns the statuses, by name, of the bounds to draw out of those in `rows`.

    They are the user's choice if the rows have any of those, so that a choice among one task's
    bounds leaves the other task alone. Otherwise they are the `usual` ones, or else all but the
    `_as_plotted` variants.
    """
    present, chosen = bounds_in(rows), current_look().bounds
    wanted = chosen if present.keys() & chosen else usual or theorems_in(rows)
    return {name: present[name] for name in wanted if name in present}


@dataclass
class Panel:
    """One pair of axes, with the values of `key` along x."""

    axes: Axes
    key: str
    values: Any  # every value of `key` in the figure, in order
    _zeros: list[tuple[Any, str]] = field(default_factory=list)

    @property
    def _is_numeric(self) -> bool:
        return bool(pd.api.types.is_numeric_dtype(self.values))

    @property
    def _is_log(self) -> bool:
        return current_look().yscale != "linear"

    def _x(self, index: Any) -> Any:
        if self._is_numeric:
            return index.to_numpy(float)
        return np.array([list(self.values).index(value) for value in index], float)

    def line(self, rows: Frame, column: str, **style: Any) -> None:
        """Draws a column's mean over seeds, in a band from the lowest seed to the highest."""
        points = rows.groupby(self.key)[column].agg(["mean", "min", "max"]).dropna()
        if len(points):
            points = points.clip(upper=CEILING)
            self._draw(self._x(points.index), *points.to_numpy().T, **style)

    def _draw(self, x: Any, mean: Any, low: Any, high: Any, **style: Any) -> None:
        colour, is_log = style["color"], self._is_log
        shown = np.where(mean > 0, mean, np.nan) if is_log else mean
        self.axes.plot(x, shown, **style)
        # A band that reaches 0 would stretch the axis without end; a decade shows it.
        low = np.where(low > 0, low, shown / 10) if is_log else low
        if self._is_numeric and len(x) > 1:
            self.axes.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)
        else:
            self.axes.vlines(x, low, high, color=colour, alpha=0.3, linewidth=5)
        if is_log and (mean == 0).any():
            self._zeros.append((x[mean == 0], colour))

    def bounds(
        self, rows: Frame, usual: Sequence[str] = (), markers: dict[str, str] | None = None
    ) -> None:
        """Draws the bounds that the user chose, or else the `usual` ones, or else all theorems.

        With `markers`, a bound that several decoders have gets a line and a marker for each.
        """
        for name, status in shown_bounds(rows, usual).items():
            column = f"bound_{name}"
            own = rows.dropna(subset=column)
            if not markers or own["decoder"].nunique() == 1:
                self.line(own, column, **bound_style(name, status))
                continue
            for kind, part in own.groupby("decoder"):
                style = bound_style(name, bounds_in(part)[name])
                style["label"] = f"{literal(decoder_title(kind), 20)}: {style['label']}"
                # Hollow, so that lines which coincide both show.
                self.line(part, column, **style | {"marker": markers[kind], "fillstyle": "none"})

    def line_at_one(self) -> None:
        """Draws a level line at 1, above which a limit on an error says nothing."""
        self.axes.axhline(1, color=GREY, linewidth=1, label="1: no guarantee above this")

    def vacuity(self, rows: Frame) -> None:
        """Draws the levels above which a bound says nothing.

        They are a BER of 0.5 for decoders, and for networks both 1 and 1 less the margin error.
        """
        # An invisible point, which keeps the levels within the limits of the axis.
        self.axes.plot([float(self._x(pd.Index(self.values[:1]))[0])], [0.4], alpha=0)
        if "margin_error" not in rows:
            label = "0.5, the BER of guessing: no use above this"
            self.axes.axhline(0.5, color=GREY, linewidth=1, label=label)
        else:
            self.line_at_one()
            room = rows.assign(room=1 - rows["margin_error"])
            style = {"color": GREY, "linewidth": 1, "linestyle": "--", "marker": "_"}
            self.line(room, "room", label="1 − margin error: no use above this", **style)

    def certificates(self, rows: Frame, colour: str, whose: str = "") -> None:
        """Draws a line of certificates for each method and size of hold-out.

        `whose` starts the lines' labels.
        """
        methods = rows.reindex(columns=["certificate_method"]).iloc[:, 0].fillna("compression")
        markers = itertools.cycle(_CERTIFICATE_MARKERS)
        for method, own in rows.groupby(methods):
            for size, part in grouped(own, ["holdout"] if "holdout" in own else []):
                is_designed = any(map(is_development_data, part.to_dict("records")))
                words = [method_title(str(method)), size, "development data" * is_designed]
                how = literal(", ".join(filter(None, words)))
                style = {"color": colour, "linestyle": "-.", "marker": next(markers)}
                label = f"{whose} certificate on the {TASKS[part['task'].iloc[0]].error} ({how})"
                self.line(part, "certificate", label=label.strip(), **style)

    def gap(self, rows: Frame, label: str, colour: str, marker: str = "o") -> None:
        """Draws the mean gap in a band over the seeds, with hollow markers if it is within noise.

        Decoders with weights show their paired gap. A log axis shows a negative gap's size, and a
        ring marks a point whose train error is near 0.
        """
        points = gap_points(rows, self.key)
        x, gap, clear = self._x(points.index), points["gap"].to_numpy(), points["clear"].to_numpy()
        band = points[["low", "high"]].to_numpy().T
        line = np.where(gap < 0, np.nan, gap) if self._is_log else gap
        self._draw(x, line, *band, color=colour, linewidth=1)
        below = (gap < 0) & self._is_log
        size = np.where(below, -gap, gap)
        above = gap > 0 if self._is_log else np.isfinite(gap)
        style: dict[str, Any] = {"color": colour, "markersize": 5, "zorder": 3}
        for chosen, name, shape, face in (
            (above & clear, label, marker, colour),
            (above & ~clear, f"{label}, within noise", marker, "white"),
            (below & clear, f"{label}, negative (size shown)", "v", colour),
            (below & ~clear, f"{label}, negative and within noise", "v", "white"),
        ):
            if chosen.any():
                self.axes.plot(x[chosen], size[chosen], shape, label=name, mfc=face, **style)
        if (ringed := points["saturated"].to_numpy(bool) & (gap > 0)).any():
            name = "train error near 0: not fitted"
            self.axes.plot(x[ringed], gap[ringed], "o", color=GREY, ms=9, label=name, mfc="none")

    def marks(self, rows: Frame) -> None:
        """Marks each x at which a run diverged, collapsed or had not settled.

        The marks are along the top of the axes. `rows` must include the failed runs.
        """
        kinds = {"a run diverged or collapsed": (~is_ok(rows), "X", "#CC3311", 1.0)}
        if "converged" in rows:
            judged = rows["cnn"].isin(("conv", "local")) | rows["stop_loss"].notna()
            unsettled = is_ok(rows) & judged & rows["converged"].eq(False)
            kinds["a run had not settled"] = (unsettled, "d", "#E69F00", 0.95)
        for label, (chosen, marker, colour, height) in kinds.items():
            if chosen.any():
                self.axes.margins(y=0.12)  # or the mark would pass for a point of the top line
                x = self._x(pd.Index(rows.loc[chosen, self.key].unique()))
                self._on_frame(x, height, marker, color=colour, markersize=6, label=label)

    def _on_frame(self, x: Any, height: float, marker: str, **style: Any) -> None:
        """Draws markers at a fixed height: 0 is the bottom of the axes, and 1 the top."""
        y, transform = np.full(len(x), height), self.axes.get_xaxis_transform()
        self.axes.plot(x, y, marker, transform=transform, clip_on=False, **style)

    def finish(self, label: str, title: str = "") -> None:
        """Sets the scales, the ticks, the y axis's `label` and the title.

        On a log axis it also marks the means that are exactly 0. Call it once everything is drawn,
        also on any axes that share this one's scale.
        """
        axes = self.axes
        for x, colour in self._zeros:
            self._on_frame(x, 0, "*", color=colour, markersize=7, label="exactly 0")
        lines = title.split(", ") if len(title) > 30 else [title]
        title = "\n".join(literal(line, 44) for line in lines)
        axes.set(ylabel=label, title=title)
        axes.set_xlabel("" if self.key == "task" else literal(column_title(self.key)))
        self._mark_x()
        if not self._is_log:
            return
        if not axes.dataLim.y1 > 0:
            axes.set_ylim(1e-6, 1)
        axes.set_yscale("log")
        if 0 < axes.dataLim.y1 < 100 * axes.dataLim.minposy:
            wide = axes.dataLim.y1 > 3 * axes.dataLim.minposy
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)) if wide else MaxNLocator(5))
            axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(NullLocator())

    def _mark_x(self) -> None:
        axes, values, look = self.axes, self.values, current_look()
        letters = _LETTERS_PER_INCH * axes.figure.get_figwidth() / axes.get_gridspec().ncols  # type: ignore[union-attr]
        if not self._is_numeric:
            names = [literal(str(value), 26) if self.key != "task" else "" for value in values]
            slant: Any = {"rotation": 30, "ha": "right"} if len("".join(names)) > letters else {}
            axes.set_xticks(range(len(values)), names, **slant)
            axes.set_xlim(-0.5, len(values) - 0.5)
            return
        is_wide = self.key == "code.d_v" or (self.key != "epoch" and values[-1] >= 4 * values[0])
        is_log = values[0] > 0 and (is_wide if look.xscale is None else look.xscale == "log")
        if is_log:
            axes.set_xscale("log")
        names = [show(value) for value in values]
        if len(values) <= 8 and len("".join(names)) <= letters:
            places = np.log(values.astype(float)) if is_log else values.astype(float)
            axes.set_xticks(values, names, rotation=90 if _collide(names, places, letters) else 0)
            axes.xaxis.set_minor_locator(NullLocator())
        elif is_log and values[-1] >= 30 * values[0]:
            axes.xaxis.set_minor_formatter(NullFormatter())
        elif is_log:
            mark_within_a_decade(axes.xaxis)
        else:
            axes.ticklabel_format(axis="x", scilimits=(-2, 4), useMathText=True)
