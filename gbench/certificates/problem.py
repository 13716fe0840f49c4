"""What a method of certification may ask of a job of any task."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Protocol

from torch import nn

from gbench.certificates.risks import Losses, Risk
from gbench.core.files import Arrays, Json
from gbench.core.stats import Moments
from gbench.training.checkpoint import Checkpointer


class DescriptionCode(ABC):
    """A prefix code for one kind of model."""

    @abstractmethod
    def candidates(self) -> Iterable[bytes]:
        """Descriptions of models near the trained one."""

    @abstractmethod
    def decode(self, description: bytes) -> nn.Module:
        """The model that a description gives. Of the data, it uses only what is `set_aside`."""

    def set_aside(self, description: bytes) -> int:
        """How many of the first samples decoding it looks at. No limit may count those."""
        return 0

    def bits(self, description: bytes) -> int:
        """K, such that the numbers 2^-K of all the code's models sum to at most 1."""
        return 8 * len(description)


class Problem(Protocol):
    """A job's m training samples, in an order that was fixed before they were drawn.

    Where samples come in groups, each group gives one of the m. Only `fit` sees the others.
    """

    @property
    def seed(self) -> int: ...

    @property
    def m(self) -> int: ...

    @property
    def risks(self) -> Sequence[Risk]:
        """Those to certify. The first is named "error"."""

    def list_bits(self, start: int) -> int:
        """The bits that it costs to count the samples from `start` on, in the order of `losses`.

        They describe what the model's shape owes to those samples, such as the list of classes.
        """

    def fit(self, count: int, checkpoints: Checkpointer) -> tuple[Arrays, Json]:
        """Trains a fresh model as the job does, but on the first `count` samples alone."""

    def fitted(self, weights: Arrays, notes: Json) -> nn.Module:
        """The model that `fit` returned."""

    def losses(self, model: nn.Module, start: int = 0, end: int | None = None) -> Losses:
        """Of each risk, on these of the training samples."""

    def test_losses(self, model: nn.Module) -> Losses:
        """The same on the test samples, which no method may use."""

    def disagreement(self, model: nn.Module) -> Moments | None:
        """1 for each test input on which it does not answer as the trained model does.

        It reads no label. It is None for a task whose errors are not 0 or 1.
        """

    def description_code(self) -> DescriptionCode:
        """The model's own."""

    def checkpoints(self, name: str) -> Checkpointer:
        """For a training run of the method's own."""

    def initial(self) -> nn.Module:
        """A fresh copy of the model before training, on the CPU."""
