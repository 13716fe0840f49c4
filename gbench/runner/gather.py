"""Builds a sweep's tables from its jobs' folders."""

from pathlib import Path

from gbench.bounds.catalogue import bounds_for
from gbench.errors import DamagedFileError, require
from gbench.files import Json, write_atomically
from gbench.runner.order import Order
from gbench.runner.store import JobFolder
from gbench.runner.sweep import HISTORY, MANIFEST, RESULTS, Sweep
from gbench.runner.table import format_csv, read_csv
from gbench.tasks import TASKS, task_plan
from gbench.tasks.contract import LEADING_COLUMNS, TRAILING_COLUMNS


def gather(folder: Path) -> list[Json]:
    """The sweep's rows, from its jobs. A row whose job is gone comes from the CSV."""
    if not (folder / MANIFEST).exists():
        return read_results(folder / RESULTS)
    sweep, rows = Sweep.read(folder), []
    previous: dict[tuple[str, str], Json] | None = None
    for index, order in enumerate(sweep.orders):
        measured = sweep.computed[index] if sweep.computed else _stored_row(folder.parent, order)
        if measured is None:
            previous = _previous_rows(folder, sweep) if previous is None else previous
            measured = previous.get(order.key)
        if measured is not None:
            rows.append(_row(sweep, order, measured))
    return rows


def read_results(path: Path) -> list[Json]:
    rows = read_csv(path, required=("task", "m"))
    for row in rows:
        require(row["task"] in TASKS, f"{path}: {row['task']!r} is not a task.")
    return rows


def _stored_row(root: Path, order: Order) -> Json | None:
    try:
        return JobFolder.of(root, order).stored_row(order.score_id)
    except (DamagedFileError, OSError):
        return None


def _previous_rows(folder: Path, sweep: Sweep) -> dict[tuple[str, str], Json]:
    if not (folder / RESULTS).exists():
        return {}
    by_job = {order.job_id: order for order in sweep.orders}
    by_key = {order.key for order in sweep.orders}
    rows = {}
    for row in read_results(folder / RESULTS):
        key = (row.get("job_id") or "", row.get("score_id") or "")
        require(
            key in by_key,
            f"{folder / RESULTS} has a row (job_id {key[0]!r}) that is not of this sweep; a "
            f"spreadsheet may have changed its {'score_id' if key[0] in by_job else 'job_id'}. "
            "Move the file to a folder of its own to report on it.",
        )
        rows[key] = row
    return rows


def _row(sweep: Sweep, order: Order, measured: Json) -> Json:
    row = measured | order.columns | order.point
    row |= {key: order.config[key] for key in ("task", "delta")}
    if not sweep.computed:
        row |= {"job_id": order.job_id, "score_id": order.score_id, "seed": order.config["seed"]}
    return row | {"sweep": sweep.preset, "swept": " ".join(sweep.swept)}


def gather_history(folder: Path, rows: list[Json]) -> list[Json]:
    """The jobs' histories, each line with its `job_id`; from the sweep's copy if a job is gone."""
    job_ids = dict.fromkeys(row["job_id"] for row in rows if row.get("job_id"))
    paths = {job_id: folder.parent / "jobs" / job_id / HISTORY for job_id in job_ids}
    history = []
    for job_id, path in paths.items():
        if path.exists():
            history += [{"job_id": job_id, **line} for line in read_csv(path)]
    if (folder / HISTORY).exists() and not all(path.exists() for path in paths.values()):
        gone = {job_id for job_id, path in paths.items() if not path.exists()}
        history += [line for line in read_csv(folder / HISTORY) if line.get("job_id") in gone]
    return history


def write_history(folder: Path, rows: list[Json]) -> None:
    if history := gather_history(folder, rows):
        write_atomically(folder / HISTORY, format_csv(history))


def write_results(folder: Path) -> list[Json]:
    """Rebuilds results.csv, unless the folder has nothing else to build it from."""
    rows = gather(folder)
    if (folder / MANIFEST).exists():
        sweep = Sweep.read(folder)
        write_atomically(folder / RESULTS, format_csv(rows, _columns(sweep)))
    return rows


def _columns(sweep: Sweep) -> list[str]:
    task = task_plan(sweep.task)
    names = [bound.name for bound in bounds_for(task.BOUNDS)]
    names += [bound["name"] for bound in sweep.orders[0].config["bounds"]]
    certified = any(order.config["certify"] for order in sweep.orders) and not sweep.computed
    return [
        *LEADING_COLUMNS,
        *sweep.swept,
        *task.COLUMNS,
        *(f"{kind}_{name}" for kind in ("bound", "status") for name in names),
        *(name for name in TRAILING_COLUMNS if certified or not name.startswith("certifi")),
    ]
