"""The built-in training losses. Each is a mean over a batch.

A network's labels are classes. A decoder's are the sent bits, and its outputs are LLRs.
"""

import torch
from torch import Tensor
from torch.nn import functional

_FRAME_TEMPERATURE = 0.5  # a sharper count heeds the frames that nearly fail


def mse(outputs: Tensor, labels: Tensor, reduction: str = "mean") -> Tensor:
    """Returns the mean squared error of outputs [batch, classes] from the labels [batch], one-hot.

    `reduction` is "mean" or "sum", over the classes. Over the batch it is always the mean.
    """
    targets = torch.zeros_like(outputs).scatter_(1, labels[:, None], 1.0)
    error = functional.mse_loss(outputs, targets)
    return error if reduction == "mean" else error * outputs.shape[1]


def cross_entropy(outputs: Tensor, labels: Tensor) -> Tensor:
    """Returns the mean cross-entropy of logits [batch, classes] with labels [batch].

    If the labels have the outputs' shape, they are bits and the outputs are LLRs, positive for bit
    0. The mean is then over all the bits.
    """
    if labels.shape == outputs.shape:
        return functional.softplus(-_agreement(outputs, labels)).mean()
    return functional.cross_entropy(outputs, labels)


def bits(outputs: Tensor, labels: Tensor) -> Tensor:
    """Returns a smooth count of the wrong bits per frame, from LLRs and sent bits [batch, n]."""
    return torch.sigmoid(-_agreement(outputs, labels)).sum() / len(outputs)


def frames(outputs: Tensor, labels: Tensor) -> Tensor:
    """Returns a smooth share of failed frames, from LLRs and sent bits [batch, n]."""
    worst = torch.logsumexp(-_agreement(outputs, labels) / _FRAME_TEMPERATURE, dim=1)
    return torch.sigmoid(worst).sum() / len(outputs)


def _agreement(llr: Tensor, sent: Tensor) -> Tensor:
    return llr * (1 - 2 * sent)
