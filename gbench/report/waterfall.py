"""BER and FER curves: their plot, and the gain that one decoder has over another."""

import itertools
import math
from collections.abc import Sequence

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from gbench.files import Json
from gbench.report.style import MARKERS, RC, SERIES, Picture, literal

_MAX_PANELS = 4
_BASELINES = {"minsum": ("#000000", ":"), "bp": ("#777777", "--")}


def ebn0_at(points: Sequence[Json], target_ber: float) -> float | None:
    """Where a curve first falls to the target, with log BER taken as linear between points."""
    ordered = sorted(points, key=lambda point: point["ebn0_db"])
    for before, after in itertools.pairwise(ordered):
        if before["ber"] >= target_ber >= after["ber"] > 0 and before["ber"] > after["ber"]:
            share = math.log(before["ber"] / target_ber) / math.log(before["ber"] / after["ber"])
            return float(before["ebn0_db"] + share * (after["ebn0_db"] - before["ebn0_db"]))
    return None


def waterfall(rows: Sequence[Json]) -> Picture:
    """A column of panels for each code and T, which is what the baselines depend on."""
    groups = list(pd.DataFrame(rows).groupby(["code", "n", "d_v", "T"]))
    groups = groups[:: -(-len(groups) // _MAX_PANELS)]
    with mpl.rc_context(RC):
        figure = Figure((1.6 + 3.4 * len(groups), 6.6), layout="constrained")
        grid = figure.subplots(2, len(groups), squeeze=False, sharey="row")
        for ((code, n, _, iterations), group), column in zip(groups, grid.T, strict=True):
            column[0].set_title(f"{literal(code, 24)}, n = {n}, T = {iterations}")
            trained = group[group["role"] == "job"].groupby(["decoder", "point"], sort=False)
            for index, ((decoder, point), jobs) in enumerate(trained):
                colour, marker = SERIES[index % 6], MARKERS[index % len(MARKERS)]
                label = literal(f"{decoder} {point}".strip(), 40)
                for _, curve in jobs.groupby("job_id"):
                    _draw(column, curve, color=colour, marker=marker, label=label)
            for role, (colour, line) in _BASELINES.items():
                curve = group[group["role"] == role].drop_duplicates("ebn0_db")
                _draw(column, curve, color=colour, linestyle=line, marker=".", label=role)
            handles, labels = column[0].get_legend_handles_labels()
            entries = dict(itertools.islice(dict(zip(labels, handles, strict=True)).items(), 12))
            column[1].legend(
                entries.values(), entries.keys(), loc="upper center", bbox_to_anchor=(0.5, -0.2)
            )
        return Picture.of(figure, "waterfall", "BER and FER with 95% intervals.")


def _draw(column: Sequence["mpl.axes.Axes"], curve: pd.DataFrame, **style: str) -> None:
    curve = curve.sort_values("ebn0_db")
    seen, unseen = curve[curve["fer"] > 0], curve[curve["fer"] == 0]
    for axes, rate in zip(column, ("ber", "fer"), strict=True):
        colour = style["color"]
        axes.plot(seen["ebn0_db"], seen[rate], **style)  # type: ignore[arg-type]
        limits = (seen[f"{rate}_lo"], seen[f"{rate}_hi"])
        axes.fill_between(seen["ebn0_db"], *limits, color=colour, alpha=0.12, linewidth=0)
        if len(unseen):
            axes.plot(
                unseen["ebn0_db"], unseen[f"{rate}_hi"], "v", color=colour, markerfacecolor="white",
                label="no error seen: upper limit",
            )  # fmt: skip
        axes.set(yscale="log", xlabel="Eb/N0 (dB)", ylabel=rate.upper())
