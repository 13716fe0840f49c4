"""A sweep's folder: which jobs it shows, and what happens when its name is reused."""

import contextlib
import itertools
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gbench.core.files import Json, digest, read_json, write_json
from gbench.core.locks import locked
from gbench.errors import DamagedFileError, InputError, require, suggest
from gbench.store import upgrade
from gbench.store.job_spec import JobSpec
from gbench.store.table import read_csv

MANIFEST = "sweep.json"
RESULTS = "results.csv"
CERTIFICATE = "certificate.json"  # of `gbench certify`
COMMAND = "command.txt"  # what a folder of rows without a manifest says of their origin
CURVE_FILES = ("curve.csv", "gains.csv", "failures.csv", "failures.npz")
SEARCH, TRIALS = SEARCH_FILES = "search.json", "trials.csv"
SHORT_CODES = "short-codes.csv"
RESERVED = ("jobs", "reference")
# All that gbench writes in a sweep's folder. Nothing else there is ever moved.
_OURS = re.compile(
    r"(sweep|certificate|search)\.json|report\.html|figures|tables|export"
    r"|(results|history|curve|gains|ranking|verdicts|compare|trials|short-codes)(\.\d+|\.unreadable)?\.csv"
    r"|failures(\.\d+)?\.(csv|npz)"
)


@dataclass(frozen=True)
class Sweep:
    """The planned jobs of one command, as its manifest, sweep.json, records them."""

    task: str
    preset: str | None  # the option of the sweep group
    swept: list[str]
    command: str
    jobs: list[JobSpec]
    software: Json
    # `gbench bound` trains nothing, and keeps each job's bounds here.
    computed: list[Json] = field(default_factory=list)
    launcher: list[str] = field(default_factory=list)  # the words that chose where it runs

    @property
    def keys(self) -> set[tuple[str, str, bool]]:
        return {(*spec.key, bool(self.computed)) for spec in self.jobs}

    @property
    def job_ids(self) -> set[str]:
        return {spec.job_id for spec in self.jobs}

    def running_lock(self, root: Path) -> Path:
        """Returns the path of the lock that a command holds while it runs this sweep."""
        return root / ".launches" / f"{digest(sorted(self.keys))}.lock"

    @classmethod
    def read(cls, folder: Path) -> "Sweep":
        """Reads the manifest in a folder, in any format version."""
        content = upgrade.manifest(read_json(folder / MANIFEST))
        content["jobs"] = list(map(JobSpec.read, content["jobs"]))
        return cls(**content)

    def write(self, folder: Path) -> None:
        """Writes the manifest, sweep.json, in a folder."""
        write_json(folder / MANIFEST, vars(self) | {"jobs": [vars(spec) for spec in self.jobs]})


def check_name(name: str) -> None:
    """Refuses a name that cannot be a sweep's folder."""
    require(name.lower() not in RESERVED, f"The name {name} is reserved. Choose another.")
    require(
        re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]*", name) and len(name.encode()) <= 200,
        f"name={name!r} cannot be a folder: it needs 1 to 200 characters, no slash, and no "
        "dot at the start.",
    )


def check_folder(folder: Path) -> None:
    """Refuses a path that is a file, or a folder with visible files but no results of gbench's."""
    require(
        not folder.exists() or (folder.is_dir() and (_is_ours(folder) or not _visible(folder))),
        f"{folder} exists, and gbench did not write it. Choose another name= or root=.",
    )


def check_certificate_folder(root: Path, name: str) -> None:
    """Refuses a name for `gbench certify` whose folder holds other results, or a user's files."""
    check_name(name)
    check_folder(folder := root / name)
    require(
        not folder.exists() or (folder / CERTIFICATE).exists() or not _visible(folder),
        f"{folder} holds a sweep or a report. Choose another name= for the certificate.",
    )


def _visible(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith(".")]


def _is_ours(folder: Path) -> bool:
    starts = {
        MANIFEST: b'{\n "format_version"',
        CERTIFICATE: b'{\n "format_version"',
        SEARCH: b'{\n "format_version"',
        RESULTS: b"job_id",
        "report.html": b"<title>gbench",
        SHORT_CODES: b"code,decoder,ebn0_db,ber,ber_lo",
        "ranking.csv": b"name,kind,kendall_tau",
        "compare.csv": b"point,quantity,first,second",
    }
    for name, mark in starts.items():
        with contextlib.suppress(OSError), (folder / name).open("rb") as file:
            head = file.read(400).lower()
            if mark in head and (name != RESULTS or b"theorem_status" in head):
                return True
    # A manifest that was cut short, with nothing beside it.
    manifest = folder / MANIFEST
    return _visible(folder) == [manifest] and starts[MANIFEST].startswith(manifest.read_bytes())


