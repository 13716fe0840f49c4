"""Builds a sweep's tables from its jobs' folders."""

import logging
from collections.abc import Sequence
from pathlib import Path

from gbench.core.files import Json, write_atomically
from gbench.errors import InputError, require
from gbench.job.columns import LEADING_COLUMNS, TRAILING_COLUMNS
from gbench.store.folder import HISTORY, Inspection, JobFolder
from gbench.store.job_spec import JobSpec
from gbench.store.review import Entry, reviewed
from gbench.store.sweep import RESULTS, Sweep
from gbench.store.table import format_csv, read_csv
from gbench.tasks import TASKS

log = logging.getLogger(__name__)


def read_results(path: Path) -> list[Json]:
    """Reads the rows of a results.csv, or of a spreadsheet's copy of one."""
    rows = read_csv(path, required=("task", "m"))
    for row in rows:
        require(row["task"] in TASKS, f"{path}: {row['task']!r} is not a task.")
    return rows


def gather(sweep: Sweep, folder: Path, inspections: Sequence[Inspection] = ()) -> list[Json]:
    """Returns the result rows of the sweep in `folder`, from its jobs' folders.

    A job with no measured errors keeps its row of the folder's results.csv, or else has none.
    Violations are marked, and guarantees that they disprove are emptied. `inspections`, one for
    each job in order, save looking at the jobs' folders again.
    """
    if sweep.computed:
        return [_row(sweep, *pair) for pair in zip(sweep.jobs, sweep.computed, strict=True)]
    entries, previous = [], None
    inspections = inspections or [JobFolder.of(folder.parent, s).inspect(s) for s in sweep.jobs]
    for spec, found in zip(sweep.jobs, inspections, strict=True):
        if (measured := found.measured) is None:
            previous = _previous_rows(folder, sweep) if previous is None else previous
            measured = previous.get(spec.key)
        if measured is not None:
            entries.append(Entry(spec, found, _row(sweep, spec, measured)))
    return reviewed(entries)


def _previous_rows(folder: Path, sweep: Sweep) -> dict[tuple[str, str], Json]:
    path = folder / RESULTS
    try:
        rows = read_results(path)
    except FileNotFoundError:
        return {}
    except InputError as error:
        kept = path.with_suffix(".unreadable.csv")
        write_atomically(kept, path.read_bytes())
        log.warning("%s Its rows are left out, and a copy of it is in %s.", error, kept)
        return {}
    by_key = {(row.get("job_id") or "", row.get("score_id") or ""): row for row in rows}
    if foreign := by_key.keys() - {spec.key for spec in sweep.jobs}:
        job_id, _ = min(foreign)
        column = "score_id" if job_id in sweep.job_ids else "job_id"
        raise InputError(
            f"{path} has a row (job_id {job_id!r}) that is not of this sweep; a spreadsheet may "
            f"have changed its {column}. Move the file to a folder of its own to report on it."
        )
    return by_key


def _row(sweep: Sweep, spec: JobSpec, measured: Json) -> Json:
    row = TASKS[sweep.task].completed(measured | spec.columns) | spec.point
    row |= {key: spec.config[key] for key in ("task", "delta")}
    row |= {"look": look} if (look := spec.config.get("look")) else {}
    if not sweep.computed:
        row |= {"job_id": spec.job_id, "score_id": spec.score_id, "seed": spec.config["seed"]}
    return row | {"sweep": sweep.preset, "swept": " ".join(sweep.swept)}


def gather_history(folder: Path, rows: list[Json]) -> list[Json]:
    """Returns the lines of the training histories of the rows' jobs, each with its `job_id`.

    A history that is lost comes from the copy in the sweep's `folder`.
    """
    history, lost = [], set()
    for job_id in dict.fromkeys(row["job_id"] for row in rows if row.get("job_id")):
        lines = _readable(folder.parent / "jobs" / job_id / HISTORY)
        history += [{"job_id": job_id, **line} for line in lines]
        if not lines:
            lost.add(job_id)
    kept = _readable(folder / HISTORY) if lost else []
    return history + [line for line in kept if line.get("job_id") in lost]


def _readable(path: Path) -> list[Json]:
    try:
        return read_csv(path)
    except (InputError, OSError):
        return []


def write_history(folder: Path, rows: list[Json]) -> list[Json]:
    """Joins the histories of the rows' jobs into `folder`/history.csv, and returns its lines.

    With no lines, nothing is written.
    """
    if history := gather_history(folder, rows):
        write_atomically(folder / HISTORY, format_csv(history))
    return history


def write_results(sweep: Sweep, folder: Path, rows: list[Json]) -> None:
    """Writes `rows` to `folder`/results.csv, with the sweep's `result_columns` first."""
    write_atomically(folder / RESULTS, format_csv(rows, result_columns(sweep)))


def result_columns(sweep: Sweep) -> list[str]:
    """Lists the columns that a sweep's results.csv always has, in order. Its rows may add more.

    Each bound and measure that a job asks for has its own, even if it has failed.
    """
    names = dict.fromkeys(name for spec in sweep.jobs for name in spec.wanted)
    bounds = [name.removeprefix("bound_") for name in names if name.startswith("bound_")]
    certified = "certificate" in names and not sweep.computed
    return [
        *LEADING_COLUMNS,
        *sweep.swept,
        *TASKS[sweep.task].columns,
        *(f"{kind}_{name}" for kind in ("bound", "status") for name in bounds),
        *(name for name in names if name.startswith("measure_") and not sweep.computed),
        *(name for name in TRAILING_COLUMNS if certified or not name.startswith("certifi")),
    ]
