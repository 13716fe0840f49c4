"""The built-in optimisers, and what training asks of any optimiser or loss."""

import json
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from gbench.core.generators import seeded
from gbench.errors import InputError, require
from gbench.training.checkpoint import optimiser_state
from gbench.training.eager import SGD, Adam, AdamW


def sgd(params: list[Tensor], lr: float, weight_decay: float, momentum: float = 0.9) -> Optimizer:
    """Stochastic gradient descent with momentum."""
    return SGD(params, lr, momentum, weight_decay=weight_decay, fused=True)


def adam(params: list[Tensor], lr: float, weight_decay: float, momentum: float = 0.9) -> Optimizer:
    """Returns Adam with β₁ = `momentum`, and with the weight decay added to the gradient."""
    return Adam(params, lr, (momentum, 0.999), weight_decay=weight_decay, fused=True)


def adamw(params: list[Tensor], lr: float, weight_decay: float, momentum: float = 0.9) -> Optimizer:
    """Returns AdamW with β₁ = `momentum`, which applies the decay to the weights themselves."""
    return AdamW(params, lr, (momentum, 0.999), weight_decay=weight_decay, fused=True)


def add_weight_decay(optimiser: Optimizer, decay: float) -> None:
    """Hooks the optimiser so that each later step first adds decay · weight to each gradient."""

    @torch.no_grad()
    def add(*_: object) -> None:
        for weight in (weight for group in optimiser.param_groups for weight in group["params"]):
            if weight.grad is not None:
                weight.grad.add_(weight, alpha=decay)

    if decay:
        optimiser.register_step_pre_hook(add)


def rate_setter(optimiser: Optimizer, lr: float) -> Callable[[float], None]:
    """Returns a function that sets the optimiser's learning rate.

    Each group of weights keeps the ratio that its rate has at this call to the starting rate `lr`.
    """
    ratios = [group["lr"] / lr if lr else 1.0 for group in optimiser.param_groups]

    def set_rate(rate: float) -> None:
        for group, ratio in zip(optimiser.param_groups, ratios, strict=True):
            group["lr"] = rate * ratio

    return set_rate


def try_optimiser(build: Callable[[list[Tensor]], Optimizer]) -> None:
    """Builds an optimiser of made-up weights and takes one step, to see that training can use it.

    It raises InputError if the state cannot be saved. One that needs a closure fails in its step.
    """
    weights: list[Tensor] = [nn.Parameter(torch.ones(3, 2)), nn.Parameter(torch.ones(3))]
    optimiser = build(weights)
    for weight in weights:
        weight.grad = torch.ones_like(weight)
    with seeded(0, "trial"):
        optimiser.step()
    try:
        json.dumps(optimiser_state(optimiser)[1])
    except TypeError as error:
        raise InputError("its state must be tensors and numbers, so that it can resume.") from error


def trial_batch(classes: int | None, width: int) -> tuple[Tensor, Tensor]:
    """Returns random outputs [32, width], and labels [32], or bits [32, width] if no `classes`."""
    with seeded(0, "trial"):
        labels = torch.randint(classes, (32,)) if classes else torch.randint(2, (32, width)).float()
        return torch.randn(32, width), labels


def try_loss(loss: Callable[[Tensor, Tensor], Tensor], classes: int | None) -> None:
    """Raises InputError unless the loss gives a differentiable scalar for a made-up batch.

    With no `classes`, the labels are bits.
    """
    outputs, labels = trial_batch(classes, classes or 16)
    with seeded(0, "trial"):
        value = loss(outputs.requires_grad_(), labels)
    require(
        isinstance(value, Tensor) and value.ndim == 0 and value.requires_grad,
        "it must return a scalar tensor, such as the batch's mean, that has a gradient.",
    )
