"""What a method of certification must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from torch import nn

from gbench.bounds.limits import NO_LIMIT, Limit
from gbench.certificates.problem import Problem
from gbench.core.files import Json

TRAINED = "certificate_trained"
_MOST_BITS = 900  # beyond which a share of δ is no longer a float


@dataclass(frozen=True)
class Assessment:
    """The limits and other columns that a method finds from its evidence and the training data."""

    limits: dict[str, Limit]  # by their columns
    columns: Json  # `certified_train_error`, with any of the method's own
    declined: str = ""  # why some risks have no limit
    # The first training sample that the limits count, if the predictor has seen any that they do.
    counted_from: int | None = None

    def paying(self, bits: int) -> "Assessment":
        """Returns a copy whose limits take 2^-bits of their δ, with a column that records `bits`.

        From `_MOST_BITS` on, each limit becomes `NO_LIMIT`.
        """
        limits = {
            name: replace(limit, share=limit.share / 2**bits) if bits < _MOST_BITS else NO_LIMIT
            for name, limit in self.limits.items()
        }
        return replace(self, limits=limits, columns=self.columns | {"certified_list_bits": bits})

    def at(self, delta: float) -> Json:
        """Returns a row's columns, with each limit evaluated at `delta`."""
        return {name: limit.at(delta) for name, limit in self.limits.items()} | self.columns


class Certifier(ABC):
    """A method of certification, applied to one job's `Problem`.

    It makes its evidence once: a file, such as weights, from which the certified predictor is
    rebuilt. From that file and the samples it certifies at any δ.
    """

    suffix: ClassVar[str] = ".safetensors"

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @classmethod  # noqa: B027 (most methods take any model)
    def check(cls, skeleton: Callable[[], nn.Module]) -> None:
        """Raises NotApplicable, before any training, if a network's structure rules the method out.

        `skeleton` builds the network. By default every network is accepted.
        """

    def stem(self, name: str) -> str:
        """Returns the evidence's file name less its suffix, for the method called `name`.

        A subclass adds any setting that decides the evidence.
        """
        return name

    @abstractmethod
    def make(self) -> bytes:
        """Computes the content of the evidence's file, or raises NotApplicable."""

    @abstractmethod
    def predictor(self, evidence: Path) -> nn.Module:
        """Builds the certified model. It takes the inputs that `gbench.load_job` documents."""

    @abstractmethod
    def assess(self, evidence: Path) -> Assessment:
        """Computes the limits. Raises DamagedFileError if the method did not make the evidence."""

    def conclude(self, evidence: Path, *, with_test_inputs: bool = True) -> Assessment:
        """Returns `assess(evidence)`, at a lower δ if the model's shape depends on the samples.

        `Problem.list_bits` gives that cost. With `with_test_inputs`, it adds a limit for the
        trained model where the task has one, from how often that model and the certified predictor
        disagree. Nothing else looks at the test inputs.
        """
        found = self.assess(evidence)
        if found.counted_from is not None and (bits := self.problem.list_bits(found.counted_from)):
            found = found.paying(bits)
        is_wanted = with_test_inputs and TRAINED not in found.limits
        if differing := is_wanted and self.problem.disagreement(self.predictor(evidence)):
            # The trained model errs only where the predictor errs or differs from it.
            trained = found.limits["certificate"] + Limit.binomial(differing)
            found = replace(found, limits=found.limits | {TRAINED: trained})
            found.columns["certified_disagreement"] = differing.mean
        return found

    def check_evidence(self, evidence: Path) -> None:  # noqa: B027
        """Runs any check of the evidence that is too slow for every rescoring, for `gbench verify`.

        By default there is none.
        """
