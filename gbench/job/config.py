"""The settings that every job has, and what the runner asks of a task before any work."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from gbench.bounds.catalogue import Bound
from gbench.certificates.catalogue import (
    Method,
    RiskOption,
    chosen_risks,
    method_name,
    method_named,
)
from gbench.core.files import Json
from gbench.core.settings import Neutral, Role, Settings
from gbench.errors import InputError, require, suggest
from gbench.job.evaluators import Evaluator
from gbench.measures.catalogue import Measure
from gbench.plugins.components import Component, loading
from gbench.plugins.dependencies import Hashes
from gbench.plugins.functions import FunctionComponent
from gbench.training.loggers import LoggerOption
from gbench.training.settings import DescentSettings

Content = dict[str, str]  # hashes of a job's inputs; all but "test" decide its model
# The keys of components by which a user asserts what gbench cannot check.
ASSERTIONS = ("independent", "pretrained_elsewhere")


@dataclass(frozen=True)
class Memory:
    """A job's estimated peak memory, and for a refusal, `what` needs it and the `fix`."""

    needed: float  # bytes
    what: str
    fix: str


@dataclass(frozen=True)
class Work:
    """A job's estimated seconds on a fast core. `runner.estimate.slowness` says how fast."""

    divisible_s: float  # of work that threads can share
    serial_s: float
    fix: str  # what would make it shorter
    may_end_early: bool = False
    gains_from_gpu: bool = True
    kernels: Path | None = None  # the folder of the kernels that it needs compiled


@dataclass(frozen=True)
class Placement:
    """Where a job runs: its folder, its threads and its GPU."""

    folder: Path
    threads: int | None = None  # None leaves torch as it is
    gpu: int | None = 0  # the one to try; None if the launcher has found none
    needs_gpu: bool = False  # because the launcher has reserved one


@dataclass(frozen=True)
class Doubts:
    """The reasons to doubt the two assumptions of a job's bounds and certificates.

    `samples` says why the samples may not be independent, and `weights` why the model may have seen
    them before training. Each is "" if there is no such doubt.
    """

    samples: str = ""  # they are independent draws
    weights: str = ""  # the model before training owes nothing to them

    @property
    def either(self) -> str:
        return self.samples or self.weights

    def against(self, method: Method, kind: str) -> str:
        """Returns the doubt that rules out a method for this kind of model, or "" if none does."""
        return self.either if kind in method.needs_clean_start else self.samples


