"""Whether each bound says anything, and how far it lies above the gap."""

import functools
from collections.abc import Iterator

from gbench.report.analysis.estimates import gap_points
from gbench.report.analysis.results import Frame, Results, figure, theorems_in
from gbench.tasks import TASKS


def vacuous(frame: Frame, bound: str) -> Frame:
    """Returns whether a bound's limit is no better than guessing, for each row that has it.

    The limit is the bound plus the margin error for a network, or any train error for a decoder.
    """
    base = frame["margin_error"] if "margin_error" in frame else frame["train_error"].fillna(0)
    limits = (frame[f"bound_{bound}"] + base).dropna()
    known = frame.reindex(index=limits.index, columns=["task", "classes", "constant_error"])
    rows = known.astype(object).where(known.notna(), None).to_dict("records")
    return limits >= [TASKS[row["task"]].guessing(row) for row in rows]


def usefulness_rows(results: Results) -> Iterator[list[str]]:
    """Yields four cells of text for each bound of a sweep, on whether it is of any use.

    They are its name, its status, the range of its ratio to the gap, and how many of its rows beat
    guessing.
    """
    keys = results.swept or ["task"]
    gaps = functools.cache(lambda *index: gap_points(results.frame.loc[list(index)], keys))
    for bound, status in theorems_in(results.frame).items():
        rows = results.frame.dropna(subset=f"bound_{bound}")
        points = gaps(*rows.index).assign(bound=rows.groupby(keys)[f"bound_{bound}"].mean())
        clear = points[points["clear"] & (points["gap"] > 0)]
        low, high = map(figure, (clear["bound"] / clear["gap"]).agg(["min", "max"]))
        ratio = low if low == high else f"from {low} to {high}"
        count = f"{(~vacuous(rows, bound)).sum()} of {len(rows)}"
        yield [bound, status, ratio or "gap in noise", count]
