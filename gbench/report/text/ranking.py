"""The ranking of some sweeps: a row of scores for each measure, bound and baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gbench.core.files import Json
from gbench.core.words import counted
from gbench.errors import require
from gbench.report.analysis.estimates import gap_points
from gbench.report.analysis.ranking.chance import chance_scores
from gbench.report.analysis.ranking.intervals import RANGES, with_intervals
from gbench.report.analysis.ranking.matrix import RunMatrix
from gbench.report.analysis.ranking.runs import Runs
from gbench.report.analysis.ranking.scores import differ_beyond_noise
from gbench.report.text.table import Table

RANKING = "ranking.csv"
MAX_SETTINGS = 2000
_LEGEND = (
    "A τ of 1 orders every pair of gaps rightly, and −1 wrongly; the granulated τ compares only "
    "settings that differ in one key. A sign error of 0.5 is a coin's. Brackets are 95% intervals "
    "over seeds. For random they hold 95% of measures that are pure noise, and for random_keys 95% "
    "of those that follow the keys in random directions: a score within these may be luck. "
    "Measures predict, and guarantee nothing."
)


@dataclass(frozen=True)
class Ranking:
    """How well each measure and bound predicts the gap, as the rows of ranking.csv, best first.

    They have no scores if the gaps allow no ranking, and `note` then says why.
    """

    rows: list[Json]
    note: str
    keys: list[str] = field(default_factory=list)

    @property
    def is_scored(self) -> bool:
        return any(row["kendall_tau"] is not None for row in self.rows)

    def table(self, name: str = "ranking") -> Table:
        """Returns the ranking as a table, whose files are called `name`."""
        headers = ["name", "kind", "granulated τ", "Kendall's τ", "sign error", "worst", "settings"]
        scores = ("granulated_tau", "kendall_tau", "sign_error", "worst_sign_error")
        lines = [
            [row["name"], row["kind"], *(_cell(row, s) for s in scores), str(row["settings"])]
            for row in self.rows
            if self.is_scored
        ]
        return Table(name, "Which measure predicts the gap?", headers, lines, self.note)


def rank(sweeps: Sequence[Runs]) -> Ranking:
    """Scores how well each measure and bound of these sweeps predicts the gap, beside chance.

    The scores are None with fewer than two settings, or if the gaps differ only by noise. Over
    2,000 settings are refused.
    """
    matrix = RunMatrix(sweeps)
    settings, seeds = matrix.shape
    require(
        settings <= MAX_SETTINGS,
        f"rank takes up to {MAX_SETTINGS:,} settings, and these are {settings:,}.",
    )
    notes = [f"{counted(settings, 'setting')} with {counted(seeds, 'seed')}."] if settings else []
    notes += dict.fromkeys(runs.note for runs in sweeps if runs.note)
    for why, count in matrix.left_out.items():
        notes.append(f"Left out: {counted(count, 'run')} that {why}.")
    if refusal := _refusal(matrix):
        ends = [f"{score}{end}" for score in RANGES for end in ("", "_lo", "_hi")]
        empty = dict.fromkeys([*ends, "worst_sign_error", *(f"tau_{key}" for key in matrix.keys)])
        empty["settings"] = settings
        rows: list[Json] = [
            {"name": name, "kind": kind, **empty} for kind, name, _ in matrix.predictors()
        ]
        rows.append({"name": "random", "kind": "baseline", **empty})
        return Ranking(rows, " ".join([*notes, refusal]))
    rows = [
        {"name": name, "kind": kind, **_rounded(with_intervals(matrix, values))}
        | {"settings": int((~np.isnan(values)).any(axis=1).sum())}
        for kind, name, values in matrix.predictors()
    ]
    rows += [
        {"name": name, "kind": "baseline", **_rounded(scores), "settings": settings}
        for name, scores in chance_scores(matrix).items()
    ]
    rows.sort(key=lambda row: [-(row[s] or 0) for s in ("granulated_tau", "kendall_tau")])
    return Ranking(rows, " ".join([*notes, _LEGEND]), matrix.keys)


def _refusal(matrix: RunMatrix) -> str:
    if matrix.shape[0] < 2:
        return "There is no ranking, which needs the measured gaps of two settings or more."
    if not differ_beyond_noise(gap_points(matrix.frame, "setting")):
        return (
            "The gaps differ by no more than their noise, so there is no score. Use more seeds, "
            "or settings whose gaps differ more, as sweep=measures does."
        )
    return ""


def _rounded(columns: dict[str, float]) -> Json:
    return {name: None if math.isnan(x) else round(float(x), 6) for name, x in columns.items()}


def _cell(row: Json, score: str) -> str:
    value, low, high = (row.get(f"{score}{end}") for end in ("", "_lo", "_hi"))
    limits = "" if low is None else f" [{low:z.2f}, {high:z.2f}]"
    return "" if value is None else f"{value:z.2f}{limits}"
