"""Jobs that overfit, certified by every method just as a user's would be."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gbench.audit.attempt import DELTA, Attempt
from gbench.certificates.catalogue import Method
from gbench.certificates.certifier import TRAINED
from gbench.core.files import Json
from gbench.job.config import Placement
from gbench.runner.execute import execute
from gbench.runner.planning.plan import plan_sweep
from gbench.store.folder import JobFolder

_TESTED_ON = 1000  # samples, in each case


@dataclass(frozen=True)
class _Case:
    kind: str  # of model
    overrides: str
    true_error: float | None = None  # if it is known without a test
    methods: tuple[str, ...] = ()  # or else all

    def rows(self, seed: int) -> Iterator[Json]:
        names = ",".join(self.methods or Method.available(self.kind))
        words = [f"certify={names}", f"seed={seed}", "seeds=1", f"delta={DELTA}", "device=cpu"]
        with tempfile.TemporaryDirectory() as root:
            for spec in plan_sweep([*self.overrides.split(), *words]).sweep.jobs:
                folder = JobFolder.of(Path(root), spec)
                folder.path.mkdir(parents=True, exist_ok=True)
                execute(spec, Placement(folder.path), [])
                yield folder.inspect(spec).measured or {}


_DIGITS = "task=cnn dataset=mnist5k train.epochs=20"
_FEATURES = f"{_DIGITS} cnn=features cnn.grid=4 cnn.orientations=8"
_CASES = {
    "True error: cnn=features on 300 digits with random labels": _Case(
        "network", f"{_FEATURES} m=300 dataset.label_noise=1", 0.9
    ),
    "Test error: cnn=features on 1,000 digits, a tenth of them labelled at random": _Case(
        "network", f"{_FEATURES} m=1000 dataset.label_noise=0.1"
    ),
    # certify=laplace merges the channels of the first network, and puts noise on the second's.
    "True error: cnn=conv on 300 digits with random labels": _Case(
        "network",
        f"{_DIGITS} cnn.width=4 train.reduction=sum m=300 dataset.label_noise=1",
        0.9,
        ("laplace",),
    ),
    "Test error: cnn=mlp on 1,000 digits, a tenth of them labelled at random": _Case(
        "network",
        f"{_DIGITS} cnn=mlp cnn.depth=1 cnn.width=32 m=1000 dataset.label_noise=0.1",
        methods=("laplace",),
    ),
    "Test BER: nnms on 300 frames of the Tanner code at 0 dB": _Case(
        "decoder", "m=300 channel.ebn0_db=0 train.steps=300 test.frames=1000"
    ),
}


def certificate_attempts(seed: int) -> Iterator[Attempt]:
    """Runs jobs that overfit, and yields an attempt on each certificate that they get.

    It compares the limit with the certified predictor's error, which is known or else tested. A
    limit on the trained model itself gets an attempt of its own.
    """
    for title, case in _CASES.items():
        for row in case.rows(seed):
            name = f"certify={row['certificate_method']}"
            limits = [(name, "certificate", "certified_test_error")]
            if row.get("certified_disagreement") is not None:
                limits.append((f"{name}, trained", TRAINED, "test_error"))
            for label, limit, tested in limits:
                error = case.true_error or row[tested]
                spread = 0.0 if case.true_error else math.sqrt(error * (1 - error) / _TESTED_ON)
                yield Attempt(title, label, "proved", row[limit], error, 1.0, spread)
