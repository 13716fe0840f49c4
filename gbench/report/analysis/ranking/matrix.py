"""Arranges runs by setting and seed, and finds the settings that differ in one key."""

import collections
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from gbench.core.files import Json
from gbench.errors import require
from gbench.job.columns import is_usable
from gbench.measures.catalogue import Measure
from gbench.report.analysis.estimates import best_gaps
from gbench.report.analysis.ranking.keys import NO_KEYS
from gbench.report.analysis.ranking.runs import SLACK, Runs
from gbench.report.analysis.ranking.scores import Pairs, Values, all_scores
from gbench.report.analysis.rescoring import each_model_once
from gbench.report.analysis.results import Frame
from gbench.tasks import TASKS

_KINDS = {"measure": "measure", "bound": "bound", SLACK: "certificate"}


class RunMatrix:
    """The usable runs of some sweeps, arranged in arrays of [settings, seeds] for ranking.

    A setting is one combination of the keys' values. A job that two sweeps share counts once, and
    two different rows with the same keys and seed are refused. `left_out` counts the unusable runs
    by their reason.
    """

    def __init__(self, sweeps: Sequence[Runs]) -> None:
        self.scalings: dict[str, str] = {name: m.scaling for name, m in Measure.builtin().items()}
        for runs in sweeps:
            self.scalings |= runs.scalings
        models = each_model_once([row for runs in sweeps for row in runs.rows])
        self.left_out = collections.Counter(filter(None, map(_fault, models)))
        self.keys: list[str] = []
        self.points: list[Json] = []  # each setting's values of the keys
        self._setting_of_job: dict[str, int] = {}
        self._groups: dict[tuple[int, tuple[int, ...]], None] = {}
        frame = pd.concat([self._add(runs) for runs in sweeps], ignore_index=True)
        self.frame: Frame = frame.drop_duplicates(["setting", "seed"]).reset_index(drop=True)
        self._rows = self.frame["setting"].to_numpy()
        self._columns, seeds = pd.factorize(self.frame["seed"])
        self.shape = len(self.points), len(seeds)
        self.gaps, self.noise = self.array(self.frame["gap"]), self.array(self.frame["gap_se"])

    @cached_property
    def pairs(self) -> Pairs:
        """The pairs of settings that differ in one key."""
        return Pairs.within(list(self._groups))

    def scores(self, values: Values, seeds: list[int] | slice = slice(None)) -> dict[str, float]:
        """Returns the τs and sign errors with which `values` predict the gap, by name.

        `values` is [settings, seeds], and only the columns that `seeds` indexes count.
        """
        value, gap, noise = (array[:, seeds] for array in (values, self.gaps, self.noise))
        return all_scores(value, gap, noise, self.pairs, self.keys)

    def array(self, values: Frame) -> Values:
        """Arranges a value for each row of `frame` as [settings, seeds], with NaN for no run."""
        table = np.full(self.shape, np.nan)
        table[self._rows, self._columns] = np.asarray(values, float)
        return table

    def predictors(self) -> Iterator[tuple[str, str, Values]]:
        """Yields the kind, name and array of each measure, bound and certificate, and n_params.

        Arrays are [settings, seeds]. Measures are rescaled by m where all runs have one, and a
        certificate has the trained model's train error subtracted.
        """
        frame = self.frame
        for column in frame:
            kind, _, name = column.partition("_")
            if kind in _KINDS and name and frame[column].notna().any():
                values = frame[column].astype(float)
                if kind == "measure" and "m" in frame and frame["m"].notna().all():
                    values = _per_sample(values, frame["m"], self.scalings.get(name, "none"))
                yield _KINDS[kind], name, self.array(values)
        if "n_params" in frame and frame["n_params"].notna().any():
            yield "baseline", "n_params", self.array(frame["n_params"])

    def _add(self, runs: Runs) -> Frame:
        types = TASKS[runs.rows[0]["task"]].types if runs.rows[0].get("task") in TASKS else {}
        names = dict.fromkeys([*runs.keys, *types, *NO_KEYS, *(n for r in runs.rows for n in r)])
        usable = [row for row in runs.rows if not _fault(row)]
        numeric = [n for n in names if types.get(n) in (int, float) and n not in runs.keys]
        frame = pd.DataFrame(usable, columns=list(names)).astype(dict.fromkeys(numeric, float))
        frame = best_gaps(frame.astype({"gap": float, "gap_se": float}).copy())  # in one piece
        points = [tuple(str(row.get(key)) for key in runs.keys) for row in usable]
        frame["point"] = pd.Series(points, dtype=object)
        # Where a user gave every run a seed of its own, its number says nothing.
        if frame["seed"].isna().any() or (frame["seed"].is_unique and frame["job_id"].isna().all()):
            frame["seed"] = frame.sort_values("seed", kind="stable").groupby("point").cumcount()
        require(
            not frame.duplicated(["point", "seed"]).any(),
            "Two different rows have the same keys and seed. Delete one if they are one run, or "
            "name every key that varies with keys=.",
        )
        numbers = {
            point: self._setting(rows["job_id"].dropna(), usable[rows.index[0]], runs.keys)
            for point, rows in frame.groupby("point", sort=True)
        }
        for place, key in enumerate(runs.keys):
            groups: dict[tuple[str, ...], set[int]] = {}
            for point, number in numbers.items():
                groups.setdefault(point[:place] + point[place + 1 :], set()).add(number)
            for members in (members for members in groups.values() if len(members) > 1):
                if key not in self.keys:
                    self.keys.append(key)
                self._groups[self.keys.index(key), tuple(sorted(members))] = None
        frame["setting"] = np.array([numbers[point] for point in frame["point"]], np.int64)
        return frame.sort_values(["setting", "seed"])

    def _setting(self, jobs: Sequence[str], row: Json, keys: list[str]) -> int:
        """Returns the index in `points` of these jobs' setting, which is added if it is new.

        Points that share a job are one, though one may have more seeds. `row` gives the keys'
        values.
        """
        known = (self._setting_of_job[job] for job in jobs if job in self._setting_of_job)
        number = next(known, len(self.points))
        if number == len(self.points):
            self.points.append({})
        self.points[number] |= {key: row.get(key) for key in keys}
        self._setting_of_job |= dict.fromkeys(jobs, number)
        return number


def _fault(row: Json) -> str:
    """Returns why a run cannot be ranked, or "" if it can."""
    if not is_usable(row):
        return str(row["outcome"])
    if row.get("gap") is None:
        return "had no measured gap"
    if row.get("stop_loss") is not None and row.get("converged") is False:
        return "never reached train.stop_loss"
    return ""


def _per_sample(values: Frame, m: Frame, scaling: str) -> Frame:
    """Rescales a measure v by m, so that runs of different m compare as a bound's would.

    The scaling "root" gives √(|v|/m) with v's sign, "log" gives (v − ln m)/2, and any other gives
    v.
    """
    if scaling == "root":
        return np.sign(values) * np.sqrt(values.abs() / m)
    return (values - np.log(m.astype(float))) / 2 if scaling == "log" else values
