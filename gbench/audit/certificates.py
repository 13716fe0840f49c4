"""Jobs that overfit, certified by every method just as a user's would be."""

import math
import tempfile
from collections.abc import Iterator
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
_CHANCE = 0.9  # the true error on ten random labels

_DIGITS = "task=cnn dataset=mnist5k train.epochs=20"
_RANDOM, _NOISY = "m=300 dataset.label_noise=1", "m=1000 dataset.label_noise=0.1"
_FEATURES = f"{_DIGITS} cnn=features cnn.grid=4 cnn.orientations=8"
_ALL = {kind: "certify=" + ",".join(Method.available(kind)) for kind in ("network", "decoder")}
_CASES = {
    "True error: cnn=features on 300 digits with random labels": (
        f"{_FEATURES} {_RANDOM} {_ALL['network']}"
    ),
    "Test error: cnn=features on 1,000 digits, a tenth of them labelled at random": (
        f"{_FEATURES} {_NOISY} {_ALL['network']}"
    ),
    # certify=laplace merges the channels of the first network, and puts noise on the second's.
    "True error: cnn=conv on 300 digits with random labels": (
        f"{_DIGITS} cnn.width=4 train.reduction=sum {_RANDOM} certify=laplace"
    ),
    "Test error: cnn=mlp on 1,000 digits, a tenth of them labelled at random": (
        f"{_DIGITS} cnn=mlp cnn.depth=1 cnn.width=32 {_NOISY} certify=laplace"
    ),
    "Test BER: nnms on 300 frames of the Tanner code at 0 dB": (
        f"m=300 channel.ebn0_db=0 train.steps=300 test.frames=1000 {_ALL['decoder']}"
    ),
}


def _rows(overrides: str, seed: int) -> Iterator[Json]:
    words = [*overrides.split(), f"seed={seed}", "seeds=1", f"delta={DELTA}", "device=cpu"]
    with tempfile.TemporaryDirectory() as root:
        for spec in plan_sweep(words).sweep.jobs:
            folder = JobFolder.of(Path(root), spec)
            folder.path.mkdir(parents=True, exist_ok=True)
            execute(spec, Placement(folder.path), [])
            yield folder.inspect(spec).measured or {}


def certificate_attempts(seed: int) -> Iterator[Attempt]:
    """Runs jobs that overfit, and yields an attempt on each certificate that they get.

    It compares the limit with the certified predictor's error, which is known or else tested. A
    limit on the trained model itself gets an attempt of its own.
    """
    for title, overrides in _CASES.items():
        is_known = _RANDOM in overrides
        for row in _rows(overrides, seed):
            name = f"certify={row['certificate_method']}"
            limits = [(name, "certificate", "certified_test_error")]
            if row.get("certified_disagreement") is not None:
                limits.append((f"{name}, trained", TRAINED, "test_error"))
            for label, limit, tested in limits:
                error = _CHANCE if is_known else row[tested]
                spread = 0.0 if is_known else math.sqrt(error * (1 - error) / _TESTED_ON)
                yield Attempt(title, label, "proved", row[limit], error, 1.0, spread)
