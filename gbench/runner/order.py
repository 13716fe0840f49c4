"""A job as it was planned: everything that a worker needs, frozen."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath

from gbench.files import Json, digest
from gbench.tasks import parse_config, task_plan
from gbench.tasks.contract import JobConfig


@dataclass(frozen=True)
class Order:
    job_id: str
    score_id: str
    config: Json
    content: dict[str, str]  # hashes of the inputs
    point: Json  # the swept keys' values
    columns: Json
    command: str  # repeats this job alone

    @classmethod
    def plan(cls, config: JobConfig, point: Json, command: str) -> "Order":
        task = task_plan(config.task)
        content = task.content(config)
        job_id = digest([config.task, task.model_identity(config, content)])
        values = dataclasses.asdict(config)
        columns = task.columns(config)
        return cls(job_id, _score_id(config, content), values, content, point, columns, command)

    def rescored(self, config: JobConfig) -> "Order":
        """The same trained model under other score settings."""
        score_id = _score_id(config, self.content)
        return dataclasses.replace(self, config=dataclasses.asdict(config), score_id=score_id)

    def typed_config(self) -> JobConfig:
        return parse_config(self.config)

    @property
    def key(self) -> tuple[str, str]:
        return self.job_id, self.score_id

    @property
    def label(self) -> str:
        settings = self.point | {"seed": self.config["seed"]}
        return " ".join(f"{key}={value}" for key, value in settings.items())


def _score_id(config: JobConfig, content: dict[str, str]) -> str:
    own = task_plan(config.task).score_identity(config, content)
    users = [
        [bound.name, bound.function, bound.status, bound.source_hash] for bound in config.bounds
    ]
    return digest([own, config.delta, config.certify, users])


def short_paths(paths: Iterable[str]) -> dict[str, str]:
    """For display: each path's file name, where that is enough to tell them apart."""
    names = {path: PurePath(str(path)).name for path in paths}
    return names if len(set(names.values())) == len(names) else {path: path for path in names}
