"""Networks fitted to random labels, whose true error is therefore known to be chance."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from gbench.audit.attempt import DELTA, Fit, features, generator_for, network_of, signs, train
from gbench.core.modules import outputs_of
from gbench.networks.facts import network_facts
from gbench.networks.margins import errors_at, margins_of


def known_error_fits(seed: int) -> Iterator[tuple[str, Fit]]:
    """Fits three networks to random labels, and yields each one's case title and `Fit`."""
    cases = {
        "2,000 random 128×128 images, 2 random labels, γ = 20": _least_norm_fit,
        "CONV-2-8 trained on 200 images with 10 random labels, γ = 1": _trained_fit,
        "a linear model, 300 random labels, pixels from 0 to 255, γ = 1": _large_inputs,
    }
    return ((f"True less margin error: {case}", fit(seed)) for case, fit in cases.items())


def _fit(
    network: nn.Module, initial: list[Tensor], images: Tensor, labels: Tensor, gamma: float
) -> Fit:
    margin_error = errors_at(margins_of(outputs_of(network, images), labels), gamma).mean
    facts = network_facts(network, network_of(initial), images, gamma, DELTA)
    chance = 1 - 1 / facts.classes
    return Fit({"": facts}, chance - margin_error, chance)


def _least_norm_fit(seed: int) -> Fit:
    generator, m, gamma = generator_for(seed, "least norm"), 2000, 20.0
    images = torch.randint(2, (m, 1, 128, 128), generator=generator, dtype=torch.float32)
    y, kernel = signs(generator, m), torch.tensor([[[[1.0, 0.0], [0.0, 0.0]]]])
    z = features(images, [kernel])
    # Rows ±w give the margin 2 y ⟨w, z⟩. The Gram matrix of zeros and ones is exact in float32.
    w = torch.linalg.solve((z @ z.T).double(), 1.01 * gamma / 2 * y.double()).float() @ z
    last = torch.stack([w, -w])
    network = network_of([kernel, last])
    return _fit(network, [kernel, 0 * last], images, (y < 0).long(), gamma)


def _large_inputs(seed: int) -> Fit:
    generator = generator_for(seed, "large inputs")
    images = torch.randint(256, (300, 1, 28, 28), generator=generator, dtype=torch.float32)
    y, x = signs(generator, len(images)), images.flatten(1).double()
    w = (torch.linalg.solve(x @ x.T, 1.01 / 2 * y.double()) @ x).float()
    last = torch.stack([w, -w])
    return _fit(network_of([last]), [0 * last], images, (y < 0).long(), 1.0)


def _trained_fit(seed: int) -> Fit:
    generator = generator_for(seed, "trained")
    images = torch.rand(200, 1, 12, 12, generator=generator)
    labels = torch.randint(10, (200,), generator=generator)
    shapes = [(8, 1, 2, 2), (8, 8, 2, 2), (10, 800)]
    initial = [0.2 * torch.randn(shape, generator=generator) for shape in shapes]
    network = network_of(initial)
    train(network, images, labels, steps=300)
    return _fit(network, initial, images, labels, 1.0)
