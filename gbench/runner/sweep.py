"""A sweep's folder: which jobs it shows, and its results.csv."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from gbench.bounds.catalogue import bounds_for
from gbench.errors import DamagedFileError, InputError, require, suggest
from gbench.files import Json, digest, read_json, write_atomically, write_json
from gbench.runner.order import Order
from gbench.runner.store import JobFolder
from gbench.runner.table import format_csv, read_csv
from gbench.tasks import TASKS, task_plan
from gbench.tasks.contract import LEADING_COLUMNS, TRAILING_COLUMNS

MANIFEST = "sweep.json"
RESULTS = "results.csv"
HISTORY = "history.csv"
RESERVED = ("jobs", "reference")


@dataclass(frozen=True)
class Sweep:
    task: str
    preset: str | None  # the option of the sweep group
    swept: list[str]
    command: str
    orders: list[Order]
    software: Json
    # `gbench bound` has no jobs, and keeps each order's bounds here.
    computed: list[Json] = field(default_factory=list)

    @property
    def keys(self) -> set[tuple[str, str, bool]]:
        return {(*order.key, bool(self.computed)) for order in self.orders}

    def running_lock(self, root: Path) -> Path:
        """Held while a command on this machine works through the sweep."""
        return root / ".launches" / f"{digest(sorted(self.keys))}.lock"

    @classmethod
    def read(cls, folder: Path) -> "Sweep":
        content = read_json(folder / MANIFEST)
        content["orders"] = [Order(**order) for order in content["orders"]]
        return cls(**content)

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST, vars(self) | {"orders": [vars(o) for o in self.orders]})


def check_name(name: str) -> None:
    require(name.lower() not in RESERVED, f"The name {name} is reserved. Choose another.")
    require(
        re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]*", name) and len(name.encode()) <= 200,
        f"name={name!r} cannot be a folder: it needs 1 to 200 characters, no slash, and no "
        "dot at the start.",
    )


def find_sweep(name: str, root: Path) -> Path:
    """By its name under the root, or by the path of its folder or CSV."""
    for folder in (root / name, Path(name)):
        if (folder / MANIFEST).is_file() or (folder / RESULTS).is_file():
            return folder
    if Path(name).name == RESULTS and Path(name).is_file():
        return Path(name).parent
    names = [path.parent.name for path in root.glob(f"*/{RESULTS}")]
    raise InputError(f"{root} has no sweep {name}. {suggest(name, names)}".strip())


@contextlib.contextmanager
def sweeps_locked(root: Path) -> Iterator[None]:
    (root / ".launches").mkdir(parents=True, exist_ok=True)
    with FileLock(root / ".launches" / "sweeps.lock"):
        yield


def register(sweep: Sweep, root: Path, name: str) -> Path | None:
    """Makes <root>/<name> show `sweep`.

    If the name shows rows that this sweep lacks, their folder moves to <name>.1 (or the next
    free number), which is returned.
    """
    folder, moved = root / name, None
    with sweeps_locked(root):
        earlier = _read_if_whole(folder)
        if earlier and sweep.keys >= earlier.keys:
            pass
        elif folder.is_dir() and any(not p.name.startswith(".") for p in folder.iterdir()):
            moved = next(path for path in _versions(root, name) if not path.exists())
            folder.rename(moved)
        sweep.write(folder)
    return moved


def locate(sweep: Sweep, root: Path, name: str) -> Path:
    """Where the sweep is now: another command may have taken its name meanwhile."""
    for folder in itertools.takewhile(Path.exists, _versions(root, name)):
        if (stored := _read_if_whole(folder)) and stored.keys >= sweep.keys:
            return folder
    raise InputError(f"{root / name} was removed. Run the command again; its jobs are kept.")


def _versions(root: Path, name: str) -> Iterator[Path]:
    yield root / name
    yield from (root / f"{name}.{number}" for number in itertools.count(1))


def _read_if_whole(folder: Path) -> Sweep | None:
    try:
        return Sweep.read(folder)
    except (FileNotFoundError, DamagedFileError):
        return None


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
