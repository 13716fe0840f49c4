"""Runs one job whose lock is held, doing only what its folder lacks."""

import datetime
import logging
import time
from pathlib import Path

import yaml

import gbench
from gbench.errors import DamagedFileError, require
from gbench.files import (
    Json,
    read_arrays,
    read_json,
    write_arrays,
    write_atomically,
    write_json,
)
from gbench.runner.order import Order
from gbench.runner.provenance import software
from gbench.runner.store import RESULT, JobFolder
from gbench.runner.table import format_csv
from gbench.tasks import task_job, task_plan
from gbench.tasks.contract import CHECKPOINT, INITIAL_WEIGHTS, WEIGHTS, JobConfig, Session

log = logging.getLogger(__name__)


def execute(order: Order, session: Session, notices: list[str], may_train: bool = True) -> None:
    """`notices` fills with warnings as the job runs, and is stored with the score."""
    config, folder = order.typed_config(), JobFolder(session.folder)
    require(
        task_plan(config.task).content(config, folder.path) == order.content,
        "The job's input file has changed since the sweep was planned. Restore it, or run the "
        "sweep again for the new content.",
    )
    training = _stored_training(folder.path) if may_train else None
    if may_train and training is None:
        training = _train(order, config, session)

    log.info("Scoring %s.", order.score_id)
    started = time.monotonic()
    score = task_job(config.task).score(config, session)
    # NaN is not JSON; it stands for a spread that one sample cannot give.
    columns = {name: None if value != value else value for name, value in score.columns.items()}
    record: Json = {"config": order.config, "columns": columns, "reasons": score.reasons}
    record |= {"notices": notices, "wall_s": time.monotonic() - started, "software": software()}
    write_json(folder.score_path(order.score_id), record)

    if not _is_readable(folder.path / RESULT):
        training = training or read_arrays(folder.path / WEIGHTS, notes_only=True)[1]
        result = {"job_id": order.job_id, **training, "first_score": columns}
        write_json(folder.path / RESULT, result)
    log.info("Done.")


def _stored_training(folder: Path) -> Json | None:
    """The weights are written last of training's files, and carry its record."""
    try:
        read_arrays(folder / INITIAL_WEIGHTS, notes_only=True)
        return read_arrays(folder / WEIGHTS, notes_only=True)[1]
    except DamagedFileError as error:
        log.warning("%s The job trains again.", error)
    except FileNotFoundError:
        pass
    return None


def _train(order: Order, config: JobConfig, session: Session) -> Json:
    folder = session.folder
    log.info("Training: %s", order.command)
    write_atomically(folder / "config.yaml", yaml.safe_dump(order.config, sort_keys=False))
    trained = task_job(config.task).train(config, session)
    record = {
        "config": order.config,
        "content": order.content,
        "columns": trained.columns | {"gbench_version": gbench.__version__},
        "command": order.command,
        "device": trained.device_name,
        "software": software(),
        "finished": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
    }
    write_atomically(folder / "history.csv", format_csv(trained.history))
    write_arrays(folder / INITIAL_WEIGHTS, trained.initial)
    write_arrays(folder / WEIGHTS, trained.weights, record)
    (folder / CHECKPOINT).unlink(missing_ok=True)
    return record


def _is_readable(path: Path) -> bool:
    try:
        read_json(path)
    except (FileNotFoundError, DamagedFileError):
        return False
    return True
