"""What the command line and the report may know about a task: its groups and its rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from gbench.core.files import Json

# A guarantee is violated if a test contradicts it at the first δ. At the second, a proved one shows
# that an assumption is false.
STRICT_DELTAS = (1e-4, 1e-6)
_DECLINING = ("bound_", "measure_", "certificate")

# The columns that any task's rows have. A task's own go between the two groups.
LEADING_COLUMNS: dict[str, type] = {
    "job_id": str,
    "task": str,
    "outcome": str,
    "seed": int,
    "m": int,
    "delta": float,
    "train_error": float,
    "test_error": float,
    "test_error_lo": float,
    "test_error_hi": float,
    "gap": float,
    "gap_se": float,
    "bound": float,
    "theorem": str,
    "theorem_status": str,
    "error_bound": float,
    "violated": str,
    "withheld": str,
    "declined": str,
    "n_params": int,
}
TRAILING_COLUMNS: dict[str, type] = {
    "certificate": float,
    "certificate_joint": float,
    "certificate_trained": float,
    "certificate_bits": int,
    "certified_train_error": float,
    "certified_test_error": float,
    "device": str,
    "backend": str,
    "wall_s": float,
    "gbench_version": str,
    "score_id": str,
    "sweep": str,
    "swept": str,
}
# These are there only if a row has them.
_OCCASIONAL_COLUMNS: dict[str, type] = {"val_error": float, "best_step": int, "look": int}


@dataclass(frozen=True)
class Task:
    """Describes a task, "decoder" or "cnn", to the command line and the report.

    It has the task's config groups and columns, and functions that interpret its rows.
    """

    noun: str
    kind: str  # the `applies_to` of its bounds, measures and certificates
    groups: tuple[str, ...]  # its config groups; the first names its sweeps
    columns: dict[str, type]
    summary: Callable[[Sequence[Json]], tuple[str, ...]]  # the report's table of mean errors
    headline: Callable[[Sequence[Json]], tuple[str, ...]]  # the few that the terminal shows
    theorem_title: str  # what the column `bound` holds
    certify: str  # the method of certification to try first
    settings: tuple[str, ...]  # the columns that say what was run
    base: str  # the column that its bounds are added to
    error: str  # what its errors are called
    theorem: Callable[[Json], str]  # the name of the paper's own bound for a row
    proved: Callable[[Json], str]  # and that of the proved bound which matches it
    advice: Callable[[Sequence[Json]], Iterable[str]]  # sentences on results that may mislead
    guessing: Callable[[Json], float]  # the error of a model that has learned nothing, for a row
    setting: Callable[[Json], str] = lambda row: ""  # where a row's errors hold, as " at 2 dB"
    derive: Callable[[Json], Json] = lambda row: {}  # columns that follow from several evaluators

    @property
    def types(self) -> dict[str, type]:
        return LEADING_COLUMNS | self.columns | TRAILING_COLUMNS | _OCCASIONAL_COLUMNS

    def completed(self, row: Json) -> Json:
        """Returns a copy of the row with the columns that follow from its others.

        Those of `derive` are always added. If the paper's own bound was scored, so are `bound`,
        `theorem` and `theorem_status` for it, and `error_bound`. That is the matching proved bound
        plus the column `base`, or None if either is missing.
        """
        row, name = row | self.derive(row), self.theorem(row)
        if f"status_{name}" not in row:
            return row
        proved, base = self.proved(row), row.get(self.base)
        gap = row.get(f"bound_{proved}") if row.get(f"status_{proved}") == "proved" else None
        return row | {
            "bound": row.get(f"bound_{name}"),
            "theorem": name,
            "theorem_status": row[f"status_{name}"],
            "error_bound": None if gap is None or base is None else gap + base,
        }


def is_usable(row: Json) -> bool:
    """Whether a row counts in means: its run neither diverged nor collapsed."""
    return row.get("outcome") in (None, "ok")


def violated_in(row: Json) -> list[str]:
    """Lists the bounds, by name, and the certificates' columns that a row's tests contradict."""
    return str(row.get("violated") or "").split()


def declined_cell(records: Iterable[Json]) -> str | None:
    """Returns the row's cell `declined`, which says why bounds, measures or certificates are empty.

    It reads "column column: reason | column: reason", from the evaluators' stored `records`. Values
    that were withheld are left out. It is None if there is nothing to say.
    """
    by_reason: dict[str, list[str]] = {}
    for record in records:
        columns = record["columns"]
        empty = [name for name, x in columns.items() if x is None and name.startswith(_DECLINING)]
        if empty and record.get("reason") and "withheld" not in columns:
            by_reason.setdefault(record["reason"].replace(" | ", " "), []).extend(empty)
    return " | ".join(f"{' '.join(names)}: {why}" for why, names in by_reason.items()) or None


def declined_in(row: Json) -> list[tuple[list[str], str]]:
    """Splits a row's cell `declined` into groups of empty columns, each with its reason."""
    parts = (part.partition(": ") for part in str(row.get("declined") or "").split(" | "))
    return [(names.split(), reason) for names, _, reason in parts if reason]
