"""Certifies the trained decoder itself. Frames cost only time, so it simulates new ones."""

import json
from pathlib import Path

from torch import nn
from typing_extensions import override

from gbench.certificates.certifier import TRAINED, Assessment, Certifier
from gbench.certificates.risks import unseen_limits
from gbench.core.files import digest_arrays
from gbench.core.modules import module_arrays
from gbench.decoding.problem import DecoderProblem
from gbench.errors import DamagedFileError


class Fresh(Certifier):
    """Certifies a decoder by its errors on new frames, at `certified_ebn0_db` if that is given.

    The evidence names the weights and the frames. Checking it draws the frames again.
    """

    suffix = ".json"
    problem: DecoderProblem

    def __init__(
        self, problem: DecoderProblem, test_frames: int, certified_ebn0_db: float | None
    ) -> None:
        super().__init__(problem if certified_ebn0_db is None else problem.at(certified_ebn0_db))
        self.frames, self.ebn0_db = test_frames, certified_ebn0_db

    @override
    def stem(self, name: str) -> str:
        return f"{name}-{self.frames}" + ("" if self.ebn0_db is None else f"-{self.ebn0_db!r}dB")

    @override
    def make(self) -> bytes:
        frames = {"seed": self.problem.seed, "frames": self.frames, "ebn0_db": self.ebn0_db}
        weights = module_arrays(self.problem.job.trained())
        return json.dumps(frames | {"weights": digest_arrays(*weights.values())}).encode()

    @override
    def predictor(self, evidence: Path) -> nn.Module:
        return self.problem.job.trained()

    @override
    def assess(self, evidence: Path) -> Assessment:
        if evidence.read_bytes() != self.make():
            raise DamagedFileError(f"{evidence} was made for other weights or other frames.")
        losses = self.problem.fresh_losses(self.predictor(evidence), self.frames)
        limits = unseen_limits(self.problem.risks, losses)
        elsewhere = {} if self.ebn0_db is None else {"certified_ebn0_db": self.ebn0_db}
        columns = {"certified_holdout_error": losses["error"].mean, **elsewhere}
        return Assessment(limits | {TRAINED: limits["certificate"]}, columns)
