"""Counts false certificates among searches on coin-flip labels, where every true error is 1/2."""

import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

import gbench

SEARCHES, TRIALS, DELTA = 20, 20, 0.05
SPACE = {"train.lr": "tag(log,interval(1e-3,1e-1))", "cnn.width": "int(interval(4,64))"}


def winner(seed: int, folder: Path):
    """Searches on data of its own, so that the searches are independent."""
    random = np.random.default_rng(seed)
    np.savez(folder / "coins.npz", x=random.normal(size=(1250, 8)), y=random.integers(2, size=1250))
    data = {"cnn": "mlp", "dataset": "file", "dataset.path": folder / "coins.npz"}
    scoring = {"certify": "holdout", "holdout": 0.2, "delta": DELTA, "report": False}
    with contextlib.redirect_stdout(io.StringIO()):
        rows = gbench.search(
            trials=TRIALS, seed=seed, root=folder, overrides=data | scoring | SPACE
        )
    return rows.iloc[0]


def coin_flips() -> None:
    winners = []
    for seed in range(SEARCHES):
        with tempfile.TemporaryDirectory() as folder:
            winners.append(winner(seed, Path(folder)))
    false = sum(row["certificate"] < 0.5 for row in winners)
    allowed = int(stats.binom.ppf(0.95, SEARCHES, DELTA))
    verdict = "met" if false <= allowed else "MISSED"
    errors, limits = ([row[key] for row in winners] for key in ("val_error", "certificate"))
    detail = (
        f"Winners' val_error {min(errors):.2f} to {max(errors):.2f}, of which "
        f"{sum(x < 0.5 for x in errors)} below 0.5; limits {min(limits):.3f} to {max(limits):.3f}"
    )
    print(f"| False certificates | {false} of {SEARCHES} | ≤ {allowed}: {verdict} | {detail} |")
