"""From a model with its inputs, from predictions, or from a file of them, to a certificate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gbench.errors import InputError, require
from gbench.networks.predictions import models
from gbench.networks.predictions.answers import Answers, answers_of, logits_of
from gbench.networks.predictions.certificate import Certificate
from gbench.networks.predictions.classes import declared, with_labels
from gbench.networks.predictions.counting import Circumstances, certificate_for, risk_options
from gbench.networks.predictions.repeats import Repeats
from gbench.networks.predictions.table import PredictionTable

_MOST_TRIED = 10**12


@dataclass(kw_only=True)
class Request:
    """What to certify, by the arguments of `gbench.certify`. Making one checks them."""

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
        self._classes = declared(self.classes)
        self._options = risk_options(self.risks, self.config_dir)

    def of_file(
        self, path: Path, label: str, predictions: Sequence[str], group: str | None
    ) -> Certificate:
        """From the columns with these names. Several `predictions` are a score for each class."""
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
        """With no inputs to look at, nothing can be checked."""
        require(labels is not None, "Give the labels that go with the predictions.")
        arrays = models.as_array(predictions), models.as_array(labels)
        return self._certificate(answers_of(*arrays, self.threshold, self._classes), groups)

    def of_model(self, model: Any, inputs: Any, labels: Any, groups: Any) -> Certificate:
        """Runs the model, and checks what can be checked."""
        require(inputs is not None, "Give the inputs and their labels, or a DataLoader.")
        require(
            groups is None or labels is not None,
            "group needs inputs and labels in its own order, which a DataLoader may not keep.",
        )
        is_asserted, repeats = self.independent or groups is not None, Repeats()
        wants_scores = any(x.origin.source for x in self._options) and hasattr(
            model, "predict_proba"
        )
        outputs, chances, seen, checks = [], [], [], list[str]()
        for batch, own in models.batches_of(inputs, labels):
            if not is_asserted:
                repeats.add(batch)
            outputs.append(models.predictions_of(model, batch))
            seen.append(own)
            if wants_scores:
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
        groups = None if groups is None else models.as_array(groups)
        origin = Circumstances(groups, self.independent, int(self.tried), checks, source)
        return certificate_for(answers, self._options, self.delta, origin)
