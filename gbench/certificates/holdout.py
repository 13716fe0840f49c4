"""Hold-out: train on a part of the samples, and count the errors on the rest.

The predictor is fixed before the rest is seen, so its errors there are binomial, and Clopper and
Pearson's one-sided limit is exact. It is trained from the start, by the job's own settings. A loss
between 0 and 1, such as a frame's BER, gets the betting limit.
"""

from pathlib import Path

from torch import nn
from typing_extensions import override

from gbench.bounds import NotApplicable
from gbench.certificates.certifier import Assessment, Certifier
from gbench.certificates.problem import Problem
from gbench.certificates.risks import unseen_limits
from gbench.core.files import Json, pack_arrays, read_arrays
from gbench.errors import DamagedFileError


class HoldOut(Certifier):
    """Certifies a model that is trained without the share `holdout` of the samples."""

    def __init__(self, problem: Problem, holdout: float) -> None:
        super().__init__(problem)
        self.share = holdout

    @property
    def _trained_on(self) -> int:
        return self.problem.m - round(self.share * self.problem.m)

    @override
    def stem(self, name: str) -> str:
        return f"{name}-{self.share!r}"

    @override
    def make(self) -> bytes:
        if not 0 < self._trained_on < self.problem.m:
            raise NotApplicable(
                f"holdout={self.share:g} of m = {self.problem.m} leaves a part empty"
            )
        checkpoints = self.problem.checkpoints(self.stem("holdout"))
        weights, notes = self.problem.fit(self._trained_on, checkpoints)
        return pack_arrays(weights, notes | {"split": self._split()})

    @override
    def predictor(self, evidence: Path) -> nn.Module:
        return self.problem.fitted(*read_arrays(evidence))

    @override
    def assess(self, evidence: Path) -> Assessment:
        if read_arrays(evidence, notes_only=True)[1].get("split") != self._split():
            raise DamagedFileError(f"{evidence} was made for another split of the samples.")
        model = self.predictor(evidence)
        held = self.problem.losses(model, start=self._trained_on)
        seen = self.problem.losses(model, end=self._trained_on)
        return Assessment(
            unseen_limits(self.problem.risks, held),
            {
                "certified_train_error": seen["error"].mean,
                "certified_holdout_error": held["error"].mean,
            },
        )

    def _split(self) -> Json:
        return {"seed": self.problem.seed, "m": self.problem.m, "trained_on": self._trained_on}
