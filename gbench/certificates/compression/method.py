"""Chooses the description with the best certificate, and certifies the model that it gives."""

from functools import cached_property
from pathlib import Path

from torch import nn
from typing_extensions import override

from gbench.bounds.limits import Limit
from gbench.bounds.occam import kl_certificate
from gbench.certificates.certifier import Assessment, Certifier
from gbench.certificates.problem import DescriptionCode
from gbench.certificates.risks import Losses, Risk, limits_of
from gbench.core import progress
from gbench.core.stats import Moments

# A description serves every δ, since the certificate covers all descriptions at once.
_CHOICE_DELTA = 0.05


class Compression(Certifier):
    """Certifies a compressed copy of the trained model, at 2^-K of δ for its K bits.

    Of the candidate descriptions, its evidence is the one whose limit on the plain error is least.
    """

    suffix = ".bin"

    @cached_property
    def _code(self) -> DescriptionCode:
        return self.problem.description_code()

    @override
    def stem(self, name: str) -> str:
        return "description"

    @override
    def make(self) -> bytes:
        m, best, best_value = self.problem.m, b"", float("inf")
        ordered = sorted(set(self._code.candidates()), key=lambda content: (len(content), content))
        for index, description in enumerate(ordered):
            bits, done = self._code.bits(description), 0.7 + 0.3 * index / len(ordered)
            if kl_certificate(Moments(m), bits, _CHOICE_DELTA) >= best_value:
                break  # this and all longer ones would lose even without an error
            with progress.portion(done, done + 0.3 / len(ordered)):
                losses = self._losses(description)
            value = _limit(self.problem.risks[0], losses, bits).at(_CHOICE_DELTA)
            if value < best_value:
                best, best_value = description, value
        return best

    @override
    def predictor(self, evidence: Path) -> nn.Module:
        return self._code.decode(evidence.read_bytes())

    @override
    def assess(self, evidence: Path) -> Assessment:
        description = evidence.read_bytes()
        losses, bits = self._losses(description), self._code.bits(description)
        return Assessment(
            limits_of(self.problem.risks, lambda risk: _limit(risk, losses, bits)),
            {"certificate_bits": bits, "certified_train_error": losses["error"].mean},
            counted_from=self._code.set_aside(description),
        )

    def _losses(self, description: bytes) -> Losses:
        model = self._code.decode(description)
        return self.problem.losses(model, start=self._code.set_aside(description))


def _limit(risk: Risk, losses: Losses, bits: int) -> Limit:
    return (Limit.chernoff if risk.is_binary else Limit.betting)(losses[risk.name], bits)
