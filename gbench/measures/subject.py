"""The one object that a measure gets."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from gbench.bounds import NotApplicable
from gbench.core.seeds import derive_seed

if TYPE_CHECKING:
    from torch import Generator, Tensor, nn

Result = TypeVar("Result")


class Subject:
    """A trained model in eval mode, with the whole training sample, on the job's device.

    `model` is the trained module. `data` returns the inputs and labels when they are first needed.
    `outputs` may return the model's outputs if they are known, and `loss` is the training loss.
    """

    def __init__(
        self,
        model: "nn.Module",
        initial: "nn.Module | None",
        data: Callable[[], tuple["Tensor", "Tensor"]],
        seed: int = 0,
        outputs: Callable[[], "Tensor"] | None = None,
        loss: Callable[["Tensor", "Tensor"], "Tensor"] | None = None,
    ) -> None:
        self.model, self._initial, self._load, self.seed = model, initial, data, seed
        self._known_outputs, self._loss = outputs, loss
        self._shared: dict[Any, Any] = {}

    @property
    def initial(self) -> "nn.Module":
        """The model before training. A measure that asks for it declines if it is unknown."""
        if self._initial is None:
            raise NotApplicable("needs the initial weights")
        return self._initial

    @cached_property
    def _data(self) -> tuple["Tensor", "Tensor"]:
        return self._load()

    @property
    def inputs(self) -> "Tensor":
        """The m training inputs as the network sees them, or a decoder's LLRs [m, n]."""
        return self._data[0]

    @property
    def labels(self) -> "Tensor":
        """A network's labels [m], counted from 0, or the bits [m, n] sent to a decoder."""
        return self._data[1]

    @cached_property
    def outputs(self) -> "Tensor":
        """The model's outputs for all the inputs: [m, classes], or LLRs [m, n]."""
        from gbench.core.modules import outputs_of

        return self._known_outputs() if self._known_outputs else outputs_of(self.model, self.inputs)

    def loss(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        """Returns a batch's mean loss by the job's loss function, or else by the cross-entropy."""
        from torch.nn.functional import cross_entropy

        return (self._loss or cross_entropy)(outputs, labels)

    @cached_property
    def generator(self) -> "Generator":
        """A random generator on the CPU, which depends on the job's seed alone."""
        return self.new_generator("measure")

    def new_generator(self, name: str) -> "Generator":
        """Returns a generator on the CPU that depends on the job's seed and `name` alone."""
        import torch

        return torch.Generator().manual_seed(derive_seed(self.seed, name))

    def shared(self, compute: Callable[["Subject"], Result]) -> Result:
        """Returns `compute(self)`, which runs once for all the measures that ask for it."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        result: Result = self._shared[compute]
        return result

    def detached(self) -> "Subject":
        """Returns a subject with copies of the models and data, which a user may change."""
        model, initial = copy.deepcopy((self.model, self._initial))

        def data() -> tuple["Tensor", "Tensor"]:
            return self.inputs.clone(), self.labels.clone()

        return Subject(model, initial, data, self.seed, loss=self._loss)
