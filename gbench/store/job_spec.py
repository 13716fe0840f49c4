"""A job as it was planned: everything that a worker needs, frozen."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from gbench.core.files import Json, digest
from gbench.store import ids, upgrade
from gbench.tasks import parse_stored

if TYPE_CHECKING:
    from gbench.job.config import Content, JobConfig
    from gbench.job.evaluators import Evaluator


class Wanted(NamedTuple):
    """An evaluator's result, as a row asks for it."""

    key: str
    version: int
    required: bool


@dataclass(frozen=True)
class JobSpec:
    """One row of a sweep: a trained model, and what is to be computed from it."""

    job_id: str
    score_id: str
    config: Json
    content: dict[str, str]  # hashes of the inputs
    point: Json  # the swept keys' values
    columns: Json
    command: str  # repeats this job alone
    wanted: dict[str, Wanted]  # by the evaluator's name

    @classmethod
    def plan(cls, config: "JobConfig", point: Json, command: str) -> "JobSpec":
        """Reads a job's inputs, checks its components, and gives it its ids.

        `point` has the swept keys' values, and `command` repeats this job alone.
        """
        config = config.tried()
        content = config.content()
        config.check()
        decisive = {part: value for part, value in content.items() if part != "test"}
        identity = config.model_identity()
        return cls(
            job_id=ids.job_id(config.task, identity, decisive) or digest([identity, decisive]),
            score_id=_score_id(config, content),
            config=config.dump(),
            content=content,
            point=point,
            columns=config.columns(),
            command=command,
            wanted=_wanted(config.wanted_evaluators(content)),
        )

    @classmethod
    def read(cls, values: Json) -> "JobSpec":
        """Rebuilds a job from the JSON of `vars(spec)`."""
        wanted = {name: Wanted(*parts) for name, parts in values["wanted"].items()}
        config = upgrade.config(values["config"])
        return replace(cls(**values), config=config, wanted=wanted)

    def rescored(self, config: "JobConfig", folder: Path | None = None) -> "JobSpec":
        """Returns a copy for the same trained model, in `folder`, with `config`'s evaluators."""
        return replace(
            self,
            config=config.dump(),
            score_id=_score_id(config, self.content),
            wanted=_wanted(config.wanted_evaluators(self.content, folder)),
        )

    def typed_config(self, stored_in: Path = Path("sweep.json")) -> "JobConfig":
        """Parses the settings, which imports users' components if this user trusts them.

        A refusal names the file `stored_in`.
        """
        return parse_stored(self.config, stored_in)

    @property
    def key(self) -> tuple[str, str]:
        return self.job_id, self.score_id

    @property
    def label(self) -> str:
        settings = self.point | {"seed": self.config["seed"]}
        return " ".join(f"{key}={value}" for key, value in settings.items())


def _wanted(evaluators: Iterable["Evaluator"]) -> dict[str, Wanted]:
    return {each.name: Wanted(each.key, each.version, each.required) for each in evaluators}


def _score_id(config: "JobConfig", content: "Content") -> str:
    identity = config.score_identity()
    return ids.score_id(identity, content) or digest([identity, content.get("test")])


def short_paths(paths: Iterable[str]) -> dict[str, str]:
    """Shortens each path to its file name, where that is enough to tell them apart."""
    names = {path: PurePath(str(path)).name for path in paths}
    return names if len(set(names.values())) == len(names) else {path: path for path in names}
