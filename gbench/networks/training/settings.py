"""How a network is trained, and the schedule of steps and rates that follows from it."""

import bisect
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from typing_extensions import override

from gbench.core.limits import MAX_STEPS
from gbench.core.settings import Neutral
from gbench.errors import require
from gbench.networks.datasets.dataset import Shape
from gbench.plugins.components import loading
from gbench.training.settings import AugmentOption, DescentSettings, TrainingOption

if TYPE_CHECKING:
    from gbench.networks.training.augmentations import Augmentation

# The paper trains for 60, 40, 200 and 200 epochs of MNIST, each at a tenth of the rate before.
_PAPER_IMAGES = (3_600_000, 2_400_000, 12_000_000, 12_000_000)
# The same four phases, in time constants of the weight decay. docs/networks.md has the evidence.
_CONVERGED_PHASES = (7.0, 7.0, 0.4, 0.1)
# A stronger decay than the paper's default brings the network near collapse, where its norms need
# more time constants. Such a run is as long as the default's.
_MOST_DECAY = 3e-3
_LEAST_DECAY = 1e-4  # whose time constant the paper's whole schedule just outlasts
_MOST_CHECKS = 200


@dataclass(frozen=True)
class Schedule:
    """A run's length and learning rates, in optimiser steps."""

    steps: int
    steps_an_epoch: int
    lr: float
    milestones: tuple[int, ...] = ()  # after each, the rate drops tenfold
    cosine: bool = False

    def rate(self, step: int) -> float:
        """Returns a step's learning rate, after any drops or cosine decay but with no warm-up."""
        rate = self.lr * 0.1 ** sum(step >= milestone for milestone in self.milestones)
        is_cosine = self.cosine and self.steps
        return rate * (1 + math.cos(math.pi * step / self.steps)) / 2 if is_cosine else rate

    @property
    def checks(self) -> set[int]:
        """The steps at which the validation error is checked: 0, each epoch's end, and the last.

        A run of more than 200 epochs is checked every few epochs, so about 200 times at most.
        """
        every = self.steps_an_epoch * max(1, -(-self.steps // (_MOST_CHECKS * self.steps_an_epoch)))
        return {*range(0, self.steps, every), self.steps}

    @property
    def summed_rate(self) -> float:
        """The sum of all steps' learning rates, which is the clock on which training runs."""
        ends = itertools.pairwise((0, *self.milestones, self.steps))
        summed = sum((end - start) * self.rate(start) for start, end in ends if end > start)
        return summed / (1 + self.cosine)

    def step_at(self, share: float) -> int:
        """Returns the step by which `share` of the `summed_rate` has passed, to 0.1% of the run."""
        marks = [self.steps * i // 1000 for i in range(1001)]
        sums = [0.0]
        for before, after in itertools.pairwise(marks):
            sums.append(sums[-1] + (after > before and (after - before) * self.rate(before)))
        return marks[bisect.bisect_left(sums, share * sums[-1])]


class Training(DescentSettings):
    """The settings of a network's training, which are the keys under `train`."""

    kind = "network"

    # None takes the length and the milestones from the weight decay.
    epochs: Annotated[int | None, Field(ge=0, le=10**6)]
    momentum: Annotated[float, Field(ge=0, le=0.9999)] = 0.9
    # Epochs after which the rate drops tenfold.
    milestones: tuple[Annotated[int, Field(ge=0)], ...] = ()
    reduction: Literal["mean", "sum"] = "mean"  # of the squared error over classes
    precision: Literal["fp32", "tf32", "bf16"] = "fp32"
    updates: Annotated[int | None, Field(ge=0, le=MAX_STEPS), Neutral(None)] = None
    loss: Annotated[str, Neutral("mse")] = "mse"
    optimizer: Annotated[str, Neutral("sgd")] = "sgd"
    decay: Annotated[Literal["milestones", "cosine"], Neutral("milestones")] = "milestones"
    stop_loss: Annotated[float | None, Field(gt=0), Neutral(None)] = None
    clip: Annotated[float | None, Field(ge=1e-12), Neutral(None)] = None  # of a gradient's norm
    augment: Annotated[str, Neutral("none")] = "none"
    own_augment: Annotated[AugmentOption | None, loading(AugmentOption), Neutral(None)] = None

    @model_validator(mode="after")
    def _check_momentum(self) -> Self:
        own = self.own_optimizer
        is_default = self.momentum == Training.model_fields["momentum"].default
        require(
            own is None or is_default or "momentum" in own.uses,
            f"train.momentum does not reach train.optimizer={self.optimizer}. Add "
            "`uses: [momentum]` to its YAML file.",
        )
        return self

    @model_validator(mode="after")
    def _check_augment(self) -> Self:
        if self.augment != "none":
            AugmentOption.check_name(self.augment, self.kind, self.own_augment)
        return self

    @property
    @override
    def own(self) -> list[TrainingOption]:
        return [*super().own, *filter(None, [self.own_augment])]

    def augmentation(self) -> "Augmentation | None":
        """Returns a new function that augments a batch of inputs, or None for `augment=none`."""
        option = self.own_augment or AugmentOption.builtin().get(self.augment)
        return option.call() if option else None

    def try_augmentation(self, shape: Shape) -> None:
        """Refuses an augmentation that does not return a batch of inputs of this `shape`."""
        import torch

        from gbench.core.generators import seeded

        with seeded(0, "augment"):
            batch, augmentation = torch.rand(4, *shape), self.augmentation()
            changed = augmentation(batch.clone()) if augmentation else batch
        require(
            isinstance(changed, torch.Tensor) and changed.shape == batch.shape,
            f"train.augment={self.augment} must return a tensor of its batch's shape, which is "
            f"{list(batch.shape)} here.",
        )

    @override
    def trials(self, classes: int | None, *more: Any) -> dict[str, Callable[[], object]]:
        return super().trials(classes) | {"own_augment": lambda: self.try_augmentation(*more)}

    @property
    def suits_kernel(self) -> bool:
        """Whether the fused CPU kernel allows these settings: no bf16, and no `own` option."""
        return self.precision != "bf16" and not self.own

    @property
    def time_constant(self) -> float:
        """The steps in which SGD's weight decay shrinks a weight e-fold, or inf with no decay."""
        pull = self.lr * self.weight_decay
        return (1 - self.momentum) / pull if pull else math.inf

    def outlasts_decay(self, schedule: Schedule) -> bool:
        """Whether the schedule lasts a `time_constant`, or the optimiser is not SGD.

        The length is the summed learning rate, and the weight decay counts as at least 1e-4. In
        less time a norm changes little, whether it has settled or not.
        """
        needed = (1 - self.momentum) / max(self.weight_decay, _LEAST_DECAY)
        return self.optimizer != "sgd" or schedule.summed_rate >= needed

    def settling_step(self, schedule: Schedule) -> int:
        """Returns the step from which a run must hold still to count as settled.

        That leaves the last third of the summed rate, or under SGD at most half a time constant, in
        which a squared norm relaxes. A longer look back would include the norms' jump at the first
        drop of the rate, and so call a run unsettled however long it was.
        """
        share = 1 / 3
        if self.optimizer == "sgd" and schedule.summed_rate:
            share = min(share, self.time_constant / 2 * self.lr / schedule.summed_rate)
        return schedule.step_at(1 - share)

    def schedule(self, m: int) -> Schedule:
        """Returns the steps and learning rates for m training rows.

        With `epochs=None`, the weight decay sets the length and the milestones. `updates` overrides
        the length, and each milestone then keeps its share of it.

        >>> Training(epochs=10, lr=0.1, batch_size=10, milestones=(6,), updates=50).schedule(1000)
        Schedule(steps=50, steps_an_epoch=100, lr=0.1, milestones=(30,), cosine=False)
        """
        an_epoch = -(-m // self.batch_size)
        if self.epochs is None:
            clock = self.time_constant * max(1, self.weight_decay / _MOST_DECAY)
            phases = [
                math.ceil(min(images / self.batch_size, constants * clock))
                for images, constants in zip(_PAPER_IMAGES, _CONVERGED_PHASES, strict=True)
            ]
            length, milestones = sum(phases), [sum(phases[:i]) for i in (1, 2, 3)]
        else:
            length = self.epochs * an_epoch
            milestones = [epoch * an_epoch for epoch in self.milestones if epoch < self.epochs]
        steps = length if self.updates is None else self.updates
        scaled = tuple(milestone * steps // length for milestone in sorted(milestones))
        is_cosine = self.decay == "cosine"
        return Schedule(steps, an_epoch, self.lr, () if is_cosine else scaled, is_cosine)
