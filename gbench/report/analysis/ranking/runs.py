"""The runs that are ranked, from a sweep or from a table of the user's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gbench.core.files import Json
from gbench.errors import require, suggest
from gbench.report.analysis.ranking.keys import NO_KEYS, infer_keys, other_columns
from gbench.report.analysis.repeats import distinct_runs
from gbench.report.analysis.rescoring import each_model_once, rescoring_keys
from gbench.report.analysis.results import Results, show
from gbench.store.table import NUMERIC, read_csv
from gbench.tasks import TASKS

# Starts the name of a column with what a certificate adds to the trained model's train error.
# The certified predictor's own would not do: one that gives up on the data has almost no slack.
SLACK = "slack"


@dataclass(frozen=True)
class Runs:
    """One sweep's rows, one for each model, and the keys that change the model."""

    rows: list[Json]
    keys: list[str]
    scalings: dict[str, str]  # of a user's own measures
    note: str = ""  # on how the rows were read

    @classmethod
    def of(cls, results: Results) -> "Runs":
        """Takes the runs from a sweep's results, with each model once."""
        own = results.sweep.jobs[0].config["own_measures"] if results.sweep else ()
        scalings = {measure["_name_"]: measure.get("scaling", "none") for measure in own}
        return cls._once_each(results.rows, results.axes, scalings)

    @classmethod
    def read(cls, path: Path, keys: Sequence[str] | None = None) -> "Runs":
        """Reads any CSV file with a `gap` column, and refuses one with nothing to rank.

        `keys` name the columns that set a model, in any letter case. Without them, they come from
        the column `swept`, or else are inferred from what tells the runs apart.
        """
        rows = read_csv(path, present=("gap",))
        require(rows, f"{path} has no rows.")
        require(
            any(name.startswith(("measure_", "bound_", "n_params")) for name in rows[0]),
            f"{path} has nothing to rank. Name each measure's column measure_<name>.",
        )
        named = None if keys is None else [_column(key, rows[0], path) for key in keys]
        if "swept" not in rows[0]:
            return cls._of_a_user(rows, named, path)
        if named is None:
            swept = {row["swept"] for row in rows}
            require(len(swept) == 1, f"{path} mixes different sweeps. Name its keys with keys=.")
            named = [_column(key, rows[0], path) for key in (swept.pop() or "").split()]
            if rows[0].get("task") in TASKS:
                rows = distinct_runs(rows, path)
        return cls._once_each(rows, named, {})

    @classmethod
    def _once_each(cls, rows: list[Json], axes: list[str], scalings: dict[str, str]) -> "Runs":
        rescoring, models = rescoring_keys(rows, axes), each_model_once(rows)
        slacks: dict[str, Json] = {}
        for row in rows[::-1]:
            if None not in map(row.get, ("job_id", "certificate", "train_error")):
                column = f"{SLACK}_{row.get('certificate_method') or 'compression'}"
                slack = row["certificate"] - row["train_error"]
                slacks.setdefault(row["job_id"], {})[column] = slack
        models = [row | slacks.get(row.get("job_id") or "", {}) for row in models]
        used = ", ".join(
            f"{key}={' or '.join(dict.fromkeys(show(row.get(key)) for row in models))}"
            for key in rescoring
        )
        note = f"Each model counts once, as it was scored with {used}." if used else ""
        return cls(models, [key for key in axes if key not in rescoring], scalings, note)

    @classmethod
    def _of_a_user(cls, rows: list[Json], keys: list[str] | None, path: Path) -> "Runs":
        # Their job_id may be a scheduler's, which many runs can share.
        deciding = [name for name in rows[0] if name in NO_KEYS or name.startswith(NUMERIC)]
        deciding += other_columns(rows[0]) if keys is None else keys
        distinct = {tuple(row[name] for name in deciding): row | {"job_id": None} for row in rows}
        repeats, rows = len(rows) - len(distinct), list(distinct.values())
        notes = [f"{repeats} of the rows repeat another, and count once."] if repeats else []
        if keys is None:
            keys = infer_keys(rows, path)
            notes.append(f"Keys: {', '.join(keys) or 'none'}.")
        return cls(rows, keys, {}, " ".join(notes))


def _column(key: str, row: Json, path: Path) -> str:
    """Returns the header that matches a key in any letter case, and refuses a key that has none."""
    names = {name.lower(): name for name in row}
    require(key.lower() in names, f"{path} has no column {key}. {suggest(key, other_columns(row))}")
    return names[key.lower()]
