"""One sweep's rows, and the ways in which a report slices them."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gbench.bounds.as_plotted import SUFFIX
from gbench.bounds.catalogue import Bound
from gbench.core.files import Json
from gbench.core.shell import command_for
from gbench.errors import require
from gbench.report.analysis.means import CERTIFICATION_KEYS
from gbench.report.analysis.repeats import distinct_runs
from gbench.report.analysis.rescoring import rescoring_keys
from gbench.store.gather import gather_history, read_results
from gbench.store.job_spec import short_paths
from gbench.store.searches import read_trials
from gbench.store.stored import StoredSweep
from gbench.store.sweep import COMMAND, RESULTS, Sweep
from gbench.store.table import NUMERIC
from gbench.tasks import TASKS

Frame = Any  # pandas.DataFrame

_NEEDED = ("swept", "seed", "train_error", "test_error", "gap", "gap_se", "bound", "theorem")


@dataclass(frozen=True, eq=False)
class Results:
    """A sweep's rows of results.csv, with its training history, plan and folder where known.

    A report reads them as DataFrames, of which `frame` is the one for means and figures.
    """

    name: str
    rows: list[Json]
    history_rows: tuple[Json, ...] = ()
    sweep: Sweep | None = None
    folder: Path | None = None

    @classmethod
    def load(cls, source: Path) -> "Results":
        """Reads a sweep's folder, or a CSV file alone, and refuses one with no finished job.

        A CSV file is also refused if it mixes sweeps, lacks a needed column or has conflicting
        rows.
        """
        if source.is_file():
            rows = read_results(source)
            require(rows, f"{source} has no finished job: there is no row under its header.")
            return cls(source.stem, _checked(rows, source))
        stored = StoredSweep.open(source)
        if stored.sweep:
            rows, resume = stored.rows(), command_for("resume", source)
            require(rows, f"{source} has no finished job yet. This runs its jobs: {resume}")
        else:
            rows = cls.load(source / RESULTS).rows
        history = tuple(gather_history(source, rows)) if rows[0]["task"] == "cnn" else ()
        return cls(source.resolve().name, rows, history, stored.sweep, source)

    @property
    def command(self) -> str:
        """The command that ran the sweep, or "" if none is recorded."""
        if self.sweep:
            return self.sweep.command
        if self.folder and (path := self.folder / COMMAND).is_file():
            return path.read_text(encoding="utf-8-sig", errors="replace").strip()
        return ""

    @cached_property
    def trials(self) -> list[Json]:
        """The rows of trials.csv, or an empty list if the sweep did not come from a search."""
        return read_trials(self.folder) if self.folder else []

    @property
    def task(self) -> str:
        return str(self.rows[0]["task"])

    @property
    def preset(self) -> str | None:
        return self.rows[0].get("sweep")

    @property
    def axes(self) -> list[str]:
        return str(self.rows[0].get("swept") or "").split()

    @property
    def swept(self) -> list[str]:
        """The swept keys but `certify` and `holdout`, which change no model, error or bound."""
        return [key for key in self.axes if key not in CERTIFICATION_KEYS]

    @cached_property
    def frame(self) -> Frame:
        """The runs that neither diverged nor collapsed, as the rows of `everything` that remain."""
        return self.everything[is_ok(self.everything)]

    @cached_property
    def everything(self) -> Frame:
        """All runs, failed ones too, with one row however many methods certified each."""
        if self.axes == self.swept:
            return self.labelled
        return self.labelled.drop_duplicates([*self.swept, "seed"])

    @cached_property
    def certified(self) -> Frame:
        """The rows with a certificate that is not violated and is not for another Eb/N0."""
        rows = self.labelled.dropna(subset="certificate")
        if "certified_ebn0_db" in rows:
            rows = rows[rows["certified_ebn0_db"].isna()]
        return rows[~_names(rows["violated"], "certificate")]

    @cached_property
    def labelled(self) -> Frame:
        """All rows as a DataFrame, in which a swept key that is not all numbers becomes text."""
        frame = self._table(self.rows)
        for key in self.axes:
            if key.endswith(".path"):
                frame[key] = frame[key].map(short_paths(frame[key].dropna()))
            if frame[key].isna().any() or not pd.api.types.is_numeric_dtype(frame[key]):
                frame[key] = [("none" if pd.isna(value) else show(value)) for value in frame[key]]
        return frame

    @cached_property
    def trained_by(self) -> list[str]:
        """The swept keys that change the model, and do not only score it again."""
        rescoring = rescoring_keys(self.rows, self.swept)
        return [key for key in self.swept if key not in rescoring]

    @cached_property
    def history(self) -> Frame:
        """A row for each usable job and recorded epoch, with the job's values of `trained_by`.

        Its `delta` and `gamma` are those of the command that trained the job.
        """
        lines = self._table(list(self.history_rows)).drop(columns=self.trained_by)
        return self.with_settings(lines, self.trained_by)

    def with_settings(self, lines: Frame, keys: Iterable[str]) -> Frame:
        """Returns the usable jobs' `lines` of a history, each with its job's values of `keys`.

        The bounds are NaN for a job whose guarantees are withheld.
        """
        jobs = self.frame.drop_duplicates("job_id").reindex(columns=["job_id", *keys])
        lines = lines.merge(jobs, on="job_id")
        is_withheld = lines["job_id"].isin(self.frame.dropna(subset="withheld")["job_id"])
        lines.loc[is_withheld, [name for name in lines if name.startswith("bound")]] = np.nan
        return lines

    def scorings(self) -> list[tuple[str, "Results"]]:
        """Splits the usable rows by the swept keys that only score a model again, such as `delta`.

        Returns a label like "delta=0.05" and a `Results` for each part. With no such key there is
        one part, labelled "".
        """
        return [
            (label, Results(self.name, [self.rows[index] for index in part.index]))
            for label, part in self.slices(*self.trained_by)
        ]

    def _table(self, rows: list[Json]) -> Frame:
        types = TASKS[self.task].types
        names = dict.fromkeys([*types, *self.axes, *(name for row in rows for name in row)])
        frame = pd.DataFrame(rows, columns=list(names))
        numeric = [n for n in names if types.get(n) in (int, float) or n.startswith(NUMERIC)]
        # All at once: pandas is slow to convert column by column.
        numbers = pd.DataFrame(frame[numeric].to_numpy(float), columns=numeric)
        return pd.concat([frame.drop(columns=numeric), numbers], axis=1)[list(names)]

    @property
    def is_measured(self) -> bool:
        return bool(self.frame["test_error"].notna().any())

    def slices(self, *along: str) -> list[tuple[str, Frame]]:
        """Splits `frame` into groups within which, of the swept keys, only those in `along` vary.

        Returns a label such as "decoder=nnms" and the rows for each group.
        """
        return grouped(self.frame, [key for key in self.swept if key not in along])


def load_apart(sources: Sequence[Path]) -> list[Results]:
    """Loads several sweeps. Those that share a name are named by their paths instead."""
    sweeps = list(map(Results.load, sources))
    counts = collections.Counter(results.name for results in sweeps)
    return [
        results if counts[results.name] == 1 else dataclasses.replace(results, name=str(source))
        for results, source in zip(sweeps, sources, strict=True)
    ]


def _checked(rows: list[Json], source: Path) -> list[Json]:
    kinds = {(row["task"], row.get("swept")) for row in rows}
    require(len(kinds) == 1, f"{source} mixes rows of different sweeps. Give each its own file.")
    for column in (*_NEEDED, *str(rows[0].get("swept") or "").split()):
        require(column in rows[0], f"{source} has no column {column}.")
    return distinct_runs(rows, source)


def is_numeric(values: Frame) -> bool:
    """Whether a Series holds numbers, which truth values are not."""
    return bool(pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values))


def count_models(frame: Frame) -> int:
    """Counts the distinct jobs in some rows. A row with no `job_id` is a model of its own."""
    return int(frame["job_id"].nunique() + frame["job_id"].isna().sum())


def is_ok(frame: Frame) -> Frame:
    """Returns a mask of the rows whose run neither diverged nor collapsed."""
    return frame["outcome"].isna() | frame["outcome"].isin(["ok"])


def grouped(frame: Frame, keys: list[str]) -> list[tuple[str, Frame]]:
    """Returns a label such as "m=100, decoder=nnms" and the rows for each setting of `keys`.

    With no keys, all the rows are one group with the label "".
    """
    if not keys:
        return [("", frame)] if len(frame) else []
    return [
        (", ".join(f"{key}={show(value)}" for key, value in zip(keys, values, strict=True)), rows)
        for values, rows in frame.groupby(keys, sort=True)
    ]


def bounds_in(frame: Frame) -> dict[str, str]:
    """Returns the status of each bound that has a value in these rows, by the bound's name.

    Several statuses are joined, as in "proved/violated". A user's bound is marked as their claim.
    """
    names = [column.removeprefix("bound_") for column in frame if column.startswith("bound_")]
    statuses, violated = {}, " ".join(map(str, frame.get("violated", ())))
    for name in sorted(names):
        if (given := frame[f"bound_{name}"].notna()).any():
            found = frame[f"status_{name}"][given].dropna() if f"status_{name}" in frame else []
            if name in violated and _names(frame["violated"][given], name).any():
                found = [*found, "violated"]
            statuses[name] = "/".join(sorted(set(found))) or "status unknown"
            if name not in Bound.builtin():
                statuses[name] += ", by your own claim"
    return statuses


def theorems_in(frame: Frame) -> dict[str, str]:
    """Returns each bound's status by its name, for the bounds that have a value in these rows.

    The `_as_plotted` variants, which only redraw the CNN paper's figures, are left out.
    """
    return {name: status for name, status in bounds_in(frame).items() if not name.endswith(SUFFIX)}


def sound_bounds(frame: Frame) -> dict[str, str]:
    """Returns the status, by name, of each bound in the rows that is not refuted or violated.

    Such a bound need not be proved. The `_as_plotted` variants are left out.
    """
    statuses = theorems_in(frame).items()
    return {name: s for name, s in statuses if "refuted" not in s and "violated" not in s}


def _names(violated: Frame, name: str) -> Frame:
    return violated.map(lambda cell: isinstance(cell, str) and name in cell.split()).astype(bool)


def show(value: Any) -> str:
    """Formats a setting's value, with up to ten digits for a float."""
    return f"{value:.10g}" if isinstance(value, float | np.floating) else str(value)


def figure(value: float | None, digits: int = 3) -> str:
    """Formats a measured number to `digits` significant digits, or as "" if it is missing."""
    return "" if value is None or np.isnan(value) else f"{value:.{digits}g}"
