"""Networks fitted to random labels, whose true error is therefore known to be chance."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from gbench.audit.attempt import DELTA, Attempt, features, generator_for, network_of, signs, train
from gbench.bounds.catalogue import Bound
from gbench.core.modules import outputs_of
from gbench.networks.facts import network_facts
from gbench.networks.margins import errors_at, margins_of


def known_error_attempts(bounds: Sequence[Bound], seed: int) -> Iterator[Attempt]:
    """Yields an attempt on each bound for each of three networks that fit random labels.

    It compares the bound with the true error, which is chance, less the margin error.
    """
    yield from _least_norm_fit(bounds, generator_for(seed, "least norm"))
    yield from _trained_fit(bounds, generator_for(seed, "trained"))
    yield from _large_inputs(bounds, generator_for(seed, "large inputs"))


def _attempts(
    case: str,
    bounds: Sequence[Bound],
    network: nn.Module,
    initial: list[Tensor],
    images: Tensor,
    labels: Tensor,
    gamma: float,
) -> Iterator[Attempt]:
    margin_error = errors_at(margins_of(outputs_of(network, images), labels), gamma).mean
    facts = network_facts(network, network_of(initial), images, gamma, DELTA)
    chance = 1 - 1 / facts.classes
    for bound in bounds:
        yield Attempt.of(case, bound, facts, chance - margin_error, chance)


def _least_norm_fit(bounds: Sequence[Bound], generator: torch.Generator) -> Iterator[Attempt]:
    m, gamma = 2000, 20.0
    images = torch.randint(2, (m, 1, 128, 128), generator=generator, dtype=torch.float32)
    y, kernel = signs(generator, m), torch.tensor([[[[1.0, 0.0], [0.0, 0.0]]]])
    z = features(images, [kernel])
    # Rows ±w give the margin 2 y ⟨w, z⟩. The Gram matrix of zeros and ones is exact in float32.
    w = torch.linalg.solve((z @ z.T).double(), 1.01 * gamma / 2 * y.double()).float() @ z
    last = torch.stack([w, -w])
    case = "True less margin error: 2,000 random 128×128 images, 2 random labels, γ = 20"
    network = network_of([kernel, last])
    return _attempts(case, bounds, network, [kernel, 0 * last], images, (y < 0).long(), gamma)


def _large_inputs(bounds: Sequence[Bound], generator: torch.Generator) -> Iterator[Attempt]:
    images = torch.randint(256, (300, 1, 28, 28), generator=generator, dtype=torch.float32)
    y, x = signs(generator, len(images)), images.flatten(1).double()
    w = (torch.linalg.solve(x @ x.T, 1.01 / 2 * y.double()) @ x).float()
    last = torch.stack([w, -w])
    case = "True less margin error: a linear model, 300 random labels, pixels from 0 to 255, γ = 1"
    return _attempts(case, bounds, network_of([last]), [0 * last], images, (y < 0).long(), 1.0)


def _trained_fit(bounds: Sequence[Bound], generator: torch.Generator) -> Iterator[Attempt]:
    images = torch.rand(200, 1, 12, 12, generator=generator)
    labels = torch.randint(10, (200,), generator=generator)
    shapes = [(8, 1, 2, 2), (8, 8, 2, 2), (10, 800)]
    initial = [0.2 * torch.randn(shape, generator=generator) for shape in shapes]
    network = network_of(initial)
    train(network, images, labels, steps=300)
    case = "True less margin error: CONV-2-8 trained on 200 images with 10 random labels, γ = 1"
    return _attempts(case, bounds, network, initial, images, labels, 1.0)
