"""The task of drawing one stored decoder's curve."""

from pathlib import Path
from typing import Annotated, Any

from typing_extensions import override

from gbench.core.settings import Role
from gbench.decoding.config import Config
from gbench.decoding.curves.settings import Curve
from gbench.job.config import Content
from gbench.job.evaluators import Evaluator, Score


class CurveConfig(Config):
    """A trained decoder's settings, with the curve that is its one evaluator."""

    curve: Annotated[Curve, Role.SCORING]

    @override
    def evaluators(self, content: Content, folder: Path | None = None) -> list[Evaluator]:
        return [Evaluator("curve", self._simulate, self.curve.decisive(), version=6)]

    def _simulate(self, job: Any) -> Score:
        from gbench.decoding.curves.run import CurveRun  # which imports torch

        return CurveRun(job, self.curve).score()
