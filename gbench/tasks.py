"""The two tasks, by the value of `task`.

Each has a package, whose `columns` describes its rows, whose `config` plans a job without torch,
and whose `job` does the work. The last two are imported only when they are needed.
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from gbench.core.files import Json
from gbench.decoding.columns import DECODER
from gbench.errors import require, suggest
from gbench.job.columns import Task
from gbench.networks.columns import CNN

if TYPE_CHECKING:
    from gbench.job.config import JobConfig, Placement
    from gbench.job.job import Job

TASKS: dict[str, Task] = {"decoder": DECODER, "cnn": CNN}
_JOBS = {"decoder": ("gbench.decoding", "DecoderJob"), "cnn": ("gbench.networks", "NetworkJob")}


def parse_config(values: Json) -> "JobConfig":
    """Returns the checked settings of a job of the task `values["task"]`, or raises InputError.

    With a key "curve", they are those of an error-rate curve. This imports the code of any
    component that is a user's.
    """
    from gbench.core.settings import parse

    task = values["task"]
    require(task in TASKS, f"task={task} is not valid. {suggest(task, TASKS)}")
    if "curve" in values:
        from gbench.decoding.curves.config import CurveConfig

        return parse(CurveConfig, values)
    config: JobConfig = parse(importlib.import_module(f"{_JOBS[task][0]}.config").Config, values)
    return config


def parse_stored(values: Json, stored_in: Path) -> "JobConfig":
    """Does what `parse_config` does for `values` that were read from the file `stored_in`.

    It refuses any code that they name and that the user does not trust.
    """
    from gbench.plugins import trust

    with trust.stored(stored_in):
        return parse_config(values)


def job_of(config: "JobConfig", placement: "Placement") -> "Job":
    """Makes the task's `Job`, which trains and scores with these settings. This imports torch."""
    package, name = _JOBS[config.task]
    job: Job = getattr(importlib.import_module(f"{package}.job"), name)(config, placement)
    return job
