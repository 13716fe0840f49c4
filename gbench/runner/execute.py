"""Runs one job whose lock is held: training first, then each evaluator with no stored result."""

import contextlib
import datetime
import logging
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import yaml

from gbench.core import progress
from gbench.core.files import (
    Arrays,
    Json,
    digest_arrays,
    digest_file,
    read_arrays,
    write_arrays,
    write_atomically,
    write_json,
)
from gbench.core.modules import module_arrays
from gbench.errors import DamagedFileError, InputError, StopRequested, require
from gbench.job.config import Placement
from gbench.job.devices import device_name
from gbench.job.evaluators import Evaluator, Score
from gbench.job.files import CHECKPOINT, INITIAL_WEIGHTS, WEIGHTS
from gbench.job.frozen import without_frozen
from gbench.job.job import Job
from gbench.plugins.dependencies import Hashes, check_foreseen, check_unchanged
from gbench.plugins.reads import watching
from gbench.runner.failures import explain
from gbench.runner.provenance import software
from gbench.store import upgrade
from gbench.store.folder import HISTORY, RESULT, SCORES, JobFolder
from gbench.store.job_spec import JobSpec
from gbench.store.table import format_csv
from gbench.tasks import job_of, parse_config
from gbench.version import __version__

log = logging.getLogger(__name__)

_SAVE_EVERY_S = 1.0


def execute(spec: JobSpec, placement: Placement, notices: list[str]) -> None:
    """Computes and stores whatever the job lacks. The caller holds the job's lock.

    Args:
        spec: The planned job.
        placement: Its folder, threads and GPU.
        notices: A list to which the caller adds warnings as the job runs. They are moved from
            there into the next evaluator's record.
    """
    # The command that sent the job has checked that its code is trusted.
    config, folder = parse_config(spec.config), JobFolder(placement.folder)
    check_unchanged(config.reads or {}, "the job")
    require(
        config.content(folder.path) == spec.content,
        "The job's input file has changed since the sweep was planned. Restore it, or run the "
        "sweep again for the new content.",
    )
    job, found = job_of(config, placement), folder.inspect(spec)
    log.info("Running on %s.", job.device)
    if found.trained is None or found.damage:
        _complete_training(spec, job)
        found = folder.inspect(spec)
    assert found.trained is not None
    evaluators = {each.key: each for each in config.evaluators(spec.content, folder.path)}
    due = [
        wanted.key for name, wanted in spec.wanted.items() if name in found.lacking + found.outdated
    ]
    require(
        evaluators.keys() >= set(due),
        "Another release of gbench planned this job. Run the sweep's command again.",
    )
    _evaluate([evaluators[key] for key in due], job, found.trained["outcome"], notices)
    log.info("Done.")


def _complete_training(spec: JobSpec, job: Job) -> None:
    """Trains unless the stored weights are intact, and rewrites the files that describe them.

    Those are the inputs' file, history.csv, config.yaml and result.json. The checkpoint is deleted.
    """
    folder, stored = job.folder, _stored(job.folder / WEIGHTS)
    job.save_inputs()
    record = upgrade.training_record(stored[1], folder) if stored else {}
    if not (record and _has_initial_weights(job, record)):
        record = _train(spec, job, _hash(stored[0]) if stored else None)

    write_atomically(folder / HISTORY, format_csv(record.pop("history")))
    write_atomically(folder / "config.yaml", yaml.safe_dump(record["config"], sort_keys=False))
    names = (WEIGHTS, INITIAL_WEIGHTS, HISTORY, "config.yaml", job.inputs_file)
    files = {name: (folder / name).stat().st_size for name in names}
    write_json(folder / RESULT, {"job_id": spec.job_id, **record, "files": files})
    (folder / CHECKPOINT).unlink(missing_ok=True)


def _has_initial_weights(job: Job, record: Json) -> bool:
    """Returns whether the initial weights are stored, after restoring lost ones from the seed.

    It is False, and nothing is written, if the seed gives others than the training's `record`
    names.
    """
    if _stored(job.folder / INITIAL_WEIGHTS):
        return True
    initial = module_arrays(job.new_model())
    if record["initial"] not in (None, _hash(initial)):
        return False
    write_arrays(job.folder / INITIAL_WEIGHTS, initial)
    return True


def _stored(path: Path) -> tuple[Arrays, Json] | None:
    try:
        return read_arrays(path)
    except DamagedFileError as error:
        log.warning("%s It is made again.", error)
    except FileNotFoundError:
        pass
    return None


def _hash(weights: Arrays) -> str:
    return digest_arrays(*(weights[name] for name in sorted(weights)))


