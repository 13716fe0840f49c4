"""Trains a classifier, and runs its evaluators."""

import copy
from functools import cached_property, partial

from torch import nn
from typing_extensions import override

from gbench.bounds.catalogue import Bound
from gbench.core.files import Json
from gbench.core.modules import module_arrays
from gbench.job.evaluators import Score
from gbench.job.files import INPUTS
from gbench.job.job import Job, TrainingResult
from gbench.measures import Subject
from gbench.networks.config import Config
from gbench.networks.history import History
from gbench.networks.margins import Examples, with_input
from gbench.networks.models.spec import NetworkSpec
from gbench.networks.problem import NetworkProblem
from gbench.networks.samples import Samples
from gbench.networks.snapshot import Snapshot
from gbench.networks.training.trainer import Trainer
from gbench.training.checkpoint import Checkpointer

_COMMON_CLASS = 0.8  # of the samples. Always answering such a class may be the best there is


class NetworkJob(Job):
    """The job that trains a classifier on m samples of one data set, and evaluates it."""

    config: Config
    inputs_file = INPUTS

    @property
    @override
    def spec(self) -> NetworkSpec:
        return self.config.cnn

    @cached_property
    def samples(self) -> Samples:
        return Samples(self.config, self.folder, lambda: self.device)

    @cached_property
    @override
    def problem(self) -> NetworkProblem:
        return NetworkProblem(self, self.samples)

    @override
    def save_inputs(self) -> None:
        self.samples.save()

    @override
    def build(self) -> nn.Module:
        return self.spec.new(self.samples.shape, self.samples.classes)

    @override
    def usable(self) -> nn.Module:
        return with_input(self.trained(), self.samples.standardisation)

    @override
    def train(self, checkpoints: Checkpointer) -> TrainingResult:
        config, seen, network = self.config, self.samples.seen, self.new_model().to(self.device)
        initial, is_builtin = copy.deepcopy(network), self.spec.origin.source is None
        trainer = self.problem.trainer(network, seen)
        choosing, scaling = self.samples.drawn.aside.get("validation"), self.samples.standardisation
        validation = self.problem.validation(trainer, checkpoints, scaling, choosing)
        snapshots: list[Snapshot] = []

        def line(step: int) -> Json:
            if validation:  # a run that makes choices never looks at the test set
                return history.training_columns() | {"val_error": validation.errors.get(step)}
            # A built-in network's last line is its row, whose numbers must come from torch, so
            # that the stored network gives them again. A user's row comes from the stored one.
            may_be_last = step == trainer.schedule.steps or config.train.stop_loss is not None
            uses_torch = may_be_last and is_builtin
            outputs = partial(self.problem.outputs, network) if uses_torch else trainer.outputs
            snapshots[:] = [Snapshot(self.samples, network, initial, outputs)]
            return snapshots[0].line()

        with self.recording(network) as on_line, self.storable(network, seen.images[:16]):
            history = History(trainer, checkpoints, config.recorded_steps(), line, on_line)
            ending, steps = trainer.run(checkpoints, history.observe, validation)
            outcome = "diverged" if ending == "diverged" else _outcome(trainer, seen)
            if outcome == "ok" and config.train.stop_loss is not None and not validation:
                history.record(steps)
        columns: Json = {"outcome": outcome, "backend": trainer.backend, "updates": steps}
        if outcome == "ok" and config.train.stop_loss is not None:
            columns["converged"] = ending == "reached the loss"
        elif outcome == "ok":
            columns |= history.settling()
            columns["converged"] &= config.train.outlasts_decay(trainer.schedule)
        if outcome == "ok" and snapshots and steps in config.recorded_steps() and is_builtin:
            self.final = snapshots[0]
        columns |= validation.columns() if validation and outcome == "ok" else {}
        return TrainingResult(module_arrays(network), history.lines, columns)

    @cached_property
    def final(self) -> Snapshot:
        """The `Snapshot` of the trained network, from which the evaluators take their scores."""
        network, initial = self.trained().to(self.device), self.initial().to(self.device)
        return Snapshot(self.samples, network, initial, partial(self.problem.outputs, network))

    @override
    def bound(self, bound: Bound) -> Score:
        scoring, own = self.final.scoring, self.config.delta

        def subject() -> Subject:
            return self.final.subject(of_bounds=True).detached()

        return Score.of_checked_bound(
            bound.name,
            lambda delta: scoring.with_delta_share(delta / own).score(bound, subject),
            own,
        )

    @override
    def subject(self) -> Subject:
        return self.final.subject()


def _outcome(trainer: Trainer, train: Examples) -> str:
    some = slice(None, None, max(1, len(train) // 2000))
    outputs, labels = trainer.training_outputs(some), train.labels[some]
    # Targets are 0 and 1: outputs this far off are on their way to overflow.
    if not outputs.isfinite().all() or outputs.abs().mean() > 1e4:
        return "diverged"
    answers = outputs[outputs.std(dim=1) > 0].argmax(dim=1).unique()
    is_common = len(answers) == 1 and (labels == answers[0]).float().mean() >= _COMMON_CLASS
    return "ok" if len(answers) > 1 or is_common else "collapsed"
