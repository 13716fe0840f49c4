"""The papers' five figures in their own form, each with a companion that shows what we add."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator

from gbench.bounds.as_plotted import SUFFIX
from gbench.report.analysis.results import Frame, Results, bounds_in
from gbench.report.papers import cnn, decoder
from gbench.report.papers.verdicts import PAPERS
from gbench.report.plots import figures
from gbench.report.plots.look import current_look
from gbench.report.plots.panels import Panel
from gbench.report.plots.sheet import Picture, Sheet
from gbench.report.plots.style import GREY, MARKERS, SERIES
from gbench.report.text.names import column_title, decoder_title

Partners = Mapping[Results, Results | None]  # the sweep of `gbench bound` for each measured one

# A figure's number, with its preset, the key along its x axis, and what it shows.
_CNN = {
    "1": ("epochs", "epoch", "through training"),
    "2": ("width", "cnn.width", "against the width"),
    "3": ("depth", "cnn.depth", "against the depth"),
    "4": ("weight_decay", "train.weight_decay", "against the weight decay"),
}
_THEOREMS = ("adiga_nnms", "adiga_nbp")
_PROVED = ("galanti_corrected", "golowich_corrected")
_MOST_PANELS = 6


@dataclass(frozen=True)
class PaperFigure:
    """One of the papers' figures and its companion, with the sweeps that they draw."""

    name: str  # of its files, such as cnn-2
    title: str
    sweeps: list[Results]
    draw: Callable[[], list[Picture]]


def paper_figures(partners: Partners) -> Iterator[PaperFigure]:
    """Yields the papers' figures that these sweeps cover, in the papers' order.

    `partners` maps each sweep to the sweep of `gbench bound` that has its bounds, or to None.
    """
    sweeps = sorted(partners, key=lambda results: (not results.preset, not results.is_measured))
    panels = [next((r for r in sweeps if _is_panel(r, key)), None) for key in decoder.FIGURES]
    if len(found := [results for results in panels if results]) == len(panels):
        draw = partial(_decoder_pair, found, partners)
        yield PaperFigure("decoder-2", f"{PAPERS['decoder']}, Figure 2", found, draw)
    for number, (preset, key, _) in _CNN.items():
        if results := next((r for r in sweeps if _covers(r, preset, key)), None):
            title = f"{PAPERS['cnn']}, Figure {number}"
            yield PaperFigure(
                f"cnn-{number}", title, [results], partial(_cnn_pair, results, number)
            )


def _is_panel(results: Results, key: str) -> bool:
    if results.task != "decoder" or set(results.swept) - {"decoder"} != {key}:
        return False
    rows = results.frame
    return bool(rows.loc[rows["decoder"] == "nnms", key].nunique() > 1)


def _covers(results: Results, preset: str, key: str) -> bool:
    """Whether a sweep is the CNN paper's `preset`, with enough points along `key` to draw."""
    rows = results.frame
    if results.task != "cnn" or results.preset != preset or set(rows["cnn"]) != {"conv"}:
        return False
    if key == "epoch":
        return figures.training_lines(results) is not None
    return key in results.swept and bool(rows[key].nunique() > 1)


def _decoder_panels(sweeps: Sequence[Results]) -> tuple[Sheet, list[tuple[Panel, Frame, str]]]:
    sheet = Sheet.flowing(len(sweeps), 2.1)
    return sheet, [
        (Panel(axes, key, np.unique(results.everything[key])), results.frame, f"({part[-1]})")
        for axes, results, (key, part) in zip(
            sheet.figure.axes, sweeps, decoder.FIGURES.items(), strict=True
        )
    ]


def _decoder_pair(sweeps: Sequence[Results], partners: Partners) -> list[Picture]:
    sheet, panels = _decoder_panels([partners[results] or results for results in sweeps])
    caption = "The paper's bounds on the gap."
    for panel, rows, letter in panels:
        places = figures.decoder_places(rows["decoder"])
        panel.bounds(rows, _THEOREMS, {kind: MARKERS[place] for kind, place in places.items()})
        panel.finish("bound on the gap", letter)
        caption += f" {letter} {figures.fixed_settings(rows, figures.CAPTIONED['decoder'])}."
    companion = [_decoder_companion(sweeps)] if all(each.is_measured for each in sweeps) else []
    return [sheet.picture("decoder-2", caption), *companion]


