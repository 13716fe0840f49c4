"""What a search keeps: its trials, in its sweep's folder, and its looks at the unseen samples."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from gbench.core.files import Json, digest, read_json, write_atomically, write_json
from gbench.errors import DamagedFileError
from gbench.store.job_spec import JobSpec
from gbench.store.sweep import SEARCH, TRIALS, name_locked
from gbench.store.table import format_csv, read_csv

# The columns of trials.csv. The searched keys stand between the first and the others.
TRIAL_COLUMNS = ("trial", "val_error", "outcome", "best_step", "wall_s", "job_id")


def stored_proposals(folder: Path, identity: str) -> list[Json] | None:
    """Returns each proposed trial's settings from the folder's search.json.

    It is None if the file is missing or damaged, or is of a search with another `identity`.
    """
    with contextlib.suppress(FileNotFoundError, DamagedFileError):
        if (stored := read_json(folder / SEARCH))["identity"] == identity:
            return list(stored["proposals"])
    return None


def write_proposals(folder: Path, identity: str, command: str, proposals: list[Json]) -> None:
    """Writes `folder`/search.json, from which a search goes on with the very same trials.

    It holds the search's `identity` hash, its `command`, and each proposed trial's settings.
    """
    write_json(folder / SEARCH, {"identity": identity, "command": command, "proposals": proposals})


def write_trials(folder: Path, keys: Sequence[str], trials: Sequence[Json]) -> None:
    """Writes trials.csv, with a column for each of the searched `keys`."""
    first, *others = TRIAL_COLUMNS
    write_atomically(folder / TRIALS, format_csv(trials, [first, *keys, *others]))


def read_trials(folder: Path) -> list[Json]:
    """Returns the rows of the folder's trials.csv, or an empty list if it has no such file."""
    path = folder / TRIALS
    return read_csv(path, required=["trial"], present=["val_error"]) if path.exists() else []


def count_look(root: Path, name: str, winner: JobSpec) -> int:
    """Records a search's winner, and returns its number, from 1, among those on its test set.

    Each distinct winner under this `name` is one more look at the same unseen samples, and a
    repeated one keeps its number. The record is in <root>/.looks, outside the sweep's folder, so
    that it also counts the winners of other spaces under this name.
    """
    frames = [winner.content, winner.config.get("channel"), winner.config["seed"]]
    samples = winner.content.get("test", "").partition("/")[0] or frames
    path = root / ".looks" / f"{digest([name, samples])}.json"
    with name_locked(root, name):
        winners: list[str] = read_json(path)["winners"] if path.exists() else []
        if winner.job_id not in winners:
            winners.append(winner.job_id)
            write_json(path, {"name": name, "winners": winners})
    return winners.index(winner.job_id) + 1
