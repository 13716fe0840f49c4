"""A classifier job's settings, identity, needs and evaluators."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import field_validator
from typing_extensions import override

from gbench.bounds import NotApplicable
from gbench.certificates.catalogue import method_named
from gbench.core.files import Json
from gbench.core.settings import Count, Neutral, Role
from gbench.errors import InputError, require
from gbench.job.config import Content, Doubts, JobConfig, Memory, Work
from gbench.job.evaluators import Evaluator
from gbench.job.shared_evaluators import (
    bound_evaluators,
    certificate_evaluators,
    measure_evaluators,
)
from gbench.networks.datasets.dataset import Shape
from gbench.networks.datasets.spec import DatasetSpec
from gbench.networks.models.spec import NetworkSize, NetworkSpec
from gbench.networks.training.settings import Schedule, Training
from gbench.plugins.components import input_cache, loading

# Seconds on the core of `Work`, which `python -m benchmarks estimates` sets against real runs.
_FLOP_S = 0.6e-11  # a floating-point operation in torch
_FUSED_FLOP_S = 0.5e-11  # the same in our kernel
_VALUE_S = 1e-9  # a value that torch moves through memory
_WEIGHT_S = 1e-9  # a weight's update
_CALL_S = 2e-5  # a call from Python
_SETUP_S = 0.5  # loading the data, and writing the files
_STEP_PASSES = 3  # a step's forward and backward pass, in forward passes
_STEP_CALLS, _OPERATION_CALLS = 5, 4  # of a step, and of each of the network's operations in it
_FUSED_CALLS = 0.2  # the share of the latter that is left with our kernel
_ALL_MEASURES = 0.7  # measures=all, as a share of training
_SHOWN_CLASSES = 20
PROBED = 10_000  # the most training samples on which a quick look at a network is taken
_SET_ASIDE = {"validation": "for validation", "holdout": "held out for the certificate"}
_REACH = 2.2  # the pixels that our kernel computes, for each of the image's that is not blank


class Config(JobConfig):
    """The settings of a job that trains one network on m samples of one data set.

    An `m` of None takes the whole training set.
    """

    kind = "network"

    m: Count | None
    gamma: Annotated[float | Literal["auto"], Role.SCORING]
    measures: Annotated[tuple[str, ...], Role.SCORING, Neutral(("none",))] = ("none",)
    cnn: Annotated[NetworkSpec, loading(NetworkSpec)]
    dataset: Annotated[DatasetSpec, loading(DatasetSpec)]
    train: Training

    @field_validator("gamma", mode="before")
    @classmethod
    def _margin(cls, gamma: Any) -> Any:
        if gamma == "auto":
            return gamma
        require(type(gamma) in (int, float), f"gamma must be a number or auto, not {gamma!r}.")
        require(1e-30 <= gamma <= 1e30, f"gamma must lie between 1e-30 and 1e30, not {gamma}.")
        return float(gamma)

    @property
    def sample_size(self) -> int:
        return self.m or self.dataset.data.train.size

    @property
    def training_rows(self) -> int:
        """The number of training rows: m, or all members of the m groups if there are groups."""
        if self.dataset.data.train.groups is None:
            return self.sample_size
        return len(self.dataset.rows(self.m, self.seed)[0])

    @property
    def test_size(self) -> int:
        data = self.dataset.data
        unused = data.train.size - self.sample_size
        return data.test.size + (unused if self.dataset.split == "random" else 0)

    @property
    def schedule(self) -> Schedule:
        return self.train.schedule(self.training_rows)

    def outline(self) -> NetworkSize:
        """Returns the network's size for this data set's inputs and classes."""
        return self.cnn.outline(self.dataset.data.shape, self.dataset.data.classes)

    @override
    def content(self, folder: Path | None = None) -> Content:
        self.dataset.check(self.m)
        data = self.dataset.data
        content = {"train": f"{data.train.digest}/{data.classes}", "test": data.test.digest}
        if "validation" in data.aside:
            content["validation"] = data.aside["validation"].digest
        if "holdout" in data.aside:  # like the test set, it decides no weight
            content["test"] += f"/{data.aside['holdout'].digest}"
        return content | ({"pool": data.test.digest} if self.dataset.split == "random" else {})

    @override
    def check(self) -> None:
        super().check()
        require(
            self.dataset.split == "given" or (self.certify != "fresh" and self.look is None),
            "A search and certify=fresh need test samples that nothing has seen, and "
            "dataset.split=random may train on any. Leave it out.",
        )
        require(
            (self.outline().fused and not self.train.own) or self.backend != "fused",
            f"cnn={self.cnn.name} has no fused kernel at these settings. Use backend=auto.",
        )
        data = self.dataset.data
        if self.cnn.origin.source or getattr(self.cnn, "batch_norm", False):
            batch = min(self.train.batch_size, self.training_rows)
            self.cnn.check_batch(batch, data.shape, data.classes)
        self.cnn.check_training(self.train)
        if self.train.augment != "none":
            self.train.try_augmentation(data.shape)
        for option in self.own_risks:
            option.check(data.classes, outputs=data.classes)
        if self.certify:
            _check_certifiable(self.certify, self.cnn, data.shape, data.classes)

    @override
    def tried(self) -> Self:
        dataset = self.dataset
        if dataset.aside != (aside := (self.validation, self.reserved)):
            dataset = dataset.changed(aside=aside)
        data = dataset.data
        if self.cnn.takes_tokens(data.shape, data.classes):
            require(
                dataset.scaling != "standard" and data.are_whole,
                f"cnn={self.cnn.name} takes whole numbers, such as token ids. It needs a data set "
                "of those, and no dataset.scaling.",
            )
            dataset = dataset.changed(scaling="none")
        cnn = self.cnn.tried(self.cnn.findings(data.shape, data.classes))
        train = self.train.tried(data.classes, data.shape)
        return self.model_copy(update={"cnn": cnn, "dataset": dataset, "train": train})

    @property
    @override
    def training(self) -> Training:
        return self.train

    @override
    def class_names(self) -> list[str]:
        return self.dataset.data.names

    @override
    def doubts(self, folder: Path | None = None) -> Doubts:
        data = self.dataset.data
        if self.cnn.origin.source is None:
            return Doubts(data.doubt, self.train.doubt(self.cnn))
        from gbench.networks.head_start import head_start

        cause = "" if self.cnn.pretrained_elsewhere else head_start(self.cnn, self.dataset)
        weights = self.cnn.doubt(data.shape, data.classes, cause=cause)
        return Doubts(data.doubt, weights or self.train.doubt(self.cnn))

    @override
    def notes(self, folder: Path | None = None) -> list[str]:
        data, names = self.dataset.data, self.class_names()
        shown = names if len(names) <= _SHOWN_CLASSES else [*names[:_SHOWN_CLASSES], "..."]
        sizes = f"{data.train.size:,} training and {data.test.size:,} test"
        rows = f"{len(data.train.labels):,} and {len(data.test.labels):,} samples"
        sizes += " samples" if data.train.groups is None else f" groups, with {rows}"
        summary = f"{data.name} has {len(names)} classes ({', '.join(shown)}), {sizes}."
        aside = [f"{part.size:,} {_SET_ASIDE[name]}" for name, part in data.aside.items()]
        return [summary + f" It also has {' and '.join(aside)}." * bool(aside), *data.notes]

    @override
    def model_identity(self) -> Json:
        identity, train = super().model_identity(), self.train
        identity["m"] = self.sample_size
        reached = [epoch for epoch in train.milestones if epoch < (train.epochs or 0)]
        identity["train"]["milestones"] = sorted(reached)
        if train.epochs is None:  # so that a better rule for the schedule trains again
            identity["schedule"] = [self.schedule.steps, *self.schedule.milestones]
        return identity

    @override
    def columns(self) -> Json:
        settings, schedule = self.cnn.dump(), self.schedule
        sizes = {key: settings.get(key) for key in ("depth", "width")}
        return {key: size if type(size) is int else None for key, size in sizes.items()} | {
            "m": self.sample_size,
            "n_params": self.outline().n_params,
            "cnn": self.cnn.name,
            "dataset": self.dataset.data.name,
            "classes": self.dataset.data.classes,
            "test_samples": self.test_size,
            "split": self.dataset.split,
            "weight_decay": self.train.applied_decay,
            "epochs": -(-schedule.steps // schedule.steps_an_epoch),
            "stop_loss": self.train.stop_loss,
            "precision": self.train.precision,
        }

    @override
    def memory(self, folder: Path | None = None) -> Memory:
        outline, batch = self.outline(), max(64, min(self.train.batch_size, self.training_rows))
        # A weight is held with its gradient, momentum and initial value, and in float64 for norms.
        model = 56 * outline.n_params + 4 * batch * outline.values
        data = 9 * (self.training_rows + self.test_size) * math.prod(self.dataset.data.shape)
        what = f"cnn={self.cnn.name} with {outline.n_params:,} weights"
        fix = "Lower cnn.width or train.batch_size." if model > data else "Lower m."
        return Memory(2**29 + model + data, what, fix)

    @override
    def work(self, folder: Path | None = None) -> Work:
        outline, schedule, m = self.outline(), self.schedule, self.training_rows
        forward = outline.flops * _FLOP_S + outline.values * _VALUE_S
        fast, per_operation = forward, float(_OPERATION_CALLS)
        if outline.after_front is not None and self.train.augment == "none":
            fast -= (outline.flops - outline.after_front) * _FLOP_S
        is_fused = outline.fused and self.backend != "torch" and self.train.suits_kernel
        if is_fused:
            inked = float((self.dataset.data.train.images[:256] != 0).mean())
            reached = 1 if self.dataset.chosen_scaling == "standard" else min(1, _REACH * inked)
            fast = outline.fused * reached * _FUSED_FLOP_S
            per_operation *= _FUSED_CALLS
        calls = _CALL_S * (per_operation * outline.operations + _STEP_CALLS)
        epochs = schedule.steps / schedule.steps_an_epoch
        training = epochs * m * _STEP_PASSES * fast + schedule.steps * outline.n_params * _WEIGHT_S
        a_line = min(m, PROBED) + self.validation * m if self.validation else m + self.test_size
        history = (len(self.recorded_steps()) - 1) * a_line
        passes = 2.0 * (m + self.test_size) + (0 if self.train.stop_loss is None else epochs * m)
        repeats = (2 if self.certify else 1) + (_ALL_MEASURES if "all" in self.measures else 0)
        fix = "lower cnn.width, train.epochs or m, or use scale=converged"
        return Work(
            repeats * (training + history * fast + passes * forward),
            _SETUP_S + repeats * (schedule.steps + (history + passes) / 256) * calls,
            fix,
            may_end_early=bool(self.train.stop_loss or self.train.patience),
            kernels=Path(__file__).with_name("kernels") if is_fused else None,
        )

    def recorded_steps(self) -> set[int]:
        """Returns the training steps for which history.csv has a line.

        With a validation set they are the steps of its checks. Otherwise they are epochs 0, 1, 2,
        4, 8 and so on, every 25th and the last. If `train.epochs` does not set the run's length,
        they are its start, each twelfth of it and three early steps.
        """
        if self.validation:
            return self.schedule.checks
        steps, an_epoch = self.schedule.steps, self.schedule.steps_an_epoch
        if self.train.epochs is None or self.train.updates is not None:
            early = (steps >> halvings for halvings in range(3, 6))
            return {*early, *(steps * twelfths // 12 for twelfths in range(13))}
        epochs = {0, *(2**power for power in range(21)), *range(25, self.train.epochs, 25)}
        return {min(steps, epoch * an_epoch) for epoch in epochs}

    @override
    def evaluators(self, content: Content, folder: Path | None = None) -> list[Evaluator]:
        test, margin, doubts = {"test": content["test"]}, {"gamma": self.gamma}, self.doubts()
        chosen = margin | ({"delta": self.delta} if self.gamma == "auto" else {})
        revision = int(self.gamma == "auto")  # of the rule that chooses the margin
        # Only the bounds that measure a distance from the initial weights need those to be sound.
        of_bounds = margin | ({"initial": "unknown"} if doubts.weights else {})
        return [
            Evaluator("errors", lambda job: job.final.errors(), test),
            Evaluator("loss", lambda job: job.final.loss(), test, version=2, required=False),
            Evaluator("margins", lambda job: job.final.margins(), chosen, 1 + revision),
            *bound_evaluators(self, of_bounds, doubts.samples, revision),
            *measure_evaluators(self, self.measures),
            *certificate_evaluators(self, test | self._unlabelled(), doubts),
        ]

    def _unlabelled(self) -> Json:
        inputs = self.dataset.unlabelled_inputs
        require(
            not inputs or not (self.look or self.certify in (None, "fresh")),
            "dataset.unlabelled carries a certificate over from its own predictor to the trained "
            "network, so it needs a method that has one, such as certify=holdout outside a search.",
        )
        return {"unlabelled": [self.dataset.unlabelled, inputs.digest]} if inputs else {}


@input_cache
def _check_certifiable(method: str, network: NetworkSpec, shape: Shape, classes: int) -> None:
    if method_named(method).takes_every_builtin and not network.origin.source:
        return
    certifier: Any = method_named(method).function
    try:
        certifier.check(lambda: network.skeleton(shape, classes))
    except NotApplicable as reason:
        raise InputError(f"certify={method} is not for cnn={network.name}: {reason}.") from None
