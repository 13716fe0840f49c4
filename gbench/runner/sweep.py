"""A sweep's folder: which jobs it shows, and what happens when its name is reused."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from gbench.errors import DamagedFileError, InputError, require, suggest
from gbench.files import Json, digest, read_json, write_json
from gbench.runner.order import Order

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