def _train(spec: JobSpec, job: Job, earlier: str | None) -> Json:
    """Trains, stores the initial and the trained weights, and returns the training's record.

    The weights are written last and carry that record, from which the other files can be made.
    `earlier` is the hash of any weights that they replace. Unless the new weights equal the job's
    previous ones, all that was computed from those is deleted.
    """
    folder, checkpoints = job.folder, job.checkpoints()
    log.info("Training: %s", spec.command)
    progress.begin("training")
    with _within_identity(job):
        trained, initial = job.train(checkpoints), job.new_model()
    timing = {"device": job.device.type, "wall_s": checkpoints.elapsed_s}
    record = {
        "config": spec.config,
        "content": spec.content,
        "columns": trained.columns | timing | {"gbench_version": __version__},
        "command": spec.command,
        "device": device_name(job.device),
        "software": software(),
        "finished": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "weights": _hash(trained.weights),
        "initial": _hash(module_arrays(initial)),
        "history": trained.history,
    }
    if record["weights"] != (earlier or JobFolder(folder).note(RESULT).get("weights")):
        _forget_evaluations(job)
    write_arrays(folder / INITIAL_WEIGHTS, *without_frozen(initial, lambda: trained.weights))
    write_arrays(folder / WEIGHTS, trained.weights, record)
    return record


@contextlib.contextmanager
def _within_identity(job: Job) -> Iterator[None]:
    """Watches the files that a user's components read within this block.

    At its end, it raises InputError if one was read that the job's id omits, or that has changed.
    """
    config = job.config
    origins = [x.origin for x in (*config.components, *config.training.own) if x.origin.source]
    if not origins or config.reads is None:
        yield
        return
    with watching() as seen:
        yield
    own = [path for x in origins if x.source for path in x.source.modules(x.target)]
    check_foreseen(seen, config.reads, own)
    if seen.read:
        check_unchanged(config.reads, "the job")


def _forget_evaluations(job: Job) -> None:
    """Deletes all that was computed from the job's previous weights."""
    for pattern in (RESULT, SCORES, upgrade.SCORE_FOLDER, "curves", "*.sha256"):
        for path in job.folder.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _evaluate(evaluators: list[Evaluator], job: Job, outcome: str, notices: list[str]) -> None:
    """Runs the evaluators, and adds their records to the job's scores.json.

    If one fails, the others still run, and an InputError then names the failures. A failure of
    "errors" is raised at once. Unless training's `outcome` is "ok", the records hold no columns.
    """
    records, failures = JobFolder(job.folder).note(SCORES).get("scores", {}), []
    saved_at, is_saved = time.monotonic(), True
    try:
        for evaluator in evaluators:
            # A user's code may take the whole process down.
            is_due = evaluator.own_functions or time.monotonic() - saved_at > _SAVE_EVERY_S
            if is_due and not is_saved:
                write_json(job.folder / SCORES, {"scores": records})
                saved_at, is_saved = time.monotonic(), True
            try:
                records[evaluator.key] = _record(evaluator, job, outcome, notices)
                is_saved = False
            except StopRequested:
                raise
            except Exception as error:
                log.exception("%s failed.", evaluator.name)
                if evaluator.name == "errors":
                    raise
                failures.append(f"{evaluator.name} is empty: {explain(error)}")
    finally:
        if not is_saved:
            write_json(job.folder / SCORES, {"scores": records})
    if failures:
        raise InputError(" ".join(failures))


def _run(evaluator: Evaluator, job: Job) -> tuple[Score, Hashes]:
    """Runs an evaluator, and returns its score and the hash of each file that it read.

    Only the files that a user's bound, measure or risk reads are hashed.
    """
    if not evaluator.own_functions:
        with _within_identity(job):
            return evaluator.run(job), {}
    with watching() as seen:
        score = evaluator.run(job)
    return score, {k: x for own in evaluator.own_functions for k, x in own.hashes(seen).items()}


def _record(evaluator: Evaluator, job: Job, outcome: str, notices: list[str]) -> Json:
    progress.begin(evaluator.name)
    progress.advance()
    started = time.monotonic()
    score, reads = (
        _run(evaluator, job) if outcome == "ok" else (Score(reason=f"the run {outcome}"), {})
    )
    record = {
        "version": evaluator.version,
        "settings": evaluator.settings,
        # NaN is not JSON; it stands for a spread that one sample cannot give.
        "columns": {name: None if x != x else x for name, x in score.columns.items()},
        "wall_s": time.monotonic() - started,
        "gbench": software()["commit"] or __version__,
    }
    extras = {"reason": score.reason, "details": score.details, "notices": notices.copy()}
    extras |= {"reads": reads}
    notices.clear()
    if score.evidence:
        record["evidence"] = [score.evidence, digest_file(job.folder / score.evidence)]
    return record | {name: value for name, value in extras.items() if value}
