"""The columns of a classifier's rows, and the advice that reports give on them."""

from collections.abc import Iterator, Sequence

from gbench.core.files import Json
from gbench.job.columns import Task

_ERRORS = ("train_error", "val_error", "test_error", "clean_test_error", "gap")
DEVELOPMENT_NOTE = (
    "MNIST is development data for laplace, cnn=features and cnn=tiny, which were designed on it, "
    "so such a certificate is a result of the method and not a number to quote."
)


def is_development_data(row: Json) -> bool:
    """Whether a row is on MNIST and has a certificate method or a model that was designed on it.

    Those are laplace, `cnn=features`, and `cnn=tiny` with any method but compression, which writes
    out that network's shape and so pays for its design.
    """
    method, model = row.get("certificate_method"), row.get("cnn")
    is_tiny = model == "tiny" and isinstance(method, str) and method != "compression"
    is_designed = method == "laplace" or model == "features" or is_tiny
    return is_designed and str(row.get("dataset")).lower().startswith("mnist")


def _derived(row: Json) -> Json:
    test, margin = row.get("test_error"), row.get("margin_error")
    found: Json = {} if test is None or margin is None else {"margin_gap": test - margin}
    if row.get("certificate") is not None and is_development_data(row):
        found["development_data"] = True
    return found


def _guessing(row: Json) -> float:
    """Returns the lesser error of always answering the commonest class, and of random answers."""
    classes, constant = row.get("classes"), row.get("constant_error")
    return float(min(1 - 1 / classes if classes else 1, 1 if constant is None else constant))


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
        "development_data": bool,
    },
    summary=lambda rows: (*_ERRORS, "margin_error"),
    headline=lambda rows: (*_ERRORS, "bound"),
    theorem_title="the CNN paper's Theorem 3.2",
    certify="holdout",
    settings=("cnn", "dataset", "depth", "width", "weight_decay", "m"),
    base="margin_error",
    error="error",
    theorem=lambda row: "galanti",
    proved=lambda row: "galanti_corrected",
    advice=_advice,
    derive=_derived,
    guessing=_guessing,
)
