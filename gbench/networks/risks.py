"""A classifier's risks."""

import re
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from gbench.certificates.risks import Risk
from gbench.networks.margins import margins_of


def _wrong(outputs: Tensor, labels: Tensor) -> Tensor:
    return (~(margins_of(outputs, labels) > 0)).double()


def _missed(label: int, outputs: Tensor, labels: Tensor) -> Tensor:
    return _wrong(outputs, labels).where(labels.to(outputs.device) == label, torch.nan)


ERROR = Risk("error", _wrong, is_binary=True)


def class_errors(classes: Sequence[str]) -> list[Risk]:
    """Returns a risk for each named class: the share of its samples that is missed.

    Their limits hold together. A column has the class's name, or its number where the names would
    not stay apart.

    >>> [risk.name for risk in class_errors(["sea lion", "cat"]) + class_errors("+-")]
    ['class_error_sea_lion', 'class_error_cat', 'class_error_0', 'class_error_1']
    """
    names = [re.sub(r"\W+", "_", name).strip("_") for name in classes]
    stems = {re.sub("_(lo|hi)$", "", name.lower()) for name in names}
    if len(stems - {""}) < len(names):
        names = list(map(str, range(len(names))))
    return [
        Risk(f"class_error_{name}", partial(_missed, label), is_binary=True, share=1 / len(names))
        for label, name in enumerate(names)
    ]


def balanced_error(classes: Sequence[str]) -> list[Risk]:
    """Returns a list of one risk: the mean of the named classes' error rates, equally weighted."""
    return [Risk("balanced_error", parts=tuple(class_errors(classes)))]
