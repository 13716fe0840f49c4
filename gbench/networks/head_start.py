"""Tells whether a user's network beats chance before it is trained, and so has seen such data."""

import numpy as np
import torch
from scipy import special

from gbench.core.generators import seeded
from gbench.core.modules import outputs_of
from gbench.networks.datasets.spec import DatasetSpec
from gbench.networks.margins import Examples
from gbench.networks.models.spec import NetworkSpec
from gbench.plugins.components import input_cache

_SAMPLES = 256
_CHANCE = 1e-6
# Where classes lie far apart, a random network is right as often as it is wrong. So many in a row
# are right by luck with about that chance.
_SEEDS = 20


@input_cache
def head_start(network: NetworkSpec, dataset: DatasetSpec) -> str:
    """Returns a clause on the untrained network's accuracy if it beats chance, and otherwise "".

    It is tried on up to 256 training samples. To beat chance, it must do better than always
    answering the commonest class, with a p-value of at most 1e-6, at each of 20 seeds.
    """
    data = dataset.data
    rows = dataset.sample(min(_SAMPLES, data.train.size), 0).train
    rows = rows.take(rows.representatives(0))
    inputs = torch.from_numpy(rows.images)
    inputs = inputs.long() if network.takes_tokens(data.shape, data.classes) else inputs
    examples = Examples(inputs, torch.from_numpy(rows.labels))
    examples = examples.standardised(*dataset.standardisation(rows.images))
    guessing, count = np.bincount(rows.labels).max() / len(examples), len(examples)
    for seed in range(_SEEDS):
        with seeded(seed, "head start"):
            outputs = outputs_of(network.new(data.shape, data.classes), examples.images)
        right = int((outputs.argmax(dim=1) == examples.labels).sum())
        if not right or special.bdtrc(right - 1, count, guessing) > _CHANCE:
            return ""
    return f"it gets {right} of {count} training samples right before it is trained"
