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
    """An evaluator's result that a row asks for: its key in scores.json, and its least version.

    A job that lacks one that is not `required` still counts as finished.
    """

    key: str
    version: int
    required: bool


@dataclass(frozen=True)
class JobSpec:
    """The plan of one row of a sweep: a model to train, and what is to be computed from it.

    `job_id` identifies the trained model and names its folder. `score_id` identifies how it is
    scored, so rows that differ only in that share a folder.
    """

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
        """Returns the job for a config, with its ids, after reading its inputs and checking it.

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
        """Returns a copy with the same job id, but with `config` and its score id and evaluators.

        `config` is not checked to describe the same model. `folder` is the job's own, which may
        hold copies of its inputs.
        """
        return replace(
            self,
            config=config.dump(),
            score_id=_score_id(config, self.content),
            wanted=_wanted(config.wanted_evaluators(self.content, folder)),
        )

    def typed_config(self, stored_in: Path = Path("sweep.json")) -> "JobConfig":
        """Returns the settings as a checked `JobConfig`, which imports any user's components.

        It refuses code that this user does not trust. `stored_in` is only the file that it then
        names.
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
    """Maps each path to its file name or, if any two names would be the same, each to itself."""
    names = {path: PurePath(str(path)).name for path in paths}
    return names if len(set(names.values())) == len(names) else {path: path for path in names}
