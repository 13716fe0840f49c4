"""A decoder's rows."""

from collections.abc import Iterator, Sequence

from gbench.core.files import Json
from gbench.job.columns import Task

_THEOREMS = {"nnms": "adiga_nnms", "noms": "adiga_nnms", "nnoms": "adiga_nnms", "nbp": "adiga_nbp"}


def _proved(row: Json) -> str:
    return "light_cone" if row.get("n_params") else "hoeffding"


def _theorem(row: Json) -> str:
    return _THEOREMS.get(row.get("family") or row["decoder"], _proved(row))


def ordered_limits(row: Json) -> Json:
    """No limit on the FER lies below that on the BER. Raising a limit costs no share of δ."""
    ber, fer = row.get("certificate"), row.get("certificate_fer")
    return {} if ber is None or fer is None else {"certificate_fer": max(ber, fer)}


def is_worse_than_tuned(row: Json) -> bool:
    """By two standard errors of the paired difference, on the rate that it was tuned for."""
    own, tuned = (
        ("test_fer", "tuned_fer")
        if row.get("errors") == "information"
        else ("test_error", "tuned_error")
    )
    spread = row.get(f"{tuned}_difference_se")
    return spread is not None and row[own] - row[tuned] > 2 * spread


def _advice(rows: Sequence[Json]) -> Iterator[str]:
    if not (worse := [row for row in rows if is_worse_than_tuned(row)]):
        return
    causes = []
    if overfitted := [row for row in worse if row["train_error"] < row["tuned_error"]]:
        causes.append(
            f"In {len(overfitted)} of them the train error is below that baseline's, so the likely "
            f"cause is overfitting: up to {max(row['n_params'] for row in overfitted):,.0f} "
            f"weights on as few as {min(row['m'] for row in overfitted):,.0f} frames."
        )
    if others := len(worse) - len(overfitted):
        causes.append(
            f"In {others} of them even the train error is no better, so training has likely not "
            "found good weights: too few steps, a poor start, or a loss that does not suit the "
            "error rate."
        )
    remedy = "recipe=practical trains for the best decoder, and not for a gap"
    if all(row.get("recipe") == "practical" for row in worse):
        remedy = "recipe=practical can only start from that baseline with decoder=nnoms"
    yield (
        f"{len(worse)} of {len(rows)} trained decoders are worse than tuned min-sum on the test "
        f"frames. {' '.join(causes)} {remedy}."
    )


def _summary(rows: Sequence[Json]) -> tuple[str, ...]:
    errors = ["train_error", "test_error", "baseline_error", "tuned_error", "test_fer"]
    if any(row.get("errors") == "information" for row in rows):  # they are tuned for the FER
        errors.append("tuned_fer")
    return (*errors, "post_share", "gap", "gap_paired", "bound", "bound_light_cone")


DECODER = Task(
    noun="decoder",
    kind="decoder",
    groups=("decoder", "code", "channel", "post", "recipe"),
    columns={
        "code": str,
        "n": int,
        "k": int,
        "d_v": int,
        "edges": int,
        "decoder": str,
        "T": int,
        "share": str,
        "channel": str,
        "ebn0_db": float,
        "p": float,
        "w": float,
        "b_lambda": float,
        "steps": int,
        "test_frames": int,
        "test_fer": float,
        "baseline_error": float,
        "gap_paired": float,
        "gap_paired_se": float,
        "soft_gap": float,
        "family": str,
        "schedule": str,
        "bits": int,
        "errors": str,
        "n_sent": int,
        "d_c": int,
        "recipe": str,
        "channel_weights": bool,
        "post": str,
        "osd_order": int,
        "post_share": float,
        "tuned_error": float,
        "tuned_fer": float,
        "tuned_scale": float,
        "tuned_offset": float,
        "tuned_error_difference_se": float,
        "tuned_fer_difference_se": float,
    },
    summary=_summary,
    glossary={
        "baseline_error": "the test error before training",
        "tuned_error": "the test error of min-sum with the best single scale and offset",
        "post_share": "the share of test frames that the decoder left to OSD",
        "gap_paired": "the gap minus the untrained decoder's on the same frames, with less noise",
    },
    settings=("decoder", "code", "n", "T", "channel", "ebn0_db", "p", "m"),
    base="train_error",
    error="BER",
    theorem=_theorem,
    proved=_proved,
    derive=ordered_limits,
    advice=_advice,
)
