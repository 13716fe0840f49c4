"""Sets a classifier's answers beside the labels, whether they are classes, scores or one score."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gbench.core.tables import NUMBER
from gbench.core.words import listed
from gbench.errors import require
from gbench.networks.datasets.dataset import Labels
from gbench.networks.datasets.labels import Array, is_one_hot, one_each
from gbench.networks.predictions import classes as naming
from gbench.networks.predictions.classes import NO_CLASS

_MOST_STRAY_ANSWERS = 10  # such as "unsure", or a class that no label happens to have
_ROUNDING = 0.02  # by which probabilities that were saved with two decimals may miss a sum of 1
_RESIDUE = 1e-6  # by which arithmetic may take a probability out of [0, 1]


@dataclass(frozen=True)
class Answers:
    """Each sample's class and the class that was predicted, as indices into `classes`.

    A prediction is -1 (`NO_CLASS`) for a tie, or for an answer that is none of the classes.
    """

    classes: tuple[str, ...]
    labels: Labels
    predicted: Labels
    reading: str  # a sentence on what the predictions were taken for
    # [samples, classes], whose softmax is the classifier's probabilities, if those are known.
    logits: Array | None = None

    def take(self, rows: Labels) -> "Answers":
        """Returns the answers for the samples with these indices."""
        logits = None if self.logits is None else self.logits[rows]
        return replace(
            self, labels=self.labels[rows], predicted=self.predicted[rows], logits=logits
        )

    def sha256(self) -> str:
        """Returns the SHA-256, in hex, of the class names and the numbered labels and predictions.

        The logits are not covered.
        """
        numbers = np.stack([self.labels, self.predicted]).astype("<i8")
        return hashlib.sha256(json.dumps(self.classes).encode() + numbers.tobytes()).hexdigest()


def answers_of(
    predictions: Array, labels: Array, threshold: float | None = None, classes: Sequence[str] = ()
) -> Answers:
    """Returns the labels and the predicted classes as numbers, with logits if they are known.

    Of several scores the largest wins, and a tie is an error. Single scores with fractions and no
    `threshold` are taken for logits, and refused unless they clearly are. It also refuses labels
    that are no classes.

    Args:
        predictions: Classes [m], scores [m, classes], or one score [m] for the class 1.
        labels: The true classes [m], or one-hot rows.
        threshold: The least of the single scores that means the class 1.
        classes: All the classes in the order of the scores, if the user has named them.

    Example:
        >>> found = answers_of(np.array([2.5, -1, 0]), np.array([True, True, False]), threshold=0)
        >>> found.classes, found.predicted.tolist()
        (('false', 'true'), [1, 0, 1])
    """
    labels = one_each(labels.argmax(axis=1) if is_one_hot(labels) else labels, "labels")
    require(len(labels), "there are no samples.")
    require(
        predictions.ndim in (1, 2) and len(predictions) == len(labels),
        f"the predictions have the shape {list(predictions.shape)}, for {len(labels):,} labels.",
    )
    require(
        not _has_fractions(labels),
        "the labels are not all whole numbers or names. A certificate is for a classifier.",
    )
    if predictions.ndim == 2 and predictions.shape[1] > 1:
        require(threshold is None, "threshold is for one score a sample, and these have several.")
        return _of_scores(predictions, labels, classes)
    predictions = predictions.ravel()
    if threshold is not None or _has_fractions(predictions):
        return _of_one_score(predictions, labels, threshold, classes)
    return _of_classes(one_each(predictions, "predictions"), labels, classes)


def _has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and not (np.isfinite(values).all() and not (values % 1).any())


def _label_places(labels: Array, classes: Sequence[str]) -> Labels:
    unknown = naming.names_outside(classes, labels)
    require(not unknown, f"the label {listed(unknown)} is not among the classes {listed(classes)}.")
    return naming.places_in(classes, labels)


def _of_scores(scores: Array, labels: Array, classes: Sequence[str]) -> Answers:
    require(scores.dtype.kind in "biuf", "the scores for the classes must be numbers.")
    count, scores = scores.shape[1], scores.astype(np.float64)
    classes = tuple(classes or naming.scored_classes(labels, count))
    require(
        len(classes) == count, f"there are {count} scores a sample, for {len(classes)} classes."
    )
    is_best = scores == scores.max(axis=1, keepdims=True)  # nowhere, if one is NaN
    predicted = np.where(is_best.sum(axis=1) == 1, is_best.argmax(axis=1), NO_CLASS)
    reading = f"The scores are for {listed(classes)}. The largest wins, and a tie is an error."
    return Answers(classes, _label_places(labels, classes), predicted, reading, logits_of(scores))


def logits_of(scores: Array) -> Array | None:
    """Returns scores [m, classes] as logits, or None if they are neither logits nor probabilities.

    If any is negative beyond rounding, they are returned as they are. If each row sums to 1 within
    0.02, it returns their logarithms. Others, such as votes, give None.

    >>> logits_of(np.array([[1.0, 0]])), logits_of(np.array([[7.0, 3]]))
    (array([[  0., -inf]]), None)
    """
    if (scores < -_RESIDUE).any():
        return scores
    if not np.allclose(scores.sum(axis=1), 1, 0, _ROUNDING):
        return None
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(scores.clip(min=0)))


def _of_one_score(
    scores: Array, labels: Array, threshold: float | None, classes: Sequence[str]
) -> Answers:
    require(scores.dtype.kind in "biuf", "with threshold=, each prediction must be a number.")
    classes, scores = tuple(classes or naming.binary_classes(labels)), scores.astype(np.float64)
    require(len(classes) == 2, f"one score a sample is for two classes, not {len(classes)}.")
    numbers = _label_places(labels, classes)
    if threshold is None:
        require(
            _are_logits(scores, numbers),
            "few predictions are clearly below 0, so they may be probabilities, percentages or "
            "logits. Say where the class 1 starts, with threshold=0.5 for probabilities or "
            "threshold=0 for logits.",
        )
        predicted = np.select([scores > 0, scores < 0], [1, 0], NO_CLASS)
        reading = f"The predictions are logits for the class {classes[1]}, and 0 is an error."
    else:
        predicted = np.select([scores >= threshold, scores < threshold], [1, 0], NO_CLASS)
        reading = f"A score of {threshold:.12g} or more means the class {classes[1]}."
    # At any other threshold, the largest logit would not be the prediction.
    logits = None
    is_share = np.allclose(scores, scores.clip(0, 1), 0, _RESIDUE)
    if threshold == 0.5 and is_share:
        logits = logits_of(np.stack([1 - scores, scores], axis=1))
    elif not (threshold or is_share):
        logits = np.stack([np.zeros_like(scores), scores], axis=1)
    return Answers(classes, numbers, predicted, reading, logits)


def _are_logits(scores: Array, labels: Labels) -> bool:
    """Whether scores are clearly negative, beyond rounding or a mark such as -1 for a gap."""
    is_negative = scores[labels == 0] < -_RESIDUE
    is_mostly_negative = 2 * is_negative.sum() >= len(is_negative) > 0
    return bool(is_mostly_negative or len(np.unique(scores[scores < -0.5])) > 1)


def _of_classes(predictions: Array, labels: Array, classes: Sequence[str]) -> Answers:
    reading = "The predictions are classes."
    if not classes:
        classes = naming.numbered(labels)[1]
        strays = naming.names_outside(classes, predictions)
        require(
            len(strays) <= _MOST_STRAY_ANSWERS
            or not (len(classes) <= 2 and all(map(NUMBER.fullmatch, strays))),
            f"the predictions take over {len(strays)} values, for {len(classes)} classes. If they "
            "are scores for the class 1, say where it starts with threshold=.",
        )
        naming.refuse_other_coding(labels, predictions)
        if strays:
            classes += strays
            reading += (
                f" No label is {listed(strays)}, which counts as a class too. To say otherwise, "
                "list the classes with classes=."
            )
    places = _label_places(labels, classes), naming.places_in(classes, predictions)
    return Answers(tuple(classes), *places, reading)