def _decoder_companion(sweeps: Sequence[Results]) -> Picture:
    sheet, panels = _decoder_panels(sweeps)
    for (panel, rows, letter), results in zip(panels, sweeps, strict=True):
        own, certified = (f[f["decoder"] == "nnms"] for f in (rows, results.certified))
        panel.bounds(own, ["adiga_nnms", "light_cone"])
        panel.vacuity(own)
        panel.certificates(certified, SERIES[4])
        panel.line(own, "test_error", label="test BER", color=GREY, linestyle=":")
        panel.gap(own, "measured gap", "#000000")
        panel.marks(results.everything)
        panel.finish("gap or BER", letter)
    caption = (
        f"What we add, for {decoder_title('nnms')}. The bounds limit the gap, and a certificate "
        "limits the BER itself. The measured gap has the untrained decoder's subtracted, and "
        "bands span the seeds."
    )
    return sheet.picture("decoder-2-companion", caption)


def _cnn_pair(results: Results, number: str) -> list[Picture]:
    _, key, subject = _CNN[number]
    rows: Frame = figures.training_lines(results) if key == "epoch" else results.frame
    keys = figures.cnn_facet_keys(results, rows, key)
    facets, note = figures.facets_of(rows, keys, _MOST_PANELS)
    present = bounds_in(rows)
    rivals = [name + SUFFIX if name + SUFFIX in present else name for name in cnn.RIVALS]
    captions = {
        "": f"Bounds, errors and the gap {subject}: {figures.cnn_settings(results, rows)}. "
        f"Bands span the seeds.{note}",
        "-companion": "What we add. The proved bounds limit the true error less the margin "
        "error, and a certificate limits the true error itself.",
    }
    values, pictures = np.unique((rows if key == "epoch" else results.everything)[key]), []
    for suffix, caption in captions.items():
        sheet = Sheet.flowing(len(facets), 2.9, sharey=True)
        panels = [Panel(axes, key, values) for axes in sheet.figure.axes]
        for panel, (_, part) in zip(panels, facets, strict=True):
            runs, certified = figures.runs_in_facet(results, part, key)
            panel.bounds(part, _PROVED if suffix else [*rivals, "galanti"])
            if suffix:
                _draw_certificates(panel, certified)
            _draw_errors(panel, part)
            panel.marks(runs)
        for panel, (_, part) in zip(panels, facets, strict=True):
            is_first = panel.axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
            title = figures.fixed_settings(part, keys or ["depth", "width"])
            panel.finish("bound or error" if is_first else "", title)
        if not suffix and current_look().yscale is None:
            _in_powers_of_two(panels[0])
        pictures.append(sheet.picture(f"cnn-{number}{suffix}", caption))
    return pictures


def _draw_errors(panel: Panel, rows: Frame) -> None:
    for column, colour, line in (("test_error", SERIES[0], "-"), ("train_error", SERIES[1], "--")):
        panel.line(rows, column, label=column_title(column), color=colour, linestyle=line)
    panel.gap(rows, "gap", "#000000", "s")


def _draw_certificates(panel: Panel, rows: Frame) -> None:
    panel.line_at_one()
    panel.certificates(rows, SERIES[2])
    if len(rows) and rows["certificate_method"].nunique() == 1:
        style = {"color": SERIES[4], "linestyle": "-.", "marker": "h"}
        panel.line(rows, "certificate_trained", label="certificate, trained network", **style)


def _in_powers_of_two(panel: Panel) -> None:
    """Marks the y axis in powers of two, as the paper does, so that the two can be compared."""
    limits = panel.axes.get_ylim()
    powers = MaxNLocator(7, steps=[1, 2, 5, 10], integer=True).tick_values(*np.log2(limits))
    panel.axes.set_yticks(np.exp2(powers))
    panel.axes.set_yticks([], minor=True)
    panel.axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"$2^{{{np.log2(y):z.0f}}}$"))
    panel.axes.set_ylim(limits)
