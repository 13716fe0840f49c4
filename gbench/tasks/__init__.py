"""Tasks: data -> train -> measure -> bounds -> row.

A task is a package of two modules. `plan` works without torch, and `job` does the work.
"""

import importlib
from typing import cast

from gbench.errors import require, suggest
from gbench.files import Json
from gbench.schema import parse
from gbench.tasks.contract import JobConfig, TaskJob, TaskPlan

TASKS = ("decoder", "cnn")


def task_plan(task: str) -> TaskPlan:
    require(task in TASKS, f"task={task} is not valid. {suggest(task, TASKS)}")
    return cast(TaskPlan, importlib.import_module(f"gbench.tasks.{task}.plan"))


def task_job(task: str) -> TaskJob:
    task_plan(task)
    return cast(TaskJob, importlib.import_module(f"gbench.tasks.{task}.job"))


def parse_config(values: Json) -> JobConfig:
    return parse(task_plan(values["task"]).Config, values)
