"""The folder that each job keeps under <root>/jobs."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from gbench.errors import DamagedFileError, require
from gbench.files import Json, read_arrays, read_json
from gbench.runner.order import Order
from gbench.tasks import parse_config
from gbench.tasks.contract import WEIGHTS, JobConfig

RESULT = "result.json"
FAILURE = "failure.json"
PROGRESS = "progress"
SUBMISSION = "submission.json"


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @classmethod
    def of(cls, root: Path, order: Order) -> "JobFolder":
        return cls(root / "jobs" / order.job_id)

    @classmethod
    def find(cls, job: str | Path, root: Path) -> "JobFolder":
        """By its path, its id, or the start of its id."""
        if (Path(job) / RESULT).is_file():
            return cls(Path(job))
        matches = [p.parent for p in root.glob(f"jobs/*/{RESULT}")]
        matches = [path for path in matches if path.name.startswith(str(job))]
        require(matches, f"{root / 'jobs'} has no finished job {job}. Ids are in results.csv.")
        require(len(matches) == 1, f"{len(matches)} jobs start with {job}. Give more of the id.")
        return cls(matches[0])

    def score_path(self, score_id: str) -> Path:
        return self.path / "scores" / f"{score_id}.json"

    def lock(self) -> FileLock:
        """The operating system's lock: it goes when its process does, however that ends."""
        return FileLock(self.path / "lock")

    def is_running(self) -> bool:
        return (self.path / PROGRESS).exists() and is_held(self.path / "lock")

    def config(self) -> JobConfig:
        return parse_config(read_json(self.path / RESULT)["config"])

    def stored_row(self, score_id: str) -> Json | None:
        """The measured columns, or None if the job is unfinished. Raises if a file is damaged."""
        try:
            score = read_json(self.score_path(score_id))
            trained = read_json(self.path / RESULT)["columns"]
        except FileNotFoundError:
            return None
        wall_s = round(trained["wall_s"] + score["wall_s"], 3)
        return {**trained, **score["columns"], "wall_s": wall_s}

    def inspect(self, score_id: str) -> tuple[bool, str]:
        """Whether the job is finished, and if a damaged file is why not, which."""
        try:
            finished = self.stored_row(score_id) is not None
            with contextlib.suppress(FileNotFoundError):  # deleted to save space
                read_arrays(self.path / WEIGHTS, notes_only=True)
        except DamagedFileError as damage:
            return False, str(damage)
        except OSError as error:
            return False, f"Cannot use {error.filename or self.path}: {error.strerror or error}."
        return finished, ""

    def note(self, name: str) -> Json:
        """A file about the job's state that it can do without: empty if absent or damaged."""
        try:
            return read_json(self.path / name)
        except (OSError, DamagedFileError):
            return {}


def is_held(lock_path: Path) -> bool:
    try:
        with FileLock(lock_path, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only store, where nothing can be running
        return False
