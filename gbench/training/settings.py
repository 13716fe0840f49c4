"""Optimisers and losses as options, and the settings that every task's training has."""

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator
from typing_extensions import override

from gbench.core.files import Json
from gbench.core.settings import Count, Neutral, Role, Settings
from gbench.errors import require, suggest
from gbench.plugins.components import input_cache, loading
from gbench.plugins.functions import FunctionComponent
from gbench.plugins.models import ModelSpec, TorchComponent
from gbench.plugins.sources import blamed

if TYPE_CHECKING:
    from torch import Tensor
    from torch.optim import Optimizer


class TrainingOption(TorchComponent, FunctionComponent):
    """A function that takes part in training, so that a user's is part of the job's id."""

    offered: ClassVar[tuple[str, ...]] = ()  # keys under `train` that it gets if it takes them

    uses: tuple[str, ...] = ()  # the keys under `train` that its function takes too
    doubt: str = ""  # what suggests that it brings in another model, as distillation does

    @classmethod
    def check_name(cls, name: str, kind: str, own: Self | None) -> None:
        """Refuses a name that is neither gbench's nor the user's `own`, for this kind of model."""
        valid = cls.available(kind, [own] if own else [])
        key = f"train.{cls.config_group}"
        require(name in valid, f"{key}={name} is not valid. {suggest(name, valid)}")

    def bound_to(self, settings: Settings) -> Callable[..., Any]:
        """Returns its function, with the arguments from its file and from `settings` filled in."""
        keys = [*self.uses, *filter(self.takes, self.offered)]
        own = {key: getattr(settings, key) for key in keys if hasattr(settings, key)}
        function = functools.partial(self.function, **own | self.arguments)
        return blamed(self.function)(function) if self.origin.source else function

    @override
    def identity(self, role: Role = Role.MODEL) -> Json:
        found = self.fingerprint() | {"uses": self.uses, "reads": self.inputs}
        return found if role is Role.MODEL else {}


class OptimiserOption(TrainingOption):
    """A value of `train.optimizer`: a function that returns a `torch.optim.Optimizer`."""

    config_group = "optimizer"
    given: ClassVar[tuple[str, ...]] = ("params", "lr")
    offered: ClassVar[tuple[str, ...]] = ("weight_decay",)


class LossOption(TrainingOption):
    """A value of `train.loss`: a function that returns a batch's mean loss."""

    config_group = "loss"
    given: ClassVar[tuple[str, ...]] = ("outputs", "labels")


class AugmentOption(TrainingOption):
    """A value of `train.augment`: a function or class that returns a function of a batch."""

    config_group = "augment"

    @property
    @override
    def positional(self) -> int:
        return 0


class DescentSettings(Settings):
    """The keys under `train` that every task has."""

    kind: ClassVar[str]  # of model

    lr: Annotated[float, Field(ge=0, le=1e12)]
    batch_size: Count
    weight_decay: Annotated[float, Field(ge=0, le=1e6)] = 0.0
    optimizer: str
    loss: str | None
    warmup: Annotated[int, Field(ge=0), Neutral(0)] = 0  # steps over which the rate rises from 0
    keep: Annotated[Literal["last", "best"], Neutral("last")] = "last"
    # Checks of the validation error that may bring no improvement, before training stops.
    patience: Annotated[Count | None, Neutral(None)] = None
    # The options that `optimizer` and `loss` name, unless they are gbench's as they come.
    own_optimizer: Annotated[OptimiserOption | None, loading(OptimiserOption), Neutral(None)] = None
    own_loss: Annotated[LossOption | None, loading(LossOption), Neutral(None)] = None

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        OptimiserOption.check_name(self.optimizer, self.kind, self.own_optimizer)
        if self.loss is not None:
            LossOption.check_name(self.loss, self.kind, self.own_loss)
        return self

    @property
    def own(self) -> list[TrainingOption]:
        """The optimiser and loss options that are a user's, or gbench's with other arguments."""
        return [option for option in (self.own_optimizer, self.own_loss) if option]

    @property
    def applied_decay(self) -> float:
        """The weight decay, which a user's optimiser may set in its own file."""
        arguments = self.own_optimizer.arguments if self.own_optimizer else {}
        return float(arguments.get("weight_decay", self.weight_decay))

    def warmed(self, step: int) -> float:
        """Returns the share of the learning rate that the warm-up allows at this step."""
        return min(1.0, (step + 1) / self.warmup) if self.warmup else 1.0

    def doubt(self, model: ModelSpec) -> str:
        """Returns why one of the `own` options may bring in weights that saw the data, or else "".

        It is also "" if the user asserts `pretrained_elsewhere` for the model.
        """
        for option in self.own:
            if option.doubt and not model.pretrained_elsewhere:
                return (
                    f"train.{option.config_group}={option.name} may use weights that have seen "
                    f"this data, since {option.doubt}. If they never did, run or rescore "
                    f"with {model.config_group}.pretrained_elsewhere=true"
                )
        return ""

    def new_optimiser(self, weights: Iterable["Tensor"]) -> "Optimizer":
        """Makes the optimiser of these weights, at the starting rate `lr`.

        If a user's takes no `weight_decay`, the decay is added to its gradients. It is refused
        unless it is a `torch.optim.Optimizer`.
        """
        from torch.optim import Optimizer

        from gbench.training.optimisers import add_weight_decay

        option = self.own_optimizer or OptimiserOption.builtin()[self.optimizer]
        optimiser: Optimizer = option.bound_to(self)(params=list(weights), lr=self.lr)
        if option.origin.source is not None:
            require(
                isinstance(optimiser, Optimizer),
                f"it must return a torch.optim.Optimizer, not {type(optimiser).__name__}.",
            )
            if not option.takes("weight_decay"):
                add_weight_decay(optimiser, self.weight_decay)
        return optimiser

    def loss_function(self, default: str = "") -> Callable[["Tensor", "Tensor"], "Tensor"]:
        """Returns the function from a batch's outputs and labels to its mean loss.

        `default` names the loss to use if `loss` is null.
        """
        function = (self.own_loss or LossOption.builtin()[self.loss or default]).bound_to(self)
        return lambda outputs, labels: function(outputs=outputs, labels=labels)

    def tried(self, *data: Any) -> Self:
        """Runs a user's options on made-up data, and returns settings that record what they read.

        `data` are the arguments of `trials`. An option that fails its trial is refused.
        """
        return _tried(self, data) if self.own else self  # type: ignore[return-value]

    def trials(self, classes: int | None, *more: Any) -> dict[str, Callable[[], object]]:
        """Returns, by each option's field, a function that checks it on made-up data.

        The labels are of this many `classes`, or with None they are bits.
        """
        from gbench.training.optimisers import try_loss, try_optimiser

        return {
            "own_optimizer": lambda: try_optimiser(self.new_optimiser),
            "own_loss": lambda: try_loss(self.loss_function(), classes),
        }


@input_cache
def _tried(settings: DescentSettings, data: tuple[Any, ...]) -> DescentSettings:
    from gbench.plugins.pretrained import Intake, findings_of

    changes = {}
    for key, trial in settings.trials(*data).items():
        if (option := getattr(settings, key)) and option.origin.source:
            with blamed(option.function):
                findings = findings_of(option, trial, Intake())
            changes[key] = option.tried(findings).changed(doubt=findings.doubt)
    return settings.changed(**changes)
