"""What the jobs of every task do alike: checkpoints, stored weights, measures and certificates."""

import contextlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor, nn

from gbench.bounds import NotApplicable
from gbench.bounds.catalogue import Bound
from gbench.certificates.catalogue import Method
from gbench.certificates.certifier import Certifier
from gbench.certificates.fresh import Fresh
from gbench.certificates.problem import Problem
from gbench.certificates.risks import Risk
from gbench.core import progress
from gbench.core.files import Arrays, Json, read_arrays
from gbench.core.generators import seeded
from gbench.core.modules import load_module_arrays, module_arrays
from gbench.errors import DamagedFileError, InputError, require
from gbench.job.config import JobConfig, Placement
from gbench.job.devices import use_device
from gbench.job.evaluators import Score
from gbench.job.files import CHECKPOINT, INITIAL_WEIGHTS, WEIGHTS, check_evidence, write_evidence
from gbench.job.frozen import with_frozen
from gbench.measures import Subject
from gbench.measures.catalogue import Measure
from gbench.plugins.builds import check_storable, outputs_in_eval
from gbench.plugins.models import ModelSpec
from gbench.plugins.reads import unwatched
from gbench.plugins.sources import blamed
from gbench.training.checkpoint import Checkpointer
from gbench.training.loggers import Log, LoggerOption

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingResult:
    """The trained weights, with the history and the columns that training gave."""

    weights: Arrays
    history: list[Json]
    columns: Json  # outcome and backend, with any of the task's own


