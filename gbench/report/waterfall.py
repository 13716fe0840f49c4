"""Draws BER and FER curves, and lists the gains that were read off them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from gbench.core.files import Json
from gbench.decoding.curves.older import upgraded_gain, upgraded_row
from gbench.decoding.curves.settings import BASELINES, RATES
from gbench.report.look import current_look
from gbench.report.names import decoder_title, settings_title
from gbench.report.results import Frame
from gbench.report.sheet import Picture, Sheet
from gbench.report.style import GREY, MARKERS, SERIES, literal
from gbench.report.table import Table

_MAX_SERIES = 6
_UNKNOWN = "unknown"
_RARE = "hollow: rare-event estimate"
# The colour and the line of each baseline, in their order.
_BASELINE_LINES = (("#000000", "-."), ("#999999", ":"), ("#666666", "--"))


def waterfalls(rows: Sequence[Json], suffix: str = "") -> Iterator[Picture]:
    """A picture for each set of baselines, and more where it has many decoders."""
    frame = pd.DataFrame(map(upgraded_row, rows)).fillna({"point": ""})
    # A column in which no row has a number, as with BP for the only baseline, would hold None.
    frame = frame.astype(dict.fromkeys(("scale", "offset", *RATES), float))
    pages = []
    for _, group in frame.groupby("baselines", sort=False):
        series = list(group[group["role"] == "job"].groupby(["decoder", "point"], sort=False))
        pages += [(group, series[i : i + _MAX_SERIES]) for i in range(0, len(series), _MAX_SERIES)]
    for page, (group, series) in enumerate(pages, start=1):
        with current_look().applied():
            sheet = Sheet([3.3], 2)
            _draw_page(sheet.grid[0], group, series)
            sheet.figure.suptitle(literal(_title(group.iloc[0]), 90), fontsize="medium")
            name = "waterfall" if page == 1 else f"waterfall-{page}"
            caption = f"{_title(group.iloc[0])}. Bars are 95% intervals."
            if (group["estimator"] == "rare").any():
                caption += (
                    " Hollow points are rare-event estimates, which can miss a kind of failure."
                )
            picture = sheet.picture(name + suffix, caption)
        yield picture


def _title(row: Any) -> str:
    size = f"n = {row['n']}" if pd.isna(row["k"]) else f"({row['n_sent']:.0f}, {row['k']:.0f})"
    parts = [f"{row['code']} {size}", row["schedule"], f"T = {row['T']}"]
    parts += [None if pd.isna(row["bits"]) else f"{row['bits']:.0f} bits", row["channel"]]
    return ", ".join(part for part in parts if isinstance(part, str))


def _label(decoder: str, point: str) -> str:
    """`point` holds the job's swept settings as overrides.

    >>> _label("nnoms", "decoder.bits=null m=1000"), _label("mine", "")
    ('NNOMS (floating point, m = 1000)', 'mine')
    """
    pairs = re.findall(r"(\S+?)=(.*?)(?= \S+=|$)", point)
    words = [
        "floating point" if pair == ("decoder.bits", "null") else settings_title([pair])
        for pair in pairs
    ]
    return decoder_title(decoder) + (f" ({', '.join(words)})" if words else "")


def _draw_page(pair: Sequence[Axes], group: Frame, series: list[tuple[Any, Frame]]) -> None:
    for ((decoder, point), jobs), colour, marker in zip(series, SERIES, MARKERS, strict=False):
        label = literal(_label(decoder, point), 44)
        for _, curve in jobs.groupby("job_id"):
            _draw(pair, curve, color=colour, marker=marker, label=label, zorder=3)
    shown = group[group["job_id"].isin(pd.concat(jobs for _, jobs in series)["job_id"])]
    for (role, name), (colour, line) in zip(BASELINES.items(), _BASELINE_LINES, strict=True):
        own = shown[shown["role"] == role]
        for _, curves in own.groupby(["scale", "offset"], dropna=False):
            first = curves.iloc[0]
            numbers = f" (scale {first['scale']:.3g}, offset {first['offset']:.3g})"
            label = name + (numbers if pd.notna(first["scale"]) else "")
            label += " in floating point" if role == "bp" and group["bits"].notna().any() else ""
            _draw(
                pair, curves.drop_duplicates("ebn0_db"), color=colour, linestyle=line, label=label
            )
    if (shown["estimator"] == "rare").any():
        pair[1].plot([], [], "o", color=GREY, markerfacecolor="white", label=_RARE)


def _draw(pair: Sequence[Axes], curve: Frame, **style: Any) -> None:
    curve, colour = curve.sort_values("ebn0_db"), style["color"]
    seen, unseen = curve[curve["fer"] > 0], curve[curve["fer"] == 0]
    for axes, rate in zip(pair, ("fer", "ber"), strict=True):
        axes.plot(seen["ebn0_db"], seen[rate], **style)
        # The axis follows the lines: a point with one error has an interval of many decades.
        limits = (seen[f"{rate}_lo"].clip(lower=seen[rate] / 3), seen[f"{rate}_hi"])
        axes.vlines(seen["ebn0_db"], *limits, color=colour, linewidth=0.7, alpha=0.7)
        if len(rare := seen[seen["estimator"] == "rare"]):
            hollow = {"color": colour, "markerfacecolor": "white", "linestyle": "", "zorder": 4}
            axes.plot(rare["ebn0_db"], rare[rate], marker=style.get("marker", "o"), **hollow)
        if len(unseen) and rate == "fer":
            axes.plot(
                unseen["ebn0_db"],
                unseen["fer_hi"],
                "v",
                color=colour,
                markerfacecolor="white",
                label="no error seen: upper limit",
            )
        axes.set(xlabel="Eb/N0 (dB)", ylabel=rate.upper())
        if axes.dataLim.y1 > 0:
            axes.set_yscale("log")


def gains_table(gains: Sequence[Json], suffix: str = "") -> Table:
    """The table of gains over each baseline that ran, from the rows of gains.csv."""

    def decibels(gain: Json, role: str) -> str:
        value, low, high = (gain.get(f"gain_over_{role}_db{end}") for end in ("", "_lo", "_hi"))
        limits = "" if low is None else f" [{low:+.2f}, {high:+.2f}]"
        return _UNKNOWN if value is None else f"{value:+.2f}{limits}"

    compared = " ".join(upgraded_gain(gain)["compared_with"] or "" for gain in gains).split()
    roles = [role for role in BASELINES if role in compared]
    rows = []
    for gain in gains:
        rate = "ber" if gain.get("target_ber") else "fer"
        needed = _UNKNOWN if gain["ebn0_db"] is None else f"{gain['ebn0_db']:.2f}"
        target = f"{rate.upper()} {gain[f'target_{rate}']:g}"
        rows.append([gain["job"], target, needed, *(decibels(gain, role) for role in roles)])
    note = "A positive gain means that the decoder needs less Eb/N0. Brackets are 95% intervals."
    if not roles:
        note = "This curve has no baselines, so it gives only the Eb/N0 that reaches the target."
    if any(_UNKNOWN in row for row in rows):
        note += (
            " A value is unknown unless its curves have a point with errors on each side of the "
            "target, so add points to channel.ebn0_db."
        )
    headers = ["job", "target", "Eb/N0", *(f"over {BASELINES[role]}" for role in roles)]
    return Table(f"gains{suffix}", "Gains in dB", headers, rows, note)