def find_sweep(name: str, root: Path) -> Path:
    """Returns a sweep's folder, by its name under `root`, or by the path of it or its results.csv.

    It refuses a name with no sweep.json or results.csv, such as that of an unfinished search.
    """
    for folder in (root / name, Path(name)):
        if (folder / MANIFEST).is_file() or (folder / RESULTS).is_file():
            return folder
    if Path(name).name == RESULTS and Path(name).is_file():
        return Path(name).parent
    if (search := root / name / SEARCH).is_file():
        command = read_json(search)["command"]
        raise InputError(f"The search {name} has no winner yet. This goes on with it: {command}")
    names = [path.parent.name for path in root.glob(f"*/{RESULTS}")]
    raise InputError(f"{root} has no sweep {name}. {suggest(name, names)}".strip())


@contextlib.contextmanager
def name_locked(root: Path, name: str) -> Iterator[None]:
    """Holds the lock on a sweep's name and its numbered versions, and waits until it is free.

    Within this, no other command can take the name, or move those folders' files.
    """
    base = re.sub(r"(\.\d+)+$", "", name)
    with locked(root / ".launches" / f"name-{digest(base)}.lock"):
        yield


def register(sweep: Sweep, root: Path, name: str, staying: Collection[str] = ()) -> Path | None:
    """Writes the sweep's manifest to <root>/<name>, and returns where older files went, or None.

    If the folder shows rows that this sweep lacks, gbench's files there, except those named in
    `staying`, move to <name>.1 (or the next free number). Curves and a search's trials belong to
    the trained weights, so they are copied back if this sweep has all the earlier job ids. It
    refuses a folder that gbench did not write.
    """
    folder, moved = root / name, None
    with name_locked(root, name):
        check_folder(folder)
        if _our_files(folder, staying) and not _shows_no_more_than(sweep, folder):
            moved = _move_aside(folder, staying)
            if (earlier := _read_if_whole(moved)) and sweep.job_ids >= earlier.job_ids:
                for path in filter(Path.exists, map(moved.joinpath, CURVE_FILES + SEARCH_FILES)):
                    shutil.copy(path, folder)
        sweep.write(folder)
    return moved


def make_room(root: Path, name: str) -> Path | None:
    """Moves all of gbench's files in <root>/<name> to <name>.N, and returns that new folder.

    N is the first free number. It returns None if there were no such files.
    """
    with name_locked(root, name):
        return _move_aside(root / name) if _our_files(root / name) else None


def keep_certificate(save: Callable[[Path], None], root: Path, name: str) -> Path | None:
    """Writes <root>/<name>/certificate.json by calling `save` with a temporary path.

    If a different certificate was there, all of gbench's files in that folder first move to
    <name>.N, which is returned. Otherwise it returns None.
    """
    path, moved = root / name / CERTIFICATE, None
    with name_locked(root, name):
        new = path.with_name(f".{CERTIFICATE}")
        save(new)
        if path.exists() and path.read_bytes() != new.read_bytes():
            moved = _move_aside(path.parent)
        new.replace(path)
    return moved


def keep_other_report(folder: Path, names: Collection[str]) -> Path | None:
    """Moves a report aside if it has a figure or a table that is not among the next one's `names`.

    All of gbench's files in `folder` then move to <folder>.N, which is returned; otherwise it
    returns None. `names` have no suffix. A sweep's own folder is never moved.
    """
    if (folder / RESULTS).exists() or (folder / MANIFEST).exists():
        return None
    with name_locked(folder.parent, folder.name):
        earlier = (*folder.glob("figures/*.pdf"), *folder.glob("tables/*.tex"))
        return _move_aside(folder) if any(path.stem not in names for path in earlier) else None


def _our_files(folder: Path, but: Collection[str] = ()) -> list[Path]:
    found = _visible(folder) if folder.exists() else []
    return [path for path in found if _OURS.fullmatch(path.name) and path.name not in but]


def _move_aside(folder: Path, staying: Collection[str] = ()) -> Path:
    """Moves gbench's files, but for those in `staying`, to <folder>.N, and returns that folder.

    N is the first free number from 1.
    """
    moved = next(path for path in _versions(folder.parent, folder.name) if not path.exists())
    moved.mkdir()
    for path in _our_files(folder, staying):
        path.rename(moved / path.name)
    return moved


def _shows_no_more_than(sweep: Sweep, folder: Path) -> bool:
    if earlier := _read_if_whole(folder):
        return sweep.keys >= earlier.keys
    try:
        rows = read_csv(folder / RESULTS)
    except (InputError, OSError):
        return _visible(folder) == [folder / MANIFEST]
    return sweep.keys >= {(row.get("job_id"), row.get("score_id"), False) for row in rows}


def locate(sweep: Sweep, root: Path, name: str) -> Path:
    """Returns the first of <root>/<name>, <name>.1 and so on that lists all the sweep's rows.

    It has a number if another command has taken the name. Raises InputError if there is none.
    """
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
    except (FileNotFoundError, NotADirectoryError, DamagedFileError):
        return None
