"""The public functions that score and certify a model which was trained elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from gbench.bounds import BoundScore, NetworkFacts
from gbench.bounds.catalogue import Bound
from gbench.core.modules import as_input, evaluating, outputs_of
from gbench.errors import require
from gbench.measures import Subject
from gbench.measures.catalogue import Measure, chosen_measures
from gbench.networks.copies.search import find_copies
from gbench.networks.margins import errors_at, margins_of
from gbench.networks.predictions.certificate import Certificate
from gbench.networks.predictions.certifying import Request
from gbench.networks.predictions.models import as_array, is_model
from gbench.networks.scoring import scoring_of
from gbench.store.sweep import check_certificate_folder, keep_certificate


@dataclass(frozen=True)
class NetworkScore:
    """What `score_network` found: a network's errors, and its bounds and measures by name.

    `margin_error` is the share of the training samples whose margin is not above `gamma`.
    """

    train_error: float
    margin_error: float  # each bound limits the true error less this
    bounds: dict[str, BoundScore]
    facts: NetworkFacts | None  # None if no bound applies
    gamma: float = 1.0  # the one that "auto" chose
    measures: dict[str, float | None] = field(default_factory=dict)
    measure_reasons: dict[str, str] = field(default_factory=dict)  # why one is None


def score_network(
    network: nn.Module,
    images: Tensor,
    labels: Tensor,
    *,
    initial: nn.Module | None = None,
    gamma: float | str = 1.0,
    delta: float = 0.001,
    config_dir: str | Path | None = None,
    measures: str | Sequence[str] = "none",
    independent: bool = False,
) -> NetworkScore:
    """Computes every network bound, and any measures, for a network that you trained.

    Nothing that is passed in is changed.

    Args:
        network: Maps a batch of `images` to outputs [batch, classes].
        images: The training inputs [m, ...], exactly as the network takes them.
        labels: Their classes [m], counted from 0.
        initial: A copy of the network from before training. The bounds and measures that use
            the distance from it decline without it.
        gamma: The margin, above 0, or "auto" to choose it.
        delta: The probability with which a bound may fail.
        config_dir: A folder with bounds and measures of your own.
        measures: "none", "norms", "all", or a list of names.
        independent: Asserts that each input was drawn afresh. Otherwise inputs with copies that
            chance does not explain get no bound.

    Returns:
        The errors, and each bound and measure by its name. One that declines has a reason.

    Example:
        >>> network = nn.Sequential(nn.Flatten(), nn.Linear(16, 3, bias=False))
        >>> score = score_network(network, torch.rand(50, 1, 4, 4), torch.arange(50) % 3)
        >>> score.bounds["galanti_corrected"].status
        'proved'
    """
    is_margin = gamma == "auto" or (not isinstance(gamma, str) and gamma > 0)
    require(is_margin and 0 < delta < 1, "gamma must be above 0, and delta between 0 and 1.")
    require(
        initial is None or (isinstance(initial, nn.Module) and initial is not network),
        "initial must be a copy.deepcopy of the network, made before training.",
    )
    folder = Path(config_dir).expanduser() if config_dir else None
    extra, own = list(Bound.users(folder)), list(Measure.users(folder))
    require(extra or own or not folder, f"{folder} has no bound/*.yaml or measure/*.yaml file.")
    chosen = chosen_measures([measures] if isinstance(measures, str) else measures, own)
    images, labels, outputs = _checked_outputs(network, images, labels)

    with evaluating(network), evaluating(initial or network):
        margins = margins_of(outputs, labels)
        scoring = scoring_of(network, initial, images, margins, gamma=gamma, delta=delta)
        inputs = as_input(network, images)
        data = inputs, labels.to(inputs.device)
        subject = Subject(network, initial, lambda: data, outputs=lambda: outputs)
        found = {each.name: each.score(subject) for each in chosen if each.serves("network")}
        available = Bound.available("network", extra)
        bounds = {name: scoring.score(each, subject.detached) for name, each in available.items()}
    if not independent and (reason := _copies_among(images, labels)):
        bounds = {name: BoundScore(None, score.status, reason) for name, score in bounds.items()}
    return NetworkScore(
        errors_at(margins).mean,
        scoring.margin_error,
        bounds,
        None if scoring.obstacle else scoring.facts,
        scoring.gamma,
        {name: score.value for name, score in found.items()},
        {name: score.reason for name, score in found.items() if score.value is None},
    )


def certify(
    model_or_predictions: Any,
    inputs: Any = None,
    labels: Any = None,
    *,
    risks: str | Sequence[str] = (),
    delta: float = 0.05,
    threshold: float | None = None,
    classes: Sequence[Any] = (),
    tried: int = 1,
    group: Any = None,
    independent: bool = False,
    label: str = "label",
    prediction: str | Sequence[str] = "prediction",
    config_dir: str | Path | None = None,
    name: str | None = None,
    root: str | Path = "runs",
) -> Certificate:
    """Computes limits on the true risks of a classifier that was trained elsewhere.

    Training, early stopping and the choice of the model must never have seen these samples. A tie
    between classes is an error.

    Args:
        model_or_predictions: A torch module, anything with a `predict` method, or a function of a
            batch. Or what one gave: classes [m], scores [m, classes], or one score [m] for the
            class 1. Or the path of a CSV file of predictions.
        inputs: For a model, its inputs [m, ...], a mapping of them such as a tokenizer gives, or
            a DataLoader, which has the labels too. After predictions, the labels may stand here.
        labels: The true classes [m]. Scores are for the classes in sorted order.
        risks: Any of "class_error", "balanced_error" and your own. The plain error is always there.
            Your own need logits, probabilities or `predict_proba`, and always get logits.
        delta: The probability with which a limit may fail.
        threshold: From this value on, one score means the class 1. It must be given unless the
            scores are clearly logits.
        classes: All the classes, in the order of any scores. By default they are those that the
            model, the labels and the predictions name.
        tried: How many models were scored on these samples, all fixed beforehand. Each limit then
            takes delta / tried, so that it holds for the best of them.
        group: Says which samples belong together, by a value for each, or by a file's column.
        independent: Asserts that each sample was drawn afresh. Otherwise copies are refused.
        label: A file's column of true classes.
        prediction: Its column of predictions, or a list of columns with a score for each class.
        config_dir: A folder with risks of your own.
        name: If given, the certificate is also written to <root>/<name>/certificate.json.
        root: The folder that holds the results.

    Returns:
        An object with the fields of certificate.json, such as `certificate` and `risks`.

    Example:
        >>> guesses, truth = ["cat"] * 500 + ["dog"] * 500, ["cat"] * 510 + ["dog"] * 490
        >>> found = certify(guesses, truth, risks="class_error")
        >>> {name: round(limit, 4) for name, limit in found.risks.items()}
        {'error': 0.0169, 'class_error_cat': 0.0358, 'class_error_dog': 0.0075}
    """
    given, folder = model_or_predictions, Path(config_dir).expanduser() if config_dir else None
    request = Request(
        delta=delta,
        risks=[risks] if isinstance(risks, str) else risks,
        threshold=threshold,
        classes=classes,
        tried=tried,
        independent=independent,
        config_dir=folder,
    )
    if name is not None:
        check_certificate_folder(Path(root).expanduser(), name)
    if isinstance(given, str | Path):
        columns = [prediction] if isinstance(prediction, str) else prediction
        found = request.of_file(Path(given).expanduser(), label, columns, group)
    elif is_model(given):
        found = request.of_model(given, inputs, labels, group)
    else:
        require(inputs is None or labels is None, "Predictions take the labels, and no inputs.")
        found = request.of_predictions(given, inputs if labels is None else labels, group)
    if name is not None:
        keep_certificate(found.save, Path(root).expanduser(), name)
    return found


def certify_holdout(
    model: nn.Module,
    inputs: Tensor,
    labels: Tensor,
    delta: float = 0.05,
    *,
    independent: bool = False,
) -> float:
    """Returns a limit on a classifier's true error, which holds with probability 1 - delta.

    It is Clopper and Pearson's one-sided limit, and a tie between classes is an error. Training,
    early stopping and the choice of the model must never have seen these samples.

    Args:
        model: Maps a batch of `inputs` to outputs [batch, classes]. It is refused if its output
            for one input depends on the rest of the batch.
        inputs: The held-out inputs [m, ...], exactly as the model takes them.
        labels: Their classes [m], counted from 0.
        delta: The probability with which the limit may fail.
        independent: Asserts that each input was drawn afresh. Otherwise copies and near copies
            that chance does not explain are refused.

    Returns:
        The limit, between 0 and 1.

    Example:
        >>> inputs = torch.rand(1000, 2, generator=torch.Generator().manual_seed(0))
        >>> inputs[:, 0] += 1
        >>> round(certify_holdout(nn.Identity(), inputs, torch.zeros(1000)), 6)
        0.002991
    """
    return certify(model, inputs, labels, delta=delta, independent=independent).certificate


def _copies_among(inputs: Tensor, labels: Tensor) -> str:
    """Returns the reason to give no bound if the inputs hold copies, or else ""."""
    if (copies := find_copies(as_array(inputs), as_array(labels))) is None:
        return ""
    return (
        f"{len(labels) - copies.numbers.max() - 1:,} inputs are copies or near copies of others, "
        "beyond what chance explains. Keep one of each; or, if each was really drawn afresh, pass "
        "independent=True"
    )


def _checked_outputs(network: nn.Module, images: Tensor, labels: Tensor) -> tuple[Tensor, ...]:
    """Checks the data, and returns the images, the labels and the outputs as tensors."""
    images, labels = torch.as_tensor(images), torch.as_tensor(labels)
    require(images.ndim > 1 and len(images), "The inputs must be [m, ...], with 2 axes or more.")
    require(labels.shape == (len(images),), f"Expected {len(images)} labels, not {labels.shape}.")
    require(images.isfinite().all(), "The images have NaN or infinite pixels.")
    require((labels % 1 == 0).all(), "Labels must be whole numbers.")
    outputs = outputs_of(network, images)
    require(
        outputs.ndim == 2 and 0 <= labels.min() <= labels.max() < outputs.shape[1] > 1,
        f"The network's outputs, {list(outputs.shape)}, must have a column for each label "
        "from 0, and at least two.",
    )
    return images, labels.long(), outputs
