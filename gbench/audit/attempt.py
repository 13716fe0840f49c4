"""One attempt on one bound, and the small networks that attempts are made of."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gbench.bounds import DecoderFacts, NetworkFacts
from gbench.bounds.catalogue import Bound
from gbench.core.seeds import derive_seed

DELTA = 0.001
_STANDARD_ERRORS = 5


@dataclass(frozen=True)
class Attempt:
    """What a bound or a certificate claims in one case, beside what was attained there."""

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
    def of(
        cls,
        case: str,
        bound: Bound,
        facts: DecoderFacts | NetworkFacts,
        attained: float,
        ceiling: float,
        standard_error: float = 0.0,
    ) -> "Attempt":
        """With the bound's own answer to these facts."""
        score = bound.score(facts)
        return cls(case, bound.name, score.status, score.value, attained, ceiling, standard_error)

    @property
    def is_broken(self) -> bool:
        lowest = self.attained - _STANDARD_ERRORS * self.standard_error
        return self.claimed is not None and lowest > self.claimed

    @property
    def could_break(self) -> bool:
        """A claim at or above the ceiling passes whether it is sound or not."""
        return self.claimed is not None and self.claimed < self.ceiling


def generator_for(seed: int, name: str) -> torch.Generator:
    """The random stream of one case."""
    return torch.Generator().manual_seed(derive_seed(seed, "audit", name))


def signs(generator: torch.Generator, *shape: int) -> Tensor:
    """Independent values of ±1."""
    return 2.0 * torch.randint(2, shape, generator=generator) - 1


def network_of(weights: list[Tensor]) -> nn.Sequential:
    """Bias-free convolutions and linear layers, with ReLU between them."""
    modules: list[nn.Module] = []
    for weight in weights:
        if weight.ndim == 2:
            modules += [nn.Flatten(), nn.Linear(weight.shape[1], len(weight), bias=False)]
        else:
            modules.append(nn.Conv2d(weight.shape[1], len(weight), weight.shape[2], bias=False))
        modules.append(nn.ReLU())
    modules.pop()
    layers = [module for module in modules if isinstance(module, nn.Conv2d | nn.Linear)]
    for layer, weight in zip(layers, weights, strict=True):
        layer.weight = nn.Parameter(weight.detach().clone())
    return nn.Sequential(*modules)


def features(images: Tensor, kernels: list[Tensor]) -> Tensor:
    """What the last layer sees: [m, features]."""
    for kernel in kernels:
        images = nn.functional.conv2d(images, kernel).relu()
    return images.flatten(1)
