"""The folder that each job keeps under <root>/jobs, and what it lacks."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gbench.core.files import Json, digest_file, read_json
from gbench.core.locks import is_held
from gbench.errors import DamagedFileError, require
from gbench.job.files import check_evidence
from gbench.store import upgrade
from gbench.store.job_spec import JobSpec
from gbench.tasks import parse_stored

if TYPE_CHECKING:
    from gbench.job.config import JobConfig

RESULT = "result.json"
SCORES = "scores.json"
HISTORY = "history.csv"
FAILURE = "failure.json"
PROGRESS = "progress"
SUBMISSION = "submission.json"
LOCK = "lock"


@dataclass
class Inspection:
    """What a job's folder holds, and lacks, of the results that one row of a sweep asks for."""

    trained: Json | None = None  # training's columns
    records: dict[str, Json] = field(default_factory=dict)  # of the evaluators, by their names
    damage: str = ""  # names a file that is lost or damaged
    lacking: list[str] = field(default_factory=list)  # evaluators that were asked for
    outdated: list[str] = field(default_factory=list)  # ones that a newer release added or mended
    # Every certificate of the job that was tested as this row is, whichever row asked for it.
    siblings: list[Json] = field(default_factory=list)

    @property
    def is_finished(self) -> bool:
        """Whether the job is trained and undamaged, and has a record of each required evaluator."""
        return self.trained is not None and not self.damage and not self.lacking

    @property
    def is_complete(self) -> bool:
        """Whether it is finished, and lacks no result that a newer release added or mended."""
        return self.is_finished and not self.outdated

    @property
    def measured(self) -> Json | None:
        """The columns of training and of all evaluators in one dict, with `wall_s` as their total.

        It is None until the job is trained and its errors are measured.
        """
        if self.trained is None or "errors" not in self.records:
            return None
        row, wall_s = dict(self.trained), self.trained["wall_s"]
        for record in self.records.values():
            row |= record["columns"]
            wall_s += record["wall_s"]
        return row | {"wall_s": round(wall_s, 3)}


