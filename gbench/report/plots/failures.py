"""Draws a decoder's commonest failures on the Tanner graph, from the rows of failures.csv."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import scipy
from matplotlib.axes import Axes
from numpy.typing import NDArray

from gbench.core.files import Json
from gbench.decoding.curves.settings import axis_of
from gbench.report.plots.look import current_look
from gbench.report.plots.sheet import Picture, Sheet
from gbench.report.plots.style import GREY, SERIES
from gbench.report.text.table import Table

FAILURE_COLUMNS = ("job_id", "job", "wrong_bits", "unsatisfied_checks", "share")
_PATTERNS, _MOST_JOBS = 6, 6
_LAYOUT_STEPS = 200


def commonest(rows: Sequence[Json]) -> list[list[Json]]:
    """Returns each job's six commonest rows of failures.csv, most common first.

    They are those at the highest SNR, or the lowest p, at which the job failed.
    """
    patterns = []
    for job in dict.fromkeys(row["job_id"] for row in rows):
        own = [row for row in rows if row["job_id"] == job]
        quietest = max(map(_quiet, own))
        last = [row for row in own if _quiet(row) == quietest]
        patterns.append(sorted(last, key=lambda row: -row["share"])[:_PATTERNS])
    return patterns


def _quiet(row: Json) -> float:
    return float(-row["p"] if axis_of(row) == "p" else row[axis_of(row)])


def _point(row: Json) -> str:
    return f"p = {row['p']:g}" if axis_of(row) == "p" else f"{row[axis_of(row)]:g} dB"


def failures_table(rows: Sequence[Json], suffix: str = "") -> Table:
    """Tabulates each job's commonest failures, from the rows of failures.csv.

    `suffix` ends the table's file name.
    """
    lines = [
        [str(row["job"]), _point(row), *_counts(row), f"{row['share']:.0%}"]
        for own in commonest(rows)
        for row in own
    ]
    headers = ["job", "point", "wrong bits", "unsatisfied checks", "share"]
    note = "A failure with no unsatisfied check is another codeword, which no receiver can notice."
    return Table(f"failures{suffix}", "The commonest failures", headers, lines, note)


def _counts(row: Json) -> tuple[str, str]:
    return str(row["wrong_bits"]), str(row["unsatisfied_checks"])


def failure_pictures(rows: Sequence[Json], suffix: str = "") -> Iterator[Picture]:
    """Yields a picture of the commonest failures on the Tanner graph, for each of up to six jobs.

    `rows` are those of failures.csv, of which only those with an `example` are drawn. `suffix` ends
    the file names.
    """
    drawable = [[row for row in own if row.get("example")] for own in commonest(rows)]
    for page, own in enumerate(list(filter(None, drawable))[:_MOST_JOBS], start=1):
        with current_look().applied():
            sheet = Sheet.flowing(len(own), 2.1, most=3)
            for axes, row in zip(sheet.figure.axes, own, strict=True):
                _draw(axes, row["example"])
                axes.set_title(f"({', '.join(_counts(row))}): {row['share']:.0%} of failures")
            caption = (
                f"The commonest failures of {own[0]['job']} at {_point(own[0])}, by "
                "(wrong bits, unsatisfied checks), with one example of each. Bits are numbered "
                "from 1, as H's columns."
            )
            picture = sheet.picture("failures" + f"-{page}" * (page > 1) + suffix, caption)
        yield picture


def _draw(axes: Axes, example: str) -> None:
    checks_of = {bit: re.findall(r"c\d+", own) for bit, own in re.findall(r"v(\d+):(\S*)", example)}
    nodes = [*checks_of, *dict.fromkeys(check for own in checks_of.values() for check in own)]
    linked, bits = np.zeros((len(nodes), len(nodes)), bool), len(checks_of)
    for bit, checks in enumerate(checks_of.values()):
        linked[bit, [nodes.index(check) for check in checks]] = True
    places, is_odd = _layout(linked), linked.sum(axis=0)[bits:] % 2 == 1
    axes.plot(*places[np.argwhere(linked)].T, color=GREY, linewidth=0.6, marker="", zorder=0)
    marks = (
        ("wrong bit", places[:bits], "o", 190, "#CFE6F5"),
        ("satisfied check", places[bits:][~is_odd], "s", 22, "white"),
        ("unsatisfied check", places[bits:][is_odd], "s", 22, SERIES[1]),
    )
    for label, own, marker, size, colour in marks:
        x, y = own.T
        axes.scatter(x, y, size, colour, marker=marker, edgecolors=GREY, label=label)
    for bit, place in zip(checks_of, places, strict=False):
        axes.annotate(bit, place, ha="center", va="center", fontsize=5.5)
    axes.margins(0.12)
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()


def _layout(linked: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Places the nodes, as [nodes, 2], near their graph distances by majorising the stress."""
    wanted = scipy.sparse.csgraph.shortest_path(linked, directed=False, unweighted=True)
    wanted[np.isinf(wanted)] = wanted[np.isfinite(wanted)].max() / 2 + 2
    weights = np.divide(1, wanted**2, out=np.zeros_like(wanted), where=wanted > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    squares = wanted**2 - (wanted**2).mean(axis=0)
    places = np.random.default_rng(0).normal(0, 0.01, (len(wanted), 2))
    places += np.linalg.eigh(squares - squares.mean(axis=1, keepdims=True))[1][:, :2]
    for _ in range(_LAYOUT_STEPS):
        pulls = weights * wanted / np.linalg.norm(places[:, None] - places, axis=2).clip(min=1e-9)
        places = inverse @ (np.diag(pulls.sum(axis=1)) - pulls) @ places
    return places
