"""BER and FER curves: their plot, and the gain that one decoder has over another."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gbench.files import Json
from gbench.report.results import Frame
from gbench.report.style import MARKERS, RC, SERIES, Picture, literal, merged_legend

_MAX_PANELS = 4
_MAX_SERIES = 6
_BASELINES = {"minsum": ("#000000", ":"), "bp": ("#777777", "--")}


def ebn0_at(points: Sequence[Json], target_ber: float) -> float | None:
    """Where a curve first falls to the target, with log BER taken as linear between points."""
    ordered = sorted(points, key=lambda point: point["ebn0_db"])
    for before, after in itertools.pairwise(ordered):
        if before["ber"] >= target_ber >= after["ber"] > 0 and before["ber"] > after["ber"]:
            share = math.log(before["ber"] / target_ber) / math.log(before["ber"] / after["ber"])
            return float(before["ebn0_db"] + share * (after["ebn0_db"] - before["ebn0_db"]))
    return None


def waterfalls(rows: Sequence[Json]) -> Iterator[Picture]:
    """A column of panels for each set of baselines, in as many pictures as that takes."""
    columns = []
    for _, group in pd.DataFrame(rows).groupby(["baselines"], sort=False):
        series = list(group[group["role"] == "job"].groupby(["decoder", "point"], sort=False))
        columns += [
            (group, series[i : i + _MAX_SERIES]) for i in range(0, len(series), _MAX_SERIES)
        ]
    for page, start in enumerate(range(0, len(columns), _MAX_PANELS), start=1):
        chosen = columns[start : start + _MAX_PANELS]
        with mpl.rc_context(RC):
            figure = Figure((1.6 + 3.4 * len(chosen), 6.6), layout="constrained")
            grid = figure.subplots(2, len(chosen), squeeze=False, sharey="row")
            for (group, series), column in zip(chosen, grid.T, strict=True):
                _draw_column(column, group, series)
            yield Picture.of(figure, "waterfall" + f"-{page}" * (page > 1), "")


def _draw_column(column: Sequence[Axes], group: Frame, series: list[tuple[Any, Frame]]) -> None:
    code, n, iterations, channel = group.iloc[0][["code", "n", "T", "channel"]]
    column[0].set_title(f"{literal(code, 20)}, n = {n}, T = {iterations}, {channel}")
    for ((decoder, point), jobs), colour, marker in zip(series, SERIES, MARKERS, strict=False):
        label = literal(f"{decoder}, from {point}" if point else decoder, 44)
        for _, curve in jobs.groupby("job_id"):
            _draw(column, curve, color=colour, marker=marker, label=label)
    for role, (colour, line) in _BASELINES.items():
        curve = group[group["role"] == role].drop_duplicates("ebn0_db")
        _draw(column, curve, color=colour, linestyle=line, marker=".", label=role)
    merged_legend(column[:1], column[1], loc="upper center", bbox_to_anchor=(0.5, -0.2))


def _draw(column: Sequence[Axes], curve: Frame, **style: Any) -> None:
    curve = curve.sort_values("ebn0_db")
    seen, unseen = curve[curve["fer"] > 0], curve[curve["fer"] == 0]
    for axes, rate in zip(column, ("ber", "fer"), strict=True):
        colour = style["color"]
        axes.plot(seen["ebn0_db"], seen[rate], **style)
        limits = (seen[f"{rate}_lo"], seen[f"{rate}_hi"])
        axes.fill_between(seen["ebn0_db"], *limits, color=colour, alpha=0.12, linewidth=0)
        if len(unseen):
            axes.plot(
                unseen["ebn0_db"], unseen[f"{rate}_hi"], "v", color=colour, markerfacecolor="white",
                label="no error seen: upper limit",
            )  # fmt: skip
        axes.set(yscale="log", xlabel="Eb/N0 (dB)", ylabel=rate.upper())
