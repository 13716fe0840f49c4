"""Lower estimates of Rademacher complexity, against what each bound claims for it.

The complexity is the mean, over random signs, of a supremum over a class of networks. Any
network of the class gives a value that the supremum is at least.
"""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from gbench.audit.attempt import DELTA, Attempt, features, generator_for, network_of, signs
from gbench.bounds import LayerFacts, NetworkFacts, NotApplicable
from gbench.bounds.catalogue import Bound
from gbench.networks.datasets.named import Mnist5k
from gbench.networks.facts import network_facts
from gbench.networks.margins import margins_of
from gbench.training.eager import Adam

_DRAWS = 40
_ASCENTS = 8
_ASCENT_STEPS = 60

# The facts of a class of networks, and what one of them attained for each draw of signs.
Estimate = tuple[NetworkFacts, list[float]]


def complexity_attempts(bounds: Sequence[Bound], seed: int) -> Iterator[Attempt]:
    """Yields attempts that compare claimed Rademacher complexities with lower estimates of them.

    Only a bound that declares a `rademacher` or `loss_rademacher` function is tested.
    """
    data = Mnist5k().data
    digits = torch.from_numpy(np.concatenate([data.train.images, data.test.images])) / 255
    generator = generator_for(seed, "complexity")
    for depth in (1, 2, 3):
        case = f"Rademacher complexity: 5,000 digits, L = {depth}, kernels of ½, best last layer"
        kernels = [torch.full((1, 1, 2, 2), 0.5)] * depth
        yield from _attempts(case, bounds, _best_last_layer(digits, kernels, 10, generator))
    case = "Rademacher complexity: 500 digits, best linear model for 100 classes"
    yield from _attempts(case, bounds, _best_last_layer(digits[:500], [], 100, generator))

    small = torch.nn.functional.avg_pool2d(digits[:128], 2)
    case = "Rademacher complexity: 128 small digits, L = 2, kernels by gradient ascent"
    yield from _attempts(case, bounds, _ascended_kernels(small, generator))
    case = "Rademacher complexity of the ramp loss: 128 small digits, L = 1, gradient ascent"
    estimate = _ascended_loss(small, torch.from_numpy(data.train.labels[:128]), generator)
    yield from _attempts(case, bounds, estimate, "loss_rademacher")


def _unit(weight: Tensor) -> Tensor:
    return weight / weight.square().sum().sqrt()


def _attempts(
    case: str, bounds: Sequence[Bound], estimate: Estimate, claim: str = "rademacher"
) -> Iterator[Attempt]:
    """Yields attempts that compare the estimate's mean with each bound's claimed complexity.

    `claim` is "rademacher" or "loss_rademacher". A bound without that function is skipped.
    """
    facts, values = estimate
    error = float(np.std(values, ddof=1) / np.sqrt(len(values)))
    # A loss in [0, 1] can follow half of the signs at best; outputs have no such limit.
    ceiling = 0.5 if claim == "loss_rademacher" else math.inf
    for bound in bounds:
        if target := getattr(bound, claim):
            try:
                claimed = float(bound.function_beside(target)(facts))
            except NotApplicable:
                claimed = None
            yield Attempt(
                case, bound.name, bound.status, claimed, float(np.mean(values)), ceiling, error
            )


def _unit_norm_facts(images: Tensor, kernels: list[Tensor], last: Tensor) -> NetworkFacts:
    network = network_of([_unit(weight) for weight in (*kernels, last)])
    return network_facts(network, None, images, 1.0, DELTA)


def _best_last_layer(
    images: Tensor, kernels: list[Tensor], classes: int, generator: torch.Generator
) -> Estimate:
    """Estimates the outputs' complexity, with fixed `kernels` and the best last layer.

    For signs ξ and features Z, the best last layer of norm 1 attains ‖ξᵀZ‖_F / m.
    """
    z = features(images, kernels).double()
    sums = [signs(generator, classes, len(z)).double() @ z for _ in range(_DRAWS)]
    values = [float(total.square().sum().sqrt()) / len(z) for total in sums]
    return _unit_norm_facts(images, kernels, sums[0]), values


def _start(generator: torch.Generator, shapes: list[tuple[int, ...]]) -> list[Tensor]:
    return [(torch.rand(shape, generator=generator) - 0.4).requires_grad_() for shape in shapes]


def _ascended_kernels(images: Tensor, generator: torch.Generator) -> Estimate:
    values = []
    for _ in range(_ASCENTS):
        xi = signs(generator, 10, len(images))
        kernels = _start(generator, [(3, 1, 2, 2), (3, 3, 2, 2)])
        optimiser = Adam(kernels, 0.1, maximize=True)
        for _ in range(_ASCENT_STEPS):
            total = xi @ features(images, [_unit(kernel) for kernel in kernels])
            value = total.square().sum().sqrt() / len(images)
            optimiser.zero_grad()
            torch.autograd.backward(value)
            optimiser.step()
        values.append(value.item())
    return _unit_norm_facts(images, kernels, total), values


def _ascended_loss(images: Tensor, labels: Tensor, generator: torch.Generator) -> Estimate:
    """Estimates the ramp loss's complexity from below, by gradient ascent.

    Covering-number bounds limit that complexity, and not the outputs'.
    """
    initial, values, reached = _start(generator, [(3, 1, 2, 2), (10, 3 * 13 * 13)]), [], []
    for _ in range(_ASCENTS):
        xi = signs(generator, len(images))
        weights = [weight.detach().clone().requires_grad_() for weight in initial]
        optimiser = Adam(weights, 0.05, maximize=True)
        for _ in range(_ASCENT_STEPS):
            margins = margins_of(features(images, weights[:-1]) @ weights[-1].T, labels)
            optimiser.zero_grad()
            # The ramp is flat almost everywhere, so a smooth stand-in is climbed.
            torch.autograd.backward(torch.nn.functional.logsigmoid(xi * (0.5 - margins)).mean())
            optimiser.step()
        network = network_of(weights)
        ramp = (1 - margins_of(network(images), labels)).clamp(0, 1)
        values.append((xi * ramp).mean().item())
        reached.append(network_facts(network, network_of(initial), images, 1.0, DELTA))
    # The smallest class that holds every network found has the largest of each norm.
    layers = tuple(
        LayerFacts(*map(max, *map(dataclasses.astuple, same)))
        for same in zip(*(facts.layers for facts in reached), strict=True)
    )
    return dataclasses.replace(reached[0], layers=layers), values