class JobConfig(Settings):
    """One job's settings. A task's subclass adds its components."""

    kind: ClassVar[str]  # of model, as bounds, measures and certificates name it
    # Keys that decide the model, with the scoring key that `gbench rescore` takes each for.
    rescored_as: ClassVar[dict[str, str]] = {}

    task: str
    seed: Annotated[int, Field(ge=0, le=2**53)]
    delta: Annotated[float, Role.SCORING]
    certify: Annotated[str | None, Role.SCORING] = None
    # The method that `certify` names, if the command sets its arguments.
    own_certificate: Annotated[Method | None, loading(Method), Role.SCORING, Neutral(None)] = None
    holdout: Annotated[float, Field(gt=0, lt=1), Role.SCORING, Neutral(0.1)] = 0.1
    risks: Annotated[tuple[str, ...], Role.SCORING, Neutral(())] = ()
    own_risks: Annotated[
        tuple[RiskOption, ...], loading(RiskOption), Role.SCORING, Neutral(())
    ] = ()
    # The user's own, and the names of any bound or measure that `rescore` has dropped.
    bounds: Annotated[tuple[Bound, ...], loading(Bound), Role.SCORING] = ()
    own_measures: Annotated[tuple[Measure, ...], loading(Measure), Role.SCORING, Neutral(())] = ()
    dropped: Annotated[tuple[str, ...], Role.SCORING, Neutral(())] = ()
    validation: Annotated[float, Field(ge=0, lt=1), Neutral(0.0)] = 0.0
    history: Annotated[tuple[str, ...], Neutral(())] = ()  # measures and bounds to record there
    # `gbench search` sets these two. The first is the share of the samples that it holds out. The
    # second is 0 for a trial, and t for the t-th winner that is scored on the unseen samples.
    reserved: Annotated[float, Neutral(0.0)] = 0.0
    look: Annotated[int | None, Role.SCORING, Neutral(None)] = None
    logger: Annotated[str, Role.PLACEMENT] = "none"
    own_logger: Annotated[LoggerOption | None, loading(LoggerOption), Role.PLACEMENT] = None
    device: Annotated[Literal["auto", "cpu", "cuda"], Role.PLACEMENT] = "auto"
    backend: Annotated[Literal["auto", "torch", "fused"], Role.PLACEMENT] = "auto"
    threads: Annotated[int | None, Field(ge=1, le=1024), Role.PLACEMENT] = None
    checkpoint_s: Annotated[float, Field(ge=0), Role.PLACEMENT] = 60.0

    @field_validator("certify")
    @classmethod
    def _method(cls, name: str | None) -> str | None:
        name = method_name(name)
        return name and method_named(name).name

    @model_validator(mode="after")
    def _check_scoring(self) -> "JobConfig":
        require(0 < self.delta < 1, f"delta must lie between 0 and 1, not {self.delta:g}.")
        require(
            not self.certify or method_named(self.certify).serves(self.kind),
            f"certify={self.certify} is not for a {self.kind}. Use certify=true or holdout.",
        )
        self.risk_options()
        return self

    @model_validator(mode="after")
    def _check_choosing(self) -> "JobConfig":
        require(
            self.validation or (self.training.keep == "last" and not self.training.patience),
            "train.keep=best and train.patience go by the validation error. Add validation=0.1.",
        )
        is_held_out = (self.certify, self.holdout) == ("holdout", self.reserved)
        require(
            self.look is None or is_held_out or self.certify in (None, "fresh"),
            "A search chooses its winner with the help of all its training samples, so only unseen "
            "ones can certify it. Use certify=fresh, or give certify=holdout and any holdout= to "
            "the search itself.",
        )
        loggers = ["none", *LoggerOption.builtin()]
        require(
            self.logger in loggers or self.own_logger,
            f"logger={self.logger} is not valid. {suggest(self.logger, loggers)}",
        )
        return self

    @property
    @abstractmethod
    def training(self) -> DescentSettings: ...

    def risk_options(self) -> list[RiskOption]:
        """Returns the options that the key `risks` names."""
        return chosen_risks(self.risks, self.kind, self.own_risks) if self.risks else []

    def class_names(self) -> list[str]:
        """Lists the classes in the order of their labels, or none if the task has no classes."""
        return []

    @abstractmethod
    def content(self, folder: Path | None = None) -> Content:
        """Reads and checks the job's inputs, such as its code or data, and returns hashes by name.

        The job's `folder` may hold copies of them.
        """

    def check(self) -> None:
        """Raises InputError if components break their contracts, or do not fit together.

        The base class checks only the names in `history`.
        """
        self.recorded()

    @abstractmethod
    def tried(self) -> Self:
        """Test-runs users' components, and returns a copy whose id covers the files they read."""

    @abstractmethod
    def doubts(self, folder: Path | None = None) -> Doubts:
        """Returns the reasons to withhold the job's bounds and certificates, if there are any.

        They are those that remain after gbench's checks and the user's assertions.
        """

    @property
    def components(self) -> list[Component]:
        """The components that decide the model, apart from its optimiser and its loss."""
        parts = (part for part in vars(self).values() if isinstance(part, Component))
        return [part for part in parts if not isinstance(part, FunctionComponent)]

    @property
    def users_code(self) -> list[Component]:
        """The user's components that run while the model is trained."""
        parts = (*self.components, *self.training.own)
        return [part for part in parts if part.origin.source and not part.by_content]

    @property
    def reads(self) -> Hashes | None:
        """The hashes of the files that `users_code` reads, or None if those of one are unknown."""
        watched = [part.origin.reads for part in self.users_code]
        if None in watched:
            return None
        return {path: known for reads in watched for path, known in (reads or {}).items()}

    def assertions(self) -> Json:
        """Returns {key: True} for each of the `ASSERTIONS` that the user has set on a component.

        Certificates keep them for `verify`.
        """
        return {
            key: True for part in self.components for key in ASSERTIONS if getattr(part, key, False)
        }

    def wanted_device(self, folder: Path | None = None) -> str:
        """Returns `device`. A task may give "cpu" for "auto" where a GPU would be slower."""
        return self.device

    def notes(self, folder: Path | None = None) -> list[str]:
        """Returns sentences on the job's inputs, which `plan` and the start of a run show."""
        return []

    def model_identity(self) -> Json:
        """Returns all the settings that decide the trained model, for the job id."""
        own = [fingerprint(each) for each in self.recorded() if not each.is_builtin]
        return self.identity() | ({"recorded": own} if own else {})

    def recorded(self) -> list[Bound | Measure]:
        """Returns the bounds and measures that the key `history` names, or refuses a wrong name.

        They are computed during training. A name may start with `bound_` or `measure_`.
        """
        known: dict[str, Bound | Measure] = {}
        for group, own in (
            ((Bound, self.bounds), (Measure, self.own_measures)) if self.history else ()
        ):
            for name, each in group.available(self.kind, own).items():  # type: ignore[arg-type]
                known |= {name: each, f"{each.config_group}_{name}": each}
        for name in self.history:
            hint = suggest(name, known)
            require(name in known, f"history: a {self.kind} has no measure or bound {name}. {hint}")
        return list(dict.fromkeys(known[name] for name in self.history))

    def score_identity(self) -> Json:
        """Returns the settings that decide what is measured on the trained model, for the score id.

        They include a fingerprint of each of the user's bounds, measures and risks.
        """
        users: dict[str, Sequence[FunctionComponent]] = {
            "bounds": self.bounds,
            "own_measures": self.own_measures,
            "own_risks": self.own_risks,
        }
        found = self.identity(Role.SCORING)
        for key, own in users.items():
            if own:
                found[key] = [{"name": each.name} | fingerprint(each) for each in own]
        return found

    @abstractmethod
    def columns(self) -> Json:
        """Returns the part of the row that is known before the job runs."""

    @abstractmethod
    def memory(self, folder: Path | None = None) -> Memory:
        """Estimates the memory that the job needs at its peak."""

    @abstractmethod
    def work(self, folder: Path | None = None) -> Work:
        """Estimates the time that the job will take, from counts of its operations."""

    @abstractmethod
    def evaluators(self, content: Content, folder: Path | None = None) -> list[Evaluator]:
        """Lists the evaluators in running order. A row needs only the first, "errors"."""

    def wanted_evaluators(self, content: Content, folder: Path | None = None) -> list[Evaluator]:
        """Lists the `evaluators` that the row may have.

        A search's trial has none, so that it sees no test sample. Its winner has no bounds, which
        hold only for settings that were fixed before the training samples were seen.
        """
        every = [] if self.look == 0 else self.evaluators(content, folder)
        return [each for each in every if not (self.look and each.name.startswith("bound_"))]

    def bounds_without_data(self) -> Json:
        """Returns the columns of `gbench bound`, which are the bounds that need no training.

        The base class raises InputError, for a kind of model whose bounds all need its weights.
        """
        raise InputError(
            f"A {self.kind}'s bounds depend on its weights. Drop `bound` to train one."
        )


def fingerprint(function: FunctionComponent) -> Json:
    """Returns what identifies a user's bound, measure or risk in an id, with any status."""
    return function.fingerprint() | {"status": getattr(function, "status", None)}
