"""Counts the losses of a classifier's answers under each risk."""

from collections.abc import Sequence
from pathlib import Path

import torch

from gbench.certificates.catalogue import RiskOption, chosen_risks
from gbench.certificates.risks import tally
from gbench.core.files import Json
from gbench.core.stats import Histogram
from gbench.errors import InputError
from gbench.networks.predictions.answers import Answers
from gbench.networks.risks import class_errors

_BATCH = 4096


def risk_options(names: Sequence[str], config_dir: Path | None) -> list[RiskOption]:
    """Returns the risks with these names, from `config_dir` or else among gbench's own.

    The plain "error" is left out, since it is always counted.
    """
    names = [name for name in names if name != "error"]
    found = (RiskOption.find(name, config_dir) for name in names)
    return chosen_risks(names, "network", filter(None, found))


def counts_of(answers: Answers, options: Sequence[RiskOption]) -> dict[str, Json]:
    """Returns the counts behind each risk by its name, in the form of `Certificate.counts`.

    "error" is always there. Any built-in risk in `options` adds each class's errors. A user's risk
    adds a histogram of its losses, and is refused if the answers have no logits.
    """
    wrong = answers.predicted != answers.labels
    counts: dict[str, Json] = {"error": {"wrong": int(wrong.sum()), "samples": len(wrong)}}
    if any(option.origin.source is None for option in options):  # a built-in risk, by class
        for label, risk in enumerate(class_errors(answers.classes)):
            name, own = answers.classes[label], wrong[answers.labels == label]
            counts[risk.name] = {"class": name, "wrong": int(own.sum()), "samples": len(own)}
    return counts | {x.name: _own_counts(x, answers) for x in options if x.origin.source}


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
