"""A classifier's rows."""

from collections.abc import Iterator, Sequence

from gbench.core.files import Json
from gbench.job.columns import Task


def _margin_gap(row: Json) -> Json:
    test, margin = row.get("test_error"), row.get("margin_error")
    return {} if test is None or margin is None else {"margin_gap": test - margin}


def _advice(rows: Sequence[Json]) -> Iterator[str]:
    unsettled = [row for row in rows if row.get("converged") is False]
    if short := sum(row.get("stop_loss") is not None for row in unsettled):
        yield (
            f"{short} of {len(rows)} runs never reached train.stop_loss and count in no ranking or "
            "verdict, so raise train.epochs or change train.lr."
        )
    papers = [row for row in unsettled if row.get("cnn") in ("conv", "local")]
    if moving := sum(row.get("stop_loss") is None for row in papers):
        yield (
            f"{moving} of {len(rows)} runs had not settled and count in no verdict, so use "
            "scale=converged, and raise train.updates if that is too short."
        )


CNN = Task(
    noun="network",
    kind="network",
    groups=("cnn", "dataset"),
    columns={
        "cnn": str,
        "dataset": str,
        "classes": int,
        "test_samples": int,
        "depth": int,
        "width": int,
        "weight_decay": float,
        "epochs": int,
        "precision": str,
        "gamma": float,
        "margin_error": float,
        "margin_gap": float,
        "rho": float,
        "pixel_energy": float,
        "split": str,
        "updates": int,
        "stop_loss": float,
        "converged": bool,
        "norm_drift": float,
        "error_drift": float,
        "train_loss": float,
        "clean_test_error": float,
        "constant_error": float,
    },
    summary=lambda rows: ("train_error", "test_error", "clean_test_error", "gap", "margin_error"),
    headline=lambda rows: ("train_error", "test_error", "clean_test_error", "gap", "bound"),
    theorem_title="the CNN paper's Theorem 3.2",
    certify="holdout",
    settings=("cnn", "dataset", "depth", "width", "weight_decay", "m"),
    base="margin_error",
    error="error",
    theorem=lambda row: "galanti",
    proved=lambda row: "galanti_corrected",
    advice=_advice,
    derive=_margin_gap,
)