class Job(ABC):
    """Trains and scores one model, and caches what several evaluators need."""

    inputs_file: ClassVar[str]  # what it keeps of its inputs, so that it outlives the user's files

    def __init__(self, config: JobConfig, placement: Placement) -> None:
        self.config, self.placement, self.folder = config, placement, placement.folder
        self._weights: Arrays = {}  # that stand in for the trained ones, to score a moment
        self._checkpoints: list[Path] = []  # that `checkpoints` has given out
        if placement.threads:
            torch.set_num_threads(config.threads or placement.threads)

    @property
    def seed(self) -> int:
        return self.config.seed

    @property
    @abstractmethod
    def spec(self) -> ModelSpec: ...

    @property
    @abstractmethod
    def problem(self) -> Problem:
        """The samples and the training, as methods of certification see them."""

    @cached_property
    def asked_risks(self) -> list[Risk]:
        options, classes = self.config.risk_options(), self.config.class_names
        return [risk for option in options for risk in option.risks(classes())]

    @cached_property
    def device(self) -> torch.device:
        wanted = self.config.wanted_device(self.folder)
        return use_device(wanted, self.placement.gpu, self.placement.needs_gpu)

    @abstractmethod
    def save_inputs(self) -> None:
        """Writes what the job keeps of its inputs to `inputs_file` in its folder."""

    @abstractmethod
    def build(self) -> nn.Module:
        """Builds an untrained model, whose weights are drawn from the global random generators."""

    @abstractmethod
    def train(self, checkpoints: Checkpointer) -> TrainingResult:
        """Trains `new_model()`, resuming from any checkpoint, and returns weights and history."""

    @abstractmethod
    def subject(self) -> Subject:
        """Returns the trained model and its data, as measures see them."""

    @abstractmethod
    def bound(self, bound: Bound) -> Score:
        """Evaluates one bound on the trained model."""

    def usable(self) -> nn.Module:
        """Returns the trained model as `gbench.load_job` gives it."""
        return self.trained()

    def new_model(self) -> nn.Module:
        """Builds the untrained model that the job's seed gives, on the CPU."""
        with seeded(self.seed, "initial weights"):
            return self.build()

    @contextlib.contextmanager
    def storable(self, model: nn.Module, inputs: Tensor) -> Iterator[None]:
        """Wraps the training of a `new_model`, and refuses it if its weights do not restore it.

        Only a user's model is checked, by its outputs for the batch `inputs`.
        """
        if self.spec.origin.source is None:
            yield
            return
        untrained = outputs_in_eval(model, inputs)
        yield
        with blamed(self.spec.function):
            check_storable(model, self.new_model, inputs, untrained)

    @contextlib.contextmanager
    def recording(self, model: nn.Module) -> Iterator[Log]:
        """Wraps the training of `model`, and yields a function of a step and a line of its history.

        That function adds the bounds and measures which `history` names to the line, in place, and
        sends the line to the job's logger if it has one.
        """
        config = self.config
        option = config.own_logger or LoggerOption.builtin().get(config.logger)
        with contextlib.ExitStack() as stack:
            send = option and stack.enter_context(option.opened(self.folder, config.dump()))

            def on_line(step: int, line: Json) -> None:
                line |= self._recorded(model) if config.history else {}
                if send:
                    send(step, line)

            yield on_line

    def _recorded(self, model: nn.Module) -> Json:
        """Returns the columns of the bounds and measures in `history`, for a copy of the model.

        One that raises InputError is logged and left out. A doubt about the job leaves out bounds.
        """
        moment, columns = type(self)(self.config, self.placement), dict[str, object]()
        moment._weights = module_arrays(model)
        for each in self.config.recorded():
            try:
                with progress.portion(0, 0), unwatched():
                    if isinstance(each, Measure):
                        columns |= moment.measure(each).columns
                    elif not self.config.doubts(self.folder).either:
                        columns |= moment.bound(each).columns
            except InputError as error:
                log.warning("The history lacks %s: %s", each.name, error)
        return columns

    def initial(self) -> nn.Module:
        """Returns the model before training, in eval mode on the CPU.

        It has the stored initial weights if there are any, since torch's generators may change
        between releases. Otherwise it is built again from the seed.
        """
        if (path := self.folder / INITIAL_WEIGHTS).exists():
            return self.with_weights(with_frozen(*read_arrays(path), self.stored_weights))
        return self.with_weights(module_arrays(self.new_model()))

    def trained(self) -> nn.Module:
        """Loads a fresh copy of the trained model, in eval mode on the CPU.

        It raises InputError if the file of weights is missing.
        """
        return self.with_weights(self._weights or self.stored_weights())

    def with_weights(self, weights: Arrays) -> nn.Module:
        """Builds a model with these weights, in eval mode on the CPU."""
        model = self.new_model()
        load_module_arrays(model, weights)
        return model.eval()

    def stored_weights(self) -> Arrays:
        """Reads the trained weights, and raises InputError if their file is missing."""
        path = self.folder / WEIGHTS
        require(path.exists(), f"{path} is missing. Run its sweep's command again to make it.")
        return read_arrays(path)[0]

    def checkpoints(self, name: str = "") -> Checkpointer:
        """Returns a checkpointer for the job's training, or for a certificate's run `name`."""
        path = self.folder / (f"{name}-{CHECKPOINT}" if name else CHECKPOINT)
        self._checkpoints.append(path)
        return Checkpointer(path, self.config.checkpoint_s)

    @cached_property
    def _subject(self) -> Subject:
        return self.subject()

    def measure(self, measure: Measure) -> Score:
        """Computes one measure of the trained model."""
        found = measure.score(self._subject)
        return Score({f"measure_{measure.name}": found.value}, found.reason)

    def risks(self) -> Score:
        """Computes the risks that the user asked for, on the test samples."""
        losses = self.problem.test_losses(self.usable())
        return Score(
            {k: x for risk in self.asked_risks for k, x in risk.test_columns(losses).items()}
        )

    def certifier(self, method: Method, own: Json) -> tuple[Certifier, Path]:
        """Returns a method's certifier with the settings `own`, and the path of its evidence.

        That file need not exist yet. A search's winner, whose `own` has a "look", always gets
        `Fresh`.
        """
        # A search has set its samples aside already, so its winner needs no second training.
        kind = Fresh if "look" in own else method.function
        certifier: Certifier = kind(self.problem, **method.arguments | own)
        others = "".join(f"-{key}={own[key]}" for key in sorted(own.keys() - set(method.uses)))
        return certifier, self.folder / f"{certifier.stem(method.name)}{others}{certifier.suffix}"

    def certificate(self, method: Method, own: Json) -> Score:
        """Returns the score with a method's limits, and the certified predictor's test errors.

        `own` holds the method's settings. It first writes the evidence file, which serves every δ,
        if that is missing or damaged. If the method declines, the certificate is None, with the
        reason.
        """
        certifier, evidence = self.certifier(method, own)
        try:
            with progress.portion(0, 0.8):
                self._ensure_evidence(certifier, evidence)
        except NotApplicable as declined:
            log.warning("No certificate by %s: %s.", method.name, declined)
            return Score({"certificate": None, "certificate_method": method.name}, str(declined))
        with progress.portion(0.8, 0.9):
            found = certifier.conclude(evidence)
        with progress.portion(0.9, 1):
            test = certifier.problem.test_losses(certifier.predictor(evidence))
        columns = found.at(self.config.delta) | {"certificate_method": method.name}
        for risk in self.problem.risks:
            columns.setdefault(risk.certificate_column, None)
            columns |= risk.test_columns(test, "certified_test")
            del columns[f"certified_test_{risk.name}_hi"]
        if found.declined:
            log.warning("%s.", found.declined)
        limits = {name: vars(limit) for name, limit in found.limits.items()}
        return Score(columns, found.declined, evidence.name, {"limits": limits})

    def _ensure_evidence(self, certifier: Certifier, evidence: Path) -> None:
        try:
            check_evidence(evidence)
        except DamagedFileError as damage:
            if evidence.exists():
                log.warning("%s It is made again.", damage)
            self._checkpoints.clear()  # another method may still need its own
            write_evidence(evidence, certifier.make())
            for checkpoint in self._checkpoints:
                checkpoint.unlink(missing_ok=True)
