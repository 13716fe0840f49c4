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
    """Reads the settings that this search has proposed, or None if the folder holds another."""
    with contextlib.suppress(FileNotFoundError, DamagedFileError):
        if (stored := read_json(folder / SEARCH))["identity"] == identity:
            return list(stored["proposals"])
    return None


def write_proposals(folder: Path, identity: str, command: str, proposals: list[Json]) -> None:
    """Writes search.json, from which a search goes on with the very same trials."""
    write_json(folder / SEARCH, {"identity": identity, "command": command, "proposals": proposals})


def write_trials(folder: Path, keys: Sequence[str], trials: Sequence[Json]) -> None:
    """Writes trials.csv, with a column for each of the searched `keys`."""
    first, *others = TRIAL_COLUMNS
    write_atomically(folder / TRIALS, format_csv(trials, [first, *keys, *others]))


def read_trials(folder: Path) -> list[Json]:
    """Reads the rows of trials.csv, or none if the sweep is no search's."""
    path = folder / TRIALS
    return read_csv(path, required=["trial"], present=["val_error"]) if path.exists() else []


def count_look(root: Path, name: str, winner: JobSpec) -> int:
    """Records that a winner will be scored, and returns which look at the samples that is.

    A winner that was scored before keeps its number. The record lies outside the sweep's folder,
    so that it also counts the winners of other spaces under this name.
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