@dataclass(frozen=True)
class JobFolder:
    """The folder of one trained model, which also holds all that was computed from it."""

    path: Path

    @classmethod
    def of(cls, root: Path, spec: JobSpec) -> "JobFolder":
        """Returns the folder of a planned job, which need not exist yet."""
        return cls(root / "jobs" / spec.job_id)

    @classmethod
    def find(cls, job: str | Path, root: Path) -> "JobFolder":
        """Returns a trained job's folder, by its path, or by the start of its id under `root`.

        It refuses if no job with a result.json matches, or if several do.
        """
        if (Path(job) / RESULT).is_file():
            return cls(Path(job))
        finished = (path.parent for path in root.glob(f"jobs/*/{RESULT}"))
        matches = [path for path in finished if path.name.startswith(str(job))]
        require(matches, f"{root / 'jobs'} has no finished job {job}. Ids are in results.csv.")
        require(len(matches) == 1, f"{len(matches)} jobs start with {job}. Give more of the id.")
        return cls(matches[0])

    def is_running(self) -> bool:
        """Whether a worker is running this job."""
        return (self.path / PROGRESS).exists() and is_held(self.path / LOCK)

    def result(self) -> Json:
        """Reads what training recorded: the job's settings, its columns and its files' sizes."""
        result = upgrade.with_sizes(read_json(self.path / RESULT), self.path)
        return result | {"config": upgrade.config(result["config"])}

    def failures(self) -> Json:
        """Returns the "message" and the "launch" id of each row's last failure, by score id."""
        return upgrade.failures(self.note(FAILURE))

    def config(self) -> "JobConfig":
        """Returns its training's settings, less the user's bounds, measures and logger.

        It refuses stored code that this user does not trust.
        """
        values = self.result()["config"] | {"bounds": [], "own_measures": [], "own_logger": None}
        values |= {"logger": "none"}
        return parse_stored(values, self.path / RESULT)

    def inspect(self, spec: JobSpec) -> Inspection:
        """Returns what the folder holds and lacks of the results that `spec` asks for.

        Training's files are checked by their sizes, and certificates' evidence by its checksums.
        Damage is reported in the result, not raised, and a missing folder gives an empty one.
        """
        try:
            result = upgrade.with_sizes(read_json(self.path / RESULT), self.path)
        except FileNotFoundError:
            return Inspection()
        except (DamagedFileError, OSError) as error:
            return Inspection(damage=_damage(error))
        found = Inspection(result["columns"], damage=self._damage_to(result["files"]))
        self._find_records(spec, found)
        return found

    def _damage_to(self, sizes: dict[str, int]) -> str:
        """Returns a message on the first file that is missing or has another size, or ""."""
        try:
            for name, size in sizes.items():
                if os.path.getsize(f"{self.path}/{name}") != size:  # noqa: PTH202 (for speed)
                    return f"{self.path / name} is truncated or damaged."
        except OSError as error:
            return _damage(error)
        return ""

    def stored_records(self, spec: JobSpec) -> tuple[Json, str]:
        """Returns the records that `spec` asks for, by evaluator name, and a message on damage.

        The message names a file of scores that cannot be read, or is "". The records' versions and
        evidence are not checked.
        """
        stored, damage = _read_records(_scores, self.path / SCORES)
        records = {name: stored[x.key] for name, x in spec.wanted.items() if x.key in stored}
        if len(records) < len(spec.wanted):
            for path in upgrade.score_files(self.path, spec.score_id):
                upgraded, other = _read_records(upgrade.scores, path)
                records = {k: upgraded[k] for k in spec.wanted if k in upgraded} | records
                damage = damage or other
        return records, damage

    def _find_records(self, spec: JobSpec, found: Inspection) -> None:
        records, damage = self.stored_records(spec)
        for name, wanted in spec.wanted.items():
            try:
                if name in records and self.supports(records[name]):
                    found.records[name] = records[name]
            except DamagedFileError as error:
                damage = str(error)
            if name not in found.records:
                (found.lacking if wanted.required else found.outdated).append(name)
            elif found.records[name]["version"] < wanted.version:
                found.outdated.append(name)
        if found.records and any(name.endswith(".sha256") for name in os.listdir(self.path)):  # noqa: PTH208
            found.siblings = self.certificates_tested_on(spec.content.get("test"))
        found.damage = found.damage or (damage if found.lacking else "")

    def supports(self, record: Json) -> bool:
        """Whether a record's evidence, and the files that a user's code read for it, are unchanged.

        It raises DamagedFileError if the evidence is missing, or does not match its checksum file.
        """
        if record.get("reads") and _has_changed(record["reads"]):
            return False
        if "evidence" not in record:
            return True
        name, checksum = record["evidence"]
        check_evidence(self.path / name)
        return bool(checksum == digest_file(self.path / name))

    def certificates(self) -> list[Json]:
        """Reads the record of every certificate that the folder holds, at any settings."""
        records = [
            _read_records(upgrade.scores, path)[0].get("certificate")
            for path in upgrade.score_files(self.path)
        ]
        records += _read_records(_scores, self.path / SCORES)[0].values()
        certified = (record for record in records if record and "evidence" in record)
        # One that was computed again at the same settings stands for the earlier.
        return list({(r["evidence"][0], r["settings"]["delta"]): r for r in certified}.values())

    def certificates_tested_on(self, test: str | None) -> list[Json]:
        """Reads the records of certificates whose test set has this hash, None for decoders."""
        return [record for record in self.certificates() if record["settings"].get("test") == test]

    def note(self, name: str) -> Json:
        """Reads a JSON file that the job can do without, as empty if it is absent or damaged."""
        try:
            return read_json(self.path / name)
        except (OSError, DamagedFileError):
            return {}


def _scores(path: Path) -> Json:
    records: Json = read_json(path)["scores"]
    return records


def _read_records(read: Callable[[Path], Json], path: Path) -> tuple[Json, str]:
    """Returns the records in a file and "", or no records and the damage that hides them."""
    try:
        return read(path), ""
    except FileNotFoundError:
        return {}, ""
    except (DamagedFileError, OSError) as error:
        return {}, _damage(error)


def _damage(error: DamagedFileError | OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return f"{error.filename} is missing."
    if isinstance(error, OSError):
        return f"Cannot use {error.filename}: {error.strerror or error}."
    return str(error)


def _has_changed(reads: Json) -> bool:
    from gbench.plugins.dependencies import changed_files  # slow to import, and only users' need it

    return bool(changed_files(reads))
