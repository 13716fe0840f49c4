"""Lines up two sweeps by their points, and names the settings in which they differ."""

import dataclasses
from collections.abc import Sequence

import pandas as pd

from gbench.core.files import Json
from gbench.errors import require
from gbench.report.analysis.comparison.quantities import is_compared
from gbench.report.analysis.results import Results, show
from gbench.tasks import TASKS

# The columns that say how a job was run, besides its task's `settings`.
_OTHER_SETTINGS = (
    *("delta", "k", "d_v", "share", "w", "b_lambda", "schedule", "bits", "errors", "recipe"),
    *("channel_weights", "post", "osd_order"),
    *("steps", "test_frames", "epochs", "precision", "split", "stop_loss", "certificate_method"),
)
_NO_SETTINGS = ("seed", "device", "backend", "threads", "checkpoint_s")


@dataclasses.dataclass(frozen=True)
class Pair:
    """Two sweeps, each cut down to the points that both have."""

    first: Results
    second: Results
    keys: list[str]  # what either sweeps
    unshared: list[str]  # sentences on the points and columns that are left out

    @classmethod
    def of(cls, first: Results, second: Results) -> "Pair":
        """Cuts two sweeps down to their shared points, and refuses them if there is none.

        It also refuses different tasks, a trained sweep beside one of bounds alone, and a key that
        one sweeps and the other has no column for.
        """
        names = f"{first.name} and {second.name}"
        require(first.task == second.task, f"{names} are of different tasks.")
        require(
            first.is_measured == second.is_measured or first.frame.empty or second.frame.empty,
            f"Of {names}, one has trained nothing. Compare `gbench bound` with `gbench bound`.",
        )
        keys = list(dict.fromkeys([*first.axes, *second.axes]))
        whole = [_along(results, keys) for results in (first, second)]
        points = [[_point(row, keys) for row in results.rows] for results in whole]
        shared = set(points[0]) & set(points[1])
        require(shared, f"{names} share no point of {' and '.join(keys)}.")
        cut, unshared = [], []
        for results, own in zip(whole, points, strict=True):
            rows = [row for row, point in zip(results.rows, own, strict=True) if point in shared]
            cut.append(dataclasses.replace(results, rows=rows))
            if alone := [point for point in dict.fromkeys(own) if point not in shared]:
                unshared.append(f"Only {results.name} has {_few(alone)}.")
        for results, other in zip(whole, map(_columns, whole[::-1]), strict=True):
            filled = (name for name, is_filled in _columns(results).items() if is_filled)
            if alone := [name for name in filled if is_compared(name) and name not in other]:
                unshared.append(f"Only {results.name} has {_few(alone)}.")
        return cls(cut[0], cut[1], keys, unshared)

    @property
    def columns(self) -> list[str]:
        """The columns that both sweeps have, though they may be empty, without the swept keys."""
        first, second = _columns(self.first), _columns(self.second)
        return [name for name in first if name in second and name not in self.keys]

    def points(self) -> list[tuple[str, list[Json], list[Json]]]:
        """Returns each point's label, with its rows in the first sweep and in the second."""
        found: dict[str, tuple[list[Json], list[Json]]] = {}
        for side, results in enumerate((self.first, self.second)):
            for row in results.rows:
                found.setdefault(_point(row, self.keys), ([], []))[side].append(row)
        return [(label, first, second) for label, (first, second) in found.items()]

    def settings(self) -> list[list[str]]:
        """Returns [name, first value, second value] for each setting that differs at some point."""
        sweeps = (self.first, self.second)
        has_configs = all(results.sweep for results in sweeps)
        first, second = (self._settings(results, has_configs) for results in sweeps)
        lines: dict[str, list[str]] = {}
        for point in (point for point in first if point in second):
            for name in dict.fromkeys([*first[point], *second[point]]):
                values = [own[point].get(name) for own in (first, second)]
                # Without configs, an empty column means that the setting is unknown.
                if values[0] != values[1] and (has_configs or None not in values):
                    cells = ["none" if value is None else show(value) for value in values]
                    lines.setdefault(name, [name, *cells])
        seeds = [sorted({row.get("seed") or 0 for row in results.rows}) for results in sweeps]
        if seeds[0] != seeds[1]:
            lines["seed"] = ["seed", *(",".join(map(str, own)) for own in seeds)]
        return list(lines.values())

    def has_other_jobs(self) -> bool:
        """Whether most runs with the same point and seed have different job ids.

        A few do not count, since a spreadsheet can spoil an id.
        """
        first, second = (
            {(_point(row, self.keys), row.get("seed")): row.get("job_id") for row in results.rows}
            for results in (self.first, self.second)
        )
        differ = [job != second[run] for run, job in first.items() if job and second.get(run)]
        return 2 * sum(differ) > len(differ)

    def _settings(self, results: Results, from_configs: bool) -> dict[str, Json]:
        """Returns the settings at each point, from the configs or else from the columns."""
        specs = {spec.key: spec for spec in results.sweep.jobs} if results.sweep else {}
        found: dict[str, Json] = {}
        firsts = {_point(row, self.keys): row for row in reversed(results.rows)}
        for point, row in firsts.items():
            if from_configs and (spec := specs.get((row.get("job_id"), row.get("score_id")))):  # type: ignore[arg-type]
                values = pd.json_normalize(spec.config).iloc[0].to_dict()
            else:
                names = (*TASKS[results.task].settings, *_OTHER_SETTINGS)
                values = {name: row.get(name) for name in names}
            found[point] = {
                name: value for name, value in values.items() if name not in _NO_SETTINGS
            }
        return found


def _along(results: Results, keys: Sequence[str]) -> Results:
    """Returns the sweep with `keys` as its swept keys.

    A key that it does not sweep is read from its column, and refused if it has none.
    """
    rows = [row | {"swept": " ".join(keys)} for row in results.rows]
    for key in (key for key in keys if key not in results.axes):
        column = {"certify": "certificate_method"}.get(key, key.split(".")[-1])
        require(
            rows[0].get(column) is not None,
            f"{results.name} does not sweep {key}, and has no column for it. Compare sweeps "
            "along the same keys.",
        )
        rows = [row | {key: row[column]} for row in rows]
    return dataclasses.replace(results, rows=rows)


def _columns(results: Results) -> dict[str, bool]:
    """Maps each column to whether any row has a value in it."""
    filled = {name for row in results.rows for name, value in row.items() if value is not None}
    return {name: name in filled for row in results.rows for name in row}


def _point(row: Json, keys: Sequence[str]) -> str:
    return ", ".join(f"{key}={show(row.get(key))}" for key in keys)


def _few(points: Sequence[str], most: int = 4) -> str:
    return "; ".join(points[:most]) + (f" and {len(points) - most} more" if points[most:] else "")
