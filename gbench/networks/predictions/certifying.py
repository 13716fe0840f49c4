"""From a model with its inputs, from predictions, or from a file of them, to a certificate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gbench.core.words import listed
from gbench.errors import InputError, require
from gbench.networks.datasets.dataset import Split
from gbench.networks.datasets.labels import one_each, sorted_numbers
from gbench.networks.predictions import models
from gbench.networks.predictions.answers import Answers, answers_of, logits_of
from gbench.networks.predictions.certificate import BALANCED, Certificate, limits_from
from gbench.networks.predictions.classes import declared, with_labels
from gbench.networks.predictions.counting import counts_of, risk_options
from gbench.networks.predictions.repeats import Repeats
from gbench.networks.predictions.table import PredictionTable

_MOST_TRIED = 10**12


@dataclass(kw_only=True)
class Request:
    """The settings of a certificate, named as in `gbench.certify`. Making one checks them."""

    delta: float
    risks: Sequence[str] = ()
    threshold: float | None = None
    classes: Sequence[Any] = ()
    tried: int = 1
    independent: bool = False
    config_dir: Path | None = None

    def __post_init__(self) -> None:
        require(0 < self.delta < 1, f"delta must lie between 0 and 1, not {self.delta:g}.")
        require(
            1 <= self.tried <= _MOST_TRIED and self.tried % 1 == 0,
            f"tried must be a whole number from 1 to {_MOST_TRIED:.0e}, not {self.tried}.",
        )
        self.tried = int(self.tried)
        self._classes = declared(self.classes)
        self._options = risk_options(self.risks, self.config_dir)

    def of_file(
        self, path: Path, label: str, predictions: Sequence[str], group: str | None
    ) -> Certificate:
        """Certifies the predictions in a table, which has a row for each sample.

        `label`, `predictions` and `group` name its columns. Several `predictions` are a score for
        each class. With `group`, one row of each group counts. It refuses rows that are marked as
        training rows and, unless `independent`, rows that seem to belong together.
        """
        require(path.is_file(), f"{path} is not a file.")
        try:
            table = PredictionTable.read(path, label, predictions, group)
            labels = table.labels(self._classes)
            predicted = table.predicted(self._classes, are_scores=self.threshold is not None)
            answers = answers_of(predicted, labels, self.threshold, self._classes)
            table.check_order(answers.classes)
            table.check_rows(answers, independent=self.independent)
            return self._certificate(answers, table.groups(), source=table.source())
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def of_predictions(self, predictions: Any, labels: Any, groups: Any) -> Certificate:
        """Certifies predictions that were made elsewhere. It cannot check their inputs.

        Args:
            predictions: Classes [m], scores [m, classes], or one score [m] for the class 1.
            labels: The true classes [m], or one-hot rows.
            groups: Each sample's group [m], or None.
        """
        require(labels is not None, "Give the labels that go with the predictions.")
        arrays = models.as_array(predictions), models.as_array(labels)
        return self._certificate(answers_of(*arrays, self.threshold, self._classes), groups)

    def of_model(self, model: Any, inputs: Any, labels: Any, groups: Any) -> Certificate:
        """Runs a model and certifies it, after checks for copies and for effects of the batch.

        Args:
            model: A module, a function, or an object with `predict`.
            inputs: The m held-out inputs, or a DataLoader or Dataset that has their labels too.
            labels: The true classes [m], or None with a loader.
            groups: Each sample's group [m], or None.
        """
        require(inputs is not None, "Give the inputs and their labels, or a DataLoader.")
        require(
            groups is None or labels is not None,
            "group needs inputs and labels in its own order, which a DataLoader may not keep.",
        )
        is_asserted, repeats = self.independent or groups is not None, Repeats()
        has_users_risk = any(option.origin.source for option in self._options)
        outputs, chances, seen, checks = [], [], [], list[str]()
        for batch, own in models.batches_of(inputs, labels):
            if not is_asserted:
                repeats.add(batch)
            outputs.append(models.predictions_of(model, batch))
            seen.append(own)
            if has_users_risk and hasattr(model, "predict_proba"):
                chances.append(models.predictions_of(model.predict_proba, batch))
            checks = checks or [models.check_each_alone(model, batch, outputs[-1])]
        require(outputs, "There are no samples.")
        labels = np.concatenate(seen)
        classes = self._classes or with_labels(declared(models.known_to(model)), labels)
        answers = answers_of(np.concatenate(outputs), labels, self.threshold, classes)
        if chances and answers.classes[: chances[0].shape[1]] == declared(models.known_to(model)):
            unknown = len(answers.classes) - chances[0].shape[1]
            padded = np.pad(np.concatenate(chances), ((0, 0), (0, unknown)))
            answers = replace(answers, logits=logits_of(padded))
        if not is_asserted:
            checks.append(repeats.check(answers.labels))
        return self._certificate(answers, groups, checks)

    def _certificate(
        self, answers: Answers, groups: Any, checks: Sequence[str] = (), source: str = ""
    ) -> Certificate:
        """Computes the limits, from one sample of each group if there are `groups`.

        `checks` are sentences on what gbench has checked, and `source` is one on a file's columns.
        """
        fingerprint, notes = answers.sha256(), [source, answers.reading]
        if groups is not None:
            (numbers,), _ = sorted_numbers([one_each(models.as_array(groups), "groups")])
            require(len(numbers) == len(answers.labels), "give one group for each sample.")
            answers = answers.take(Split(numbers, answers.labels, numbers).representatives(seed=0))
        counts = counts_of(answers, self._options)
        limits = limits_from(counts, self.delta / self.tried, "balanced")
        if any(x.name == BALANCED and x.origin.source is None for x in self._options):
            notes.append(f"The balanced error is the mean over {listed(answers.classes, 20)}.")
        else:
            limits = {name: limit for name, limit in limits.items() if name in counts}
        return Certificate(
            certificate=limits["error"],
            delta=self.delta,
            samples=len(answers.labels),
            risks=limits,
            assumptions=self._assumptions(checks, has_groups=groups is not None),
            counts=counts,
            predictions_sha256=fingerprint,
            tried=self.tried,
            notes=list(filter(None, notes)),
            balanced_by="balanced",
        )

    def _assumptions(self, checks: Sequence[str], *, has_groups: bool) -> list[dict[str, str]]:
        unit = "groups, of which each gave one sample," if has_groups else "samples"
        is_asserted = self.independent or has_groups
        unseen = "Training, tuning and the choice of this model never saw them"
        if self.tried > 1:
            unseen = f"This model is one of {self.tried:,} that were all fixed without them"
        # No check can show that an assumption holds, so each check is a statement of its own.
        statements = {
            f"The {unit} are independent draws": "asserted" if is_asserted else "unchecked",
            "Each prediction depends on its own input alone": "unchecked",
            unseen: "unchecked",
            "They come from the distribution on which the model will be used": "unchecked",
        } | dict.fromkeys(checks, "checked")
        return [{"statement": f"{text}.", "status": status} for text, status in statements.items()]
