"""A classifier's margins, and the errors that follow from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from typing_extensions import override

from gbench.core.stats import Moments
from gbench.networks.datasets.dataset import Split
from gbench.networks.sequences import is_sequence


@dataclass(frozen=True)
class Examples:
    """Inputs and their labels, as tensors."""

    images: Tensor  # [m, channels, height, width], or [m, features]
    labels: Tensor  # [m], from 0
    input: "Input | None" = None  # the layer that has standardised the inputs, if any has

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Tensor | slice) -> "Examples":
        """Returns the examples in these rows."""
        return Examples(self.images[rows], self.labels[rows], self.input)

    def standardised(self, mean: Any, spread: Any) -> "Examples":
        """Returns the examples with inputs (x - mean) / spread, and the `Input` that did it.

        A missing value (NaN) becomes 0. For a mean of 0 and a spread of 1 it returns `self`.
        """
        if (mean, spread) == (0, 1):
            return self
        layer = Input(mean, spread).to(self.images.device)
        return Examples(layer(self.images), self.labels, layer)

    def to(self, device: torch.device) -> "Examples":
        """Returns the inputs and labels on this device, without the `input` layer."""
        return Examples(self.images.to(device), self.labels.to(device))


class Input(nn.Module):
    """Maps inputs x to (x - mean) / spread, in `dtype`. A missing value (NaN) becomes 0.

    `mean` and `spread` are numbers, or have one for each of a table's columns.
    """

    prepares_inputs = True
    mean: Tensor
    spread: Tensor

    def __init__(self, mean: Any, spread: Any, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.dtype = dtype
        for name, value in (("mean", mean), ("spread", spread)):
            wide = torch.as_tensor(value, dtype=torch.float64)
            exact = wide.float() if wide.float().double().equal(wide) else wide
            self.register_buffer(name, exact, persistent=False)

    @override
    def forward(self, images: Tensor) -> Tensor:
        centred = (images - self.mean).nan_to_num_(0.0, torch.inf, -torch.inf)
        return centred.div_(self.spread).to(self.dtype)

    def undone(self, standardised: Tensor) -> Tensor:
        """Returns the inputs that the layer would turn into these."""
        return standardised * self.spread + self.mean


class Restricted(nn.Module):
    """Wraps a network that knows only some input `columns` and `classes`, to take them all.

    The other classes, up to `total`, get the output -inf.
    """

    def __init__(self, network: nn.Module, columns: list[int], classes: list[int], total: int):
        super().__init__()
        self.network, self.columns, self.classes, self.total = network, columns, classes, total

    @override
    def forward(self, inputs: Tensor) -> Tensor:
        known: Tensor = self.network(inputs[:, self.columns])
        outputs = known.new_full((len(known), self.total), -torch.inf)
        outputs[:, self.classes] = known[:, : len(self.classes)]
        return outputs


def with_input(network: nn.Module, standardisation: Any) -> nn.Module:
    """Returns the network behind an `Input` layer for this (mean, spread), or itself for (0, 1)."""
    if tuple(standardisation) == (0, 1):
        return network
    layers = list(network) if is_sequence(network) else [network]
    return nn.Sequential(Input(*standardisation), *layers)


def margins_of(outputs: Tensor, labels: Tensor) -> Tensor:
    """Returns each sample's margin [m]: the true class's output less the largest other one.

    `outputs` is [m, classes] and `labels` is [m], from 0. A label that has no output gives -inf.
    """
    labels = labels.to(outputs.device)
    index = labels.clamp(max=outputs.shape[1] - 1)[:, None]
    margins = outputs.gather(1, index)[:, 0] - outputs.scatter(1, index, -torch.inf).amax(dim=1)
    return margins.where(labels == index[:, 0], -torch.inf)


def errors_at(margins: Tensor, gamma: float = 0.0) -> Moments:
    """Returns the moments of the 0-1 loss that counts a margin not above `gamma` as an error.

    `margins` is [m]. The result's `total` is the number of errors, and its `mean` their rate. As in
    the paper, a tie is an error.
    """
    wrong = len(margins) - int((margins.double() > gamma).sum())
    return Moments(len(margins), wrong, wrong)


def errors_by_group(margins: Tensor, units: NDArray[np.int64]) -> Moments:
    """Returns the moments of the groups' error rates, so that each group counts once.

    A sample is an error unless its entry in `margins` [m] is above 0. `units` [m] has the number of
    each sample's group, from 0.
    """
    wrong = ~(margins > 0).cpu().numpy()
    return Moments.of(np.bincount(units, wrong) / np.bincount(units))


def errors_on(outputs: Tensor, split: Split) -> Moments:
    """Returns the moments of the errors that `outputs` [m, classes] make on a split's labels.

    If the split has groups, each counts once, with its members' error rate. A tie is an error.
    """
    return errors_by_group(margins_of(outputs, torch.from_numpy(split.labels)), split.units)
