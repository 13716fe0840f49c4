"""Counts the losses of a classifier's answers, and makes the certificate."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from gbench.certificates.catalogue import RiskOption, chosen_risks
from gbench.certificates.risks import tally
from gbench.core.files import Json
from gbench.core.stats import Histogram
from gbench.core.words import listed
from gbench.errors import InputError, require
from gbench.networks.datasets.dataset import Split
from gbench.networks.datasets.labels import Array, one_each, sorted_numbers
from gbench.networks.predictions.answers import Answers
from gbench.networks.predictions.certificate import BALANCED, Certificate, limits_from
from gbench.networks.risks import class_errors

_BATCH = 4096


@dataclass(frozen=True)
class Circumstances:
    """What is known of the samples and the model, beyond the answers."""

    groups: Array | None = None  # samples with the same value belong together
    is_independent: bool = False  # as the user asserts
    tried: int = 1  # models that were scored on these samples
    checks: Sequence[str] = ()  # sentences on what gbench has checked
    source: str = ""  # a sentence on the columns of a file


def risk_options(names: Sequence[str], config_dir: Path | None) -> list[RiskOption]:
    """Refuses a name that is neither gbench's risk nor one in `config_dir`."""
    names = [name for name in names if name != "error"]
    found = (RiskOption.find(name, config_dir) for name in names)
    return chosen_risks(names, "network", filter(None, found))


def certificate_for(
    answers: Answers, options: Sequence[RiskOption], delta: float, origin: Circumstances
) -> Certificate:
    """The limits on the error and on these risks. With groups, each gives one sample."""
    fingerprint, notes = answers.sha256(), [origin.source, answers.reading]
    if origin.groups is not None:
        (numbers,), _ = sorted_numbers([one_each(origin.groups, "groups")])
        require(len(numbers) == len(answers.labels), "give one group for each sample.")
        answers = answers.take(Split(numbers, answers.labels, numbers).representatives(seed=0))
    wrong, size = answers.predicted != answers.labels, len(answers.classes)
    counts: dict[str, Json] = {"error": {"wrong": int(wrong.sum()), "samples": len(wrong)}}
    if any(option.origin.source is None for option in options):
        totals = (
            np.bincount(x, minlength=size).tolist() for x in (answers.labels[wrong], answers.labels)
        )
        for risk, name, missed, seen in zip(
            class_errors(answers.classes), answers.classes, *totals, strict=True
        ):
            counts[risk.name] = {"class": name, "wrong": missed, "samples": seen}
    counts |= {
        option.name: _own_counts(option, answers) for option in options if option.origin.source
    }

    limits = limits_from(counts, delta / origin.tried, "balanced")
    if any(option.name == BALANCED and option.origin.source is None for option in options):
        notes.append(f"The balanced error is the mean over {listed(answers.classes, 20)}.")
    else:
        limits = {name: limit for name, limit in limits.items() if name in counts}
    return Certificate(
        certificate=limits["error"],
        delta=delta,
        samples=len(wrong),
        risks=limits,
        assumptions=_assumptions(origin),
        counts=counts,
        predictions_sha256=fingerprint,
        tried=origin.tried,
        notes=list(filter(None, notes)),
        balanced_by="balanced",
    )


def _assumptions(origin: Circumstances) -> list[dict[str, str]]:
    """No check can show an assumption to hold, so each check is a statement of its own."""
    unit = "samples" if origin.groups is None else "groups, of which each gave one sample,"
    is_asserted = origin.is_independent or origin.groups is not None
    unseen = "Training, tuning and the choice of this model never saw them"
    if origin.tried > 1:
        unseen = f"This model is one of {origin.tried:,} that were all fixed without them"
    statements = {
        f"The {unit} are independent draws": "asserted" if is_asserted else "unchecked",
        "Each prediction depends on its own input alone": "unchecked",
        unseen: "unchecked",
        "They come from the distribution on which the model will be used": "unchecked",
    } | dict.fromkeys(origin.checks, "checked")
    return [{"statement": f"{text}.", "status": status} for text, status in statements.items()]


def _own_counts(option: RiskOption, answers: Answers) -> Json:
    if answers.logits is None:
        raise InputError(
            f"the risk {option.name} needs the model's real scores, and these predictions do not "
            "show them. Give logits, or probabilities: one for each class, or that of the class 1 "
            "with threshold=0.5."
        )
    option.check(len(answers.classes), outputs=len(answers.classes))
    risks, losses = option.risks(answers.classes), Histogram()
    for rows in (slice(start, start + _BATCH) for start in range(0, len(answers.labels), _BATCH)):
        logits, labels = torch.tensor(answers.logits[rows]), torch.tensor(answers.labels[rows])
        losses += tally(risks, logits.float(), labels)[option.name]
    return {"losses": sorted(map(list, losses.times.items())), "samples": losses.count}
