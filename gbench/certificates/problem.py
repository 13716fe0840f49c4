"""What a method of certification may ask of a job of any task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from torch import nn

from gbench.certificates.risks import Losses, Risk
from gbench.core.files import Arrays, Json
from gbench.core.stats import Moments
from gbench.training.checkpoint import Checkpointer


class DescriptionCode(ABC):
    """A prefix code that writes models of one kind as bytes, which are their descriptions."""

    @abstractmethod
    def candidates(self) -> Iterable[bytes]:
        """Yields descriptions of models near the trained one."""

    @abstractmethod
    def decode(self, description: bytes) -> nn.Module:
        """Builds the described model. It uses only the samples that `set_aside` counts."""

    def set_aside(self, description: bytes) -> int:
        """Returns how many of the first samples `decode` uses. No limit may count those."""
        return 0

    def bits(self, description: bytes) -> int:
        """Returns the description's length K in bits, such that 2^-K sums to at most 1 over all."""
        return 8 * len(description)


@dataclass(frozen=True)
class Unseen:
    """Samples that played no part in training the job's model, or in choosing it."""

    problem: "Problem"  # whose test samples are of the same distribution
    label: str  # tells them from the job's other such samples, in a file's name
    identity: Json  # all that decides them
    losses: Callable[[nn.Module], Losses]  # tallies a model's losses on them, for each risk
    columns: Json  # what a row says of them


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
        """The risks to certify. The first is named "error"."""

    def list_bits(self, start: int) -> int:
        """Counts the bits that the model's shape owes to the samples from `start` on.

        An example is a list of classes that was read from the data. A limit that counts those
        samples takes only 2^-bits of δ. The order of the samples is that of `losses`.
        """

    def fit(self, count: int, checkpoints: Checkpointer) -> tuple[Arrays, Json]:
        """Trains a fresh model as the job does, but on the first `count` samples alone.

        It returns the weights, and notes with anything else that `fitted` needs to rebuild it.
        """

    def fitted(self, weights: Arrays, notes: Json) -> nn.Module:
        """Builds a model from the weights and notes that `fit` returned."""

    def losses(self, model: nn.Module, start: int = 0, end: int | None = None) -> Losses:
        """Tallies each risk's losses on the training samples from `start` up to `end`."""

    def test_losses(self, model: nn.Module) -> Losses:
        """Tallies each risk's losses on the test samples, which no method may use."""

    def unseen(self, **which: Any) -> Unseen:
        """Returns unseen samples. `which` holds the job's settings that the method `uses`."""

    def disagreement(self, model: nn.Module) -> Moments | None:
        """Counts the unseen inputs on which `model` does not answer as the trained model does.

        They are the test's, unless the job has unlabelled ones, and no label is read. The mean of
        the result is their share. It is None for a task whose errors are not 0 or 1.
        """

    def description_code(self) -> DescriptionCode:
        """Returns the prefix code for the job's kind of model."""

    def checkpoints(self, name: str) -> Checkpointer:
        """Returns the checkpointer for a method's own training run with this name."""

    def initial(self) -> nn.Module:
        """Returns a fresh copy of the model before training, on the CPU."""

    def usable(self) -> nn.Module:
        """Returns a fresh copy of the trained model, as `gbench.load_job` gives it."""
