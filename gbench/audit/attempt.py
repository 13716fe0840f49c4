"""One attempt on one bound, and the small networks that attempts are made of."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gbench.bounds import DecoderFacts, NetworkFacts
from gbench.bounds.catalogue import Bound
from gbench.core.seeds import derive_seed
from gbench.training.eager import Adam

DELTA = 0.001
_STANDARD_ERRORS = 5


@dataclass(frozen=True)
class Fit:
    """What bounds may know of a model that has overfitted, with its true error, known or tested.

    `gap` is the true error less the train error, or less the margin error for a network.
    """

    # By a description of each way to present the model. The plain one is first, and has none.
    facts: Mapping[str, DecoderFacts | NetworkFacts]
    gap: float
    true_error: float
    size: str = ""  # besides m, such as "width 64"
    standard_error: float = 0.0  # of a true error that was tested


@dataclass(frozen=True)
class Attempt:
    """One test of a bound or a certificate: the limit that it claims, and the value attained.

    That value is a gap, an error or a Rademacher complexity, whichever the claim limits.
    """

    case: str
    name: str
    status: str  # in this case, which may be outside the bound's hypotheses
    claimed: float | None  # None if the bound does not apply
    attained: float
    ceiling: float  # the most that any model could have attained
    standard_error: float = 0.0
    reached: str = ""  # the size to which a search got
    forecast: float | None = None  # the least claim that it foresaw in the rest of its budget

    @classmethod
    def of(cls, case: str, bound: Bound, fit: Fit, presentation: str = "") -> "Attempt":
        """Scores the bound on one of the fit's facts, and records its claim beside the gap."""
        score = bound.score(fit.facts[presentation])
        return cls(
            case, bound.name, score.status, score.value, fit.gap, fit.true_error, fit.standard_error
        )

    @property
    def is_broken(self) -> bool:
        lowest = self.attained - _STANDARD_ERRORS * self.standard_error
        return self.claimed is not None and lowest > self.claimed

    @property
    def could_break(self) -> bool:
        """Whether there is a claim below the ceiling, so that some model could break it."""
        return self.claimed is not None and self.claimed < self.ceiling


def generator_for(seed: int, name: str) -> torch.Generator:
    """Returns a new torch generator whose stream depends on `seed` and the case's `name` alone."""
    return torch.Generator().manual_seed(derive_seed(seed, "audit", name))


def signs(generator: torch.Generator, *shape: int) -> Tensor:
    """Draws a tensor of independent values of ±1."""
    return 2.0 * torch.randint(2, shape, generator=generator) - 1


def network_of(weights: list[Tensor]) -> nn.Sequential:
    """Builds a bias-free network from copies of the weights, with a ReLU between its layers.

    A 2-D weight is a linear layer on flattened inputs, and a 4-D one a convolution.
    """
    modules: list[nn.Module] = []
    for weight in weights:
        layer: nn.Module
        if weight.ndim == 2:
            modules.append(nn.Flatten())
            layer = nn.Linear(weight.shape[1], len(weight), bias=False)
        else:
            layer = nn.Conv2d(weight.shape[1], len(weight), weight.shape[2], bias=False)
        layer.weight = nn.Parameter(weight.detach().clone())
        modules += [layer, nn.ReLU()]
    return nn.Sequential(*modules[:-1])


def train(network: nn.Module, inputs: Tensor, labels: Tensor, steps: int) -> None:
    """Trains the network in place by Adam on the cross-entropy, with all samples in each step."""
    optimiser = Adam(network.parameters(), 0.01)
    for _ in range(steps):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(inputs), labels).backward()
        optimiser.step()


def features(images: Tensor, kernels: list[Tensor]) -> Tensor:
    """Applies each convolution and a ReLU, and returns the last layer's inputs [m, features]."""
    for kernel in kernels:
        images = nn.functional.conv2d(images, kernel).relu()
    return images.flatten(1)
