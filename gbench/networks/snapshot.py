"""A network at one moment of its training, with whatever has been computed on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from gbench.bounds.catalogue import Bound
from gbench.core import progress
from gbench.core.files import Json
from gbench.job.evaluators import Score
from gbench.measures import Subject
from gbench.networks.columns import CNN
from gbench.networks.margins import errors_by_group, errors_on, margins_of
from gbench.networks.samples import Samples
from gbench.networks.scoring import Scoring, scoring_of


@dataclass
class Snapshot:
    """Computes a network's scores on a job's samples, from outputs that are computed only once.

    `initial` is the network before training. `outputs` maps all the standardised inputs [m, ...] of
    a set to the network's outputs [m, classes].
    """

    samples: Samples
    network: nn.Module
    initial: nn.Module
    outputs: Callable[[Tensor], Tensor]

    @cached_property
    def train_outputs(self) -> Tensor:
        with progress.portion(0, 0.8):
            return self.outputs(self.samples.seen.images)

    @cached_property
    def test_outputs(self) -> Tensor:
        with progress.portion(0.8, 1):
            return self.outputs(self.samples.unseen.images)

    @property
    def _prior(self) -> nn.Module | None:
        """The initial network, or None if its weights may have seen the data."""
        return None if self.samples.config.doubts().weights else self.initial

    @cached_property
    def scoring(self) -> Scoring:
        config, counted = self.samples.config, self.samples.counted
        data = self.samples.seen.take(counted)
        margins = margins_of(self.train_outputs[counted], data.labels)
        scoring = scoring_of(
            self.network, self._prior, data.images, margins, gamma=config.gamma, delta=config.delta
        )
        if config.dataset.chosen_scaling == "standard":
            caveat = "the inputs' mean and spread come from the training images"
            scoring = replace(scoring, caveat=caveat)
        return scoring

    def subject(self, *, of_bounds: bool = False) -> Subject:
        """Returns the `Subject` of measures: the network, its initial weights and its training set.

        With `of_bounds`, it has only one member of each group, and no initial weights if those may
        have seen the data.
        """
        config, rows = self.samples.config, self.samples.counted if of_bounds else slice(None)
        data = self.samples.seen.take(rows)
        return Subject(
            self.network,
            self._prior if of_bounds else self.initial,
            data=lambda: (data.images, data.labels),
            seed=config.seed,
            outputs=lambda: self.train_outputs[rows],
            loss=config.train.loss_function(),
        )

    def errors(self) -> Score:
        """Returns the train and test error, the latter's interval, `gap` and `gap_se`."""
        drawn = self.samples.drawn
        train = errors_on(self.train_outputs, drawn.train)
        return Score.of_errors(train, errors_on(self.test_outputs, drawn.test))

    def margins(self) -> Score:
        """Returns the columns `gamma`, `margin_error`, `rho` and `pixel_energy`.

        The margin error is the share of training samples whose margin is not above `gamma`. The
        last two are the norms of `NetworkFacts`, or None if bounds cannot read the network's
        layers.
        """
        scoring, facts = self.scoring, None if self.scoring.obstacle else self.scoring.facts
        norms = {"rho": facts and facts.rho, "pixel_energy": facts and facts.pixel_energy}
        return Score({"gamma": scoring.gamma, "margin_error": scoring.margin_error, **norms})

    def loss(self) -> Score:
        """Returns `train_loss`, and as `constant_error` the test error of a constant answer.

        That answer is the training set's commonest class. Under label noise it adds
        `clean_test_error`, the network's error on the clean test labels.
        """
        config, drawn = self.samples.config, self.samples.drawn
        loss = config.train.loss_function()(self.train_outputs, self.samples.seen.labels)
        train, test = drawn.train, drawn.test
        commonest = np.bincount(train.labels, 1 / np.bincount(train.units)[train.units]).argmax()
        constant = errors_by_group(torch.from_numpy(test.labels == commonest), test.units)
        score = Score({"train_loss": float(loss), "constant_error": constant.mean})
        if config.dataset.label_noise:
            clean = replace(test, labels=drawn.clean_test_labels)
            score.columns["clean_test_error"] = errors_on(self.test_outputs, clean).mean
        return score

    def line(self) -> Json:
        """Returns a line of history.csv: the errors, the training loss, the margins and the bounds.

        It has gbench's own bounds only, so that a user's bound cannot hold up the training, and
        none if the samples are in doubt.
        """
        config, row = self.samples.config, self.errors().columns
        row["train_loss"] = self.loss().columns["train_loss"]
        if not config.doubts().samples:
            for name, bound in Bound.available(CNN.kind).items():
                row |= Score.of_bound(name, self.scoring.score(bound)).columns
        return CNN.completed(row | self.margins().columns | {"delta": config.delta})
