"""A network's job as certificates see it."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gbench.certificates.compression.modules import ModuleCode
from gbench.certificates.problem import DescriptionCode, Unseen
from gbench.certificates.risks import Losses, tally
from gbench.core.files import Arrays, Json
from gbench.core.generators import seeded
from gbench.core.modules import load_module_arrays, outputs_of
from gbench.core.seeds import permutation
from gbench.core.stats import Moments
from gbench.job.frozen import with_frozen, without_frozen
from gbench.job.job import Job
from gbench.job.problem import JobProblem
from gbench.networks.datasets.dataset import Labels, Split
from gbench.networks.datasets.lists import Lists, list_bits
from gbench.networks.datasets.spec import UNCHANGED, Standardisation
from gbench.networks.description import StackCode
from gbench.networks.margins import (
    Examples,
    Input,
    Restricted,
    errors_at,
    errors_on,
    margins_of,
    with_input,
)
from gbench.networks.risks import ERROR
from gbench.networks.samples import Samples
from gbench.networks.sequences import unrolled
from gbench.networks.standardising import TableCode, corrected, rows_to_set_aside
from gbench.networks.training.fronts import Front
from gbench.networks.training.frozen import find_front, start_training
from gbench.networks.training.trainer import Trainer
from gbench.training.checkpoint import Checkpointer
from gbench.training.validation import Validation


class NetworkProblem(JobProblem):
    """What a certificate may use of a network's job: its samples, models, training and losses.

    Its `initial` model takes standardised inputs, and every predictor takes plain ones, which are
    not yet standardised.
    """

    def __init__(self, job: Job, samples: Samples) -> None:
        super().__init__(job, [ERROR])
        self.samples, self.config = samples, samples.config

    @property
    def m(self) -> int:
        return self.config.sample_size

    @property
    def classes(self) -> int:
        return self.samples.classes

    @property
    def standardisation(self) -> Standardisation:
        return self.samples.standardisation

    @property
    def examples(self) -> Examples:
        """The m samples on the job's device, not yet standardised."""
        return self.samples.examples

    @property
    def set_aside(self) -> int:
        """How many of the first samples a method may standardise by, and then not count.

        It is a tenth of a table's samples, up to 200, if its columns are standardised, or else 0.
        """
        return rows_to_set_aside(self.standardisation, self.m)

    def part(self, start: int = 0, end: int | None = None) -> Examples:
        """Returns the `examples` from `start` to `end` of an order that the job's seed fixes.

        Asked for all of them, it returns them in the order in which they were drawn.
        """
        if not start and end is None:
            return self.examples
        return self.examples.take(torch.from_numpy(self._order[start:end]).to(self.job.device))

    def standardisation_from(self, count: int) -> Standardisation:
        """Returns the (mean, spread) that `part(end=count)` gives, or the job's own for 0."""
        if not count:
            return self.standardisation
        return self.config.dataset.standardisation(self.part(end=count).images.cpu().numpy())

    def before_and_after(self) -> tuple[nn.Module, nn.Module]:
        """Returns the untrained and the trained model, both of which take plain inputs.

        Both start with the same standardisation. If samples are `set_aside` it comes from those,
        and a `Correction` follows, which takes the trained model's inputs on to the job's own.
        """
        rough, models = self.standardisation_from(self.set_aside), self.job
        if not self.set_aside:
            return with_input(models.initial(), rough), models.usable()
        return (
            corrected(models.initial(), rough, rough),
            corrected(models.trained(), rough, self.standardisation),
        )

    def fit(self, count: int, checkpoints: Checkpointer) -> tuple[Arrays, Json]:
        """Trains a fresh network on the first `count` samples, and returns its weights and notes.

        The samples are in the order of `part`, with every member of their groups. The notes hold
        the standardisation and, if those samples lack a class or a table's category, the `Lists` of
        what they have. Both come from those samples alone.
        """
        config, train, whole = self.config, self.samples.drawn.train, self.config.dataset.data
        part, notes = train.take(train.members(self._order[:count])), dict[str, Any]()
        choosing = self.samples.drawn.aside.get("validation")
        if not (whole.is_published or (lists := Lists.of(whole, part)).are_whole(whole)):
            part, notes["lists"] = lists.applied(part, whole.classes), vars(lists)
            choosing = choosing and lists.applied(choosing, whole.classes)
        standardisation = config.dataset.standardisation(part.images, customary=False)
        network = self._new_model(notes).to(self.job.device)
        data = self.samples.on_device(part).standardised(*standardisation)
        trainer = self.trainer(network, data)
        validation = self.validation(trainer, checkpoints, standardisation, choosing)
        trainer.run(checkpoints, validation=validation)
        weights, omitted = without_frozen(network, self.job.stored_weights)
        return weights, notes | omitted | {"standardisation": standardisation}

    def trainer(self, network: nn.Module, data: Examples) -> Trainer:
        """Returns the job's trainer for one of its networks, on the standardised `data`."""
        config = self.config
        trainer = config.cnn.trainer(network, data, config.train, self.seed, config.backend)
        if trainer.front and self._front:
            trainer.front = self._front.on(network, data.images) or trainer.front
        return trainer

    def outputs(self, model: nn.Module, inputs: Tensor) -> Tensor:
        """Returns `outputs_of(model, inputs)`, for a model and inputs on the job's device.

        If the model has the job's frozen front, that runs only on samples that it has not yet seen.
        """
        first, *others = unrolled(model) or [model]
        network = nn.Sequential(*others) if isinstance(first, Input) else model
        if self._front is None or (front := self._front.on(network, inputs)) is None:
            return outputs_of(model, inputs)
        return front.evaluate(inputs if network is model else first(inputs))

    @cached_property
    def _front(self) -> Front | None:
        start_training(network := self.job.new_model().to(self.job.device))
        return find_front(network, self.samples.seen.images[:4]) if self.m > 1 else None

    def validation(
        self,
        trainer: Trainer,
        checkpoints: Checkpointer,
        standardisation: Standardisation,
        split: Split | None,
    ) -> Validation | None:
        """Returns a `Validation` that checks the trainer's network by its error on `split`.

        The split's inputs are standardised by `standardisation`. With no split it returns None.
        """
        if split is None:
            return None
        inputs = self.samples.on_device(split).standardised(*standardisation).images

        def error() -> float:
            return errors_on(trainer.outputs(inputs), split).mean

        checks = trainer.schedule.checks
        return Validation(trainer.network, error, checks, trainer.settings, checkpoints)

    def fitted(self, weights: Arrays, notes: Json) -> nn.Module:
        """Rebuilds the network that `fit` returned, as a predictor for plain inputs."""
        weights = with_frozen(weights, notes, self.job.stored_weights)
        load_module_arrays(network := self._new_model(notes), weights)
        network = with_input(network.eval(), notes["standardisation"])
        if "lists" not in notes:
            return network
        return Restricted(network, **notes["lists"], total=self.classes)

    def _new_model(self, notes: Json) -> nn.Module:
        if "lists" not in notes:
            return self.job.new_model()
        lists = Lists(**notes["lists"])
        with seeded(self.seed, "initial weights"):
            shape = (len(lists.columns), *self.samples.shape[1:])
            return self.config.cnn.new(shape, max(2, len(lists.classes)))

    def list_bits(self, start: int) -> int:
        """Returns the bits that pay for the classes and categories that only counted samples have.

        The samples from `start` on, in the order of `part`, are those that a certificate counts. It
        must pay for what the model's shape learnt from them alone. A well-known set's classes are
        known beforehand, and cost nothing.
        """
        spec, data, train = self.config.dataset, self.config.dataset.data, self.samples.drawn.train
        if data.is_published:
            return 0
        places = self._order.argsort()[train.units] - start
        counted = np.flatnonzero(places >= 0)
        # The lists were read before the job drew its rows, and before any label noise.
        pool = data.train + data.test if spec.split == "random" else data.train
        rows = spec.rows(self.config.m, self.seed)[0][counted]
        free = np.setdiff1d(np.arange(len(pool.labels)), rows)
        return list_bits(data, pool.take(free), pool.take(rows), places[counted])

    def losses(self, model: nn.Module, start: int = 0, end: int | None = None) -> Losses:
        """Returns the model's losses for each risk, on `part(start, end)`."""
        data = self.part(start, end)
        return tally(self.risks, self._outputs(model, data), data.labels)

    def test_losses(self, model: nn.Module) -> Losses:
        """Returns the model's losses for each risk on the test set.

        A group's error is the mean of its members' errors. Any other risk takes one member.
        """
        return self._losses_on(self.samples.drawn.test, model)

    def unseen(self, **which: Any) -> Unseen:
        """Returns the test samples, or a search's held-out ones if `which` has the key `holdout`.

        No value in `which` is read. Each group gives one member.
        """
        drawn = self.samples.drawn
        whole = drawn.aside["holdout"] if "holdout" in which else drawn.test
        split = whole.take(whole.representatives(self.seed))
        losses, label = partial(self._losses_on, split), split.digest[:8]
        return Unseen(self, label, {"samples": split.digest}, losses, {})

    def _losses_on(self, test: Split, model: nn.Module) -> Losses:
        data = self.samples.on_device(test)
        outputs, rows = self._outputs(model, data), test.representatives(self.seed).tolist()
        # Classes that only test rows have get no output.
        unknown = max(0, int(test.labels.max()) + 1 - outputs.shape[1])
        padded = nn.functional.pad(outputs[rows], (0, unknown), value=-torch.inf)
        found = tally(self.risks, padded, data.labels[rows])
        return found | {ERROR.name: errors_on(outputs, test)}

    def disagreement(self, model: nn.Module) -> Moments:
        """Returns the moments of the 0-1 loss of answering otherwise than the job's trained model.

        The inputs are those of `dataset.unlabelled`, or else the test set's, one for each group. A
        tie in the trained model's outputs counts as a disagreement.
        """
        spec, own = self.config.dataset, self.config.dataset.unlabelled_inputs
        test = own.scaled(spec.chosen_scaling) if own else self.samples.drawn.test
        data = self.samples.on_device(test.take(test.representatives(self.seed)))
        answers = self._outputs(model, data).argmax(dim=1)
        return errors_at(margins_of(self._outputs(self.job.usable(), data), answers))

    def description_code(self) -> DescriptionCode:
        """Returns the prefix code in which compression writes out this job's network."""
        samples = self.samples
        if architecture := self.config.cnn.described_as(samples.shape, samples.classes):
            return StackCode(architecture, self.job.trained, samples, self.checkpoints)
        written_out = ModuleCode(self.job.usable, self._blank)
        if not self.set_aside:
            return written_out
        pair = self.before_and_after
        return TableCode(
            written_out, ModuleCode(lambda: pair()[1], lambda: pair()[0]), self.set_aside
        )

    def _blank(self) -> nn.Module:
        """Returns the initial model, behind an `Input` of mean 0 and spread 1 if the job has one.

        That layer makes room for the job's standardisation, which a description must pay for.
        """
        mean, spread = self.standardisation
        if (mean, spread) == UNCHANGED:
            return self.initial()
        return nn.Sequential(Input(np.zeros_like(mean), np.ones_like(spread)), self.initial())

    @cached_property
    def _order(self) -> Labels:
        return permutation(self.m, self.seed, "hold-out")

    def _outputs(self, model: nn.Module, data: Examples) -> Tensor:
        with seeded(self.seed, "predictions"):  # a randomised predictor draws its weights
            return self.outputs(model.to(self.job.device), data.images)
