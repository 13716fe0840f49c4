"""A grid of panels as wide as a page, with one legend below; and the picture that it becomes."""

import io
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fontTools.subset import Options
from matplotlib.figure import Figure

from gbench.report.plots.look import current_look

_NARROWEST_PANEL = 1.9  # inches

# A PDF places each glyph itself, and cutting these tables of a font down to its glyphs is slow.
Options._drop_tables_default = [*Options().drop_tables, "GDEF", "GPOS", "GSUB", "MATH", "kern"]


@dataclass(frozen=True)
class Picture:
    """A finished figure."""

    name: str
    caption: str
    png: bytes
    pdf: bytes

    @classmethod
    def of(cls, figure: Figure, name: str, caption: str) -> "Picture":
        """Renders a figure as PNG and as PDF."""
        png, pdf = io.BytesIO(), io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(png, format="png")
            figure.set_layout_engine("none")  # it is laid out; doing so again doubles the time
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return cls(name, caption, png.getvalue(), pdf.getvalue())


class Sheet:
    """A figure whose `grid` has a row of axes for each of `heights`, in inches.

    Make it and render it within a look's `applied`.
    """

    def __init__(self, heights: Sequence[float], columns: int, sharey: Any = False) -> None:
        self.figure = Figure((current_look().width, sum(heights)), layout="constrained")
        self.grid = self.figure.subplots(
            len(heights), columns, squeeze=False, sharey=sharey, height_ratios=heights
        )

    @classmethod
    def flowing(cls, panels: int, height: float, sharey: bool = False, most: int = 4) -> "Sheet":
        """Lays out `panels` axes, each `height` inches high, in even rows of at most `most`."""
        rows = math.ceil(panels / max(1, min(most, current_look().width // _NARROWEST_PANEL)))
        sheet = cls([height] * rows, math.ceil(panels / rows), sharey)
        for axes in sheet.grid.flat[panels:]:
            axes.remove()
        return sheet

    def picture(self, name: str, caption: str) -> Picture:
        """Adds the legend, with each label once, and renders the figure."""
        entries: dict[str, Any] = {}
        for axes in self.figure.axes:
            handles, labels = axes.get_legend_handles_labels()
            entries |= dict(zip(labels, handles, strict=True))
        if entries:
            self._add_legend(entries)
        return Picture.of(self.figure, name, caption)

    def _add_legend(self, entries: dict[str, Any]) -> None:
        """Adds a legend in as many columns as fit, and grows the figure by its height."""
        figure, place = self.figure, "outside lower center"
        for columns in (3, 2, 1):
            legend = figure.legend(entries.values(), entries.keys(), loc=place, ncols=columns)  # type: ignore[call-overload]
            with warnings.catch_warnings(action="ignore"):  # of missing glyphs
                size = legend.get_window_extent()
            if size.width <= 0.98 * figure.bbox.width or columns == 1:
                break
            legend.remove()
        figure.set_figheight(figure.get_figheight() + size.height / figure.dpi)
