"""A classifier's margins, and the errors that follow from them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gbench.stats import Moments


@dataclass(frozen=True)
class Examples:
    images: Tensor  # [m, channels, height, width]
    labels: Tensor  # [m], from 0

    def __len__(self) -> int:
        return len(self.labels)

    def standardised(self, mean: float, spread: float) -> "Examples":
        if (mean, spread) == (0, 1):
            return self
        return Examples((self.images - mean).div_(spread), self.labels)

    def to(self, device: torch.device) -> "Examples":
        return Examples(self.images.to(device), self.labels.to(device))


@torch.no_grad()
def outputs_of(network: nn.Module, images: Tensor) -> Tensor:
    weight = next(network.parameters())
    return torch.cat([network(batch.to(weight)) for batch in images.split(64)])


def margins_of(outputs: Tensor, labels: Tensor) -> Tensor:
    """The true class's output less the largest other one."""
    index = labels.to(outputs.device)[:, None]
    return outputs.gather(1, index)[:, 0] - outputs.scatter(1, index, -torch.inf).amax(dim=1)


def errors_at(margins: Tensor, gamma: float = 0.0) -> Moments:
    """The share of margins that are not above gamma. As in the paper, a tie is an error."""
    wrong = len(margins) - int((margins.double() > gamma).sum())
    return Moments(len(margins), wrong, wrong)
