"""Certifies the trained model itself, by its errors on samples that played no part in making it.

A search that goes on after its winner was scored looks at those samples again. The first look takes
δ, and look t takes δ/(t(t+1)) from the second on, so that all the later ones share δ/2.
"""

import json
from dataclasses import replace
from pathlib import Path

from torch import nn
from typing_extensions import override

from gbench.certificates.certifier import TRAINED, Assessment, Certifier
from gbench.certificates.problem import Problem
from gbench.certificates.risks import unseen_limits
from gbench.core.files import digest_arrays
from gbench.core.modules import module_arrays
from gbench.errors import DamagedFileError


class Fresh(Certifier):
    """Certifies the trained model itself by its errors on the samples `problem.unseen(**which)`.

    `look` is t for the t-th winner of a search that is scored on them. From t = 2 on, the limits
    take only δ/(t(t+1)). The evidence file identifies the weights and the samples.
    """

    suffix = ".json"

    def __init__(self, problem: Problem, look: int = 1, **which: float | None) -> None:
        self.samples, self.look = problem.unseen(**which), look
        super().__init__(self.samples.problem)

    @override
    def stem(self, name: str) -> str:
        return f"{name}-{self.samples.label}"

    @override
    def make(self) -> bytes:
        weights = digest_arrays(*module_arrays(self.problem.usable()).values())
        return json.dumps(self.samples.identity | {"weights": weights}).encode()

    @override
    def predictor(self, evidence: Path) -> nn.Module:
        return self.problem.usable()

    @override
    def assess(self, evidence: Path) -> Assessment:
        if evidence.read_bytes() != self.make():
            raise DamagedFileError(f"{evidence} was made for other weights or other samples.")
        losses = self.samples.losses(self.predictor(evidence))
        share = 1 if self.look == 1 else 1 / (self.look * (self.look + 1))
        limits = {
            name: replace(limit, share=limit.share * share)
            for name, limit in unseen_limits(self.problem.risks, losses).items()
        }
        columns = {"certified_holdout_error": losses["error"].mean, **self.samples.columns}
        return Assessment(limits | {TRAINED: limits["certificate"]}, columns)
