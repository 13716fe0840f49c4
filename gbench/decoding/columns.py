"""The columns of a decoder's results, and how reports summarise them."""

from collections.abc import Iterator, Sequence

from gbench.core.files import Json
from gbench.job.columns import Task

_THEOREMS = {"nnms": "adiga_nnms", "noms": "adiga_nnms", "nnoms": "adiga_nnms", "nbp": "adiga_nbp"}


def _proved(row: Json) -> str:
    return "light_cone" if row.get("n_params") else "hoeffding"


def _theorem(row: Json) -> str:
    return _THEOREMS.get(row.get("family") or row["decoder"], _proved(row))


def ordered_limits(row: Json) -> Json:
    """Returns {"certificate_fer": the larger of the row's FER and BER certificates}.

    It returns {} if the row lacks either. The FER is never below the BER, and raising a limit costs
    no share of δ.
    """
    ber, fer = row.get("certificate"), row.get("certificate_fer")
    return {} if ber is None or fer is None else {"certificate_fer": max(ber, fer)}


def _is_worse_than_tuned(row: Json) -> bool:
    """Whether the decoder's test error is over two standard errors above tuned min-sum's.

    That is the FER if the row counts information bits, and otherwise the BER. A row with no such
    comparison gives False.
    """
    rate = "fer" if row.get("errors") == "information" else "error"
    spread = row.get(f"tuned_{rate}_difference_se")
    return spread is not None and row[f"test_{rate}"] - row[f"tuned_{rate}"] > 2 * spread


def _advice(rows: Sequence[Json]) -> Iterator[str]:
    if not (worse := [row for row in rows if _is_worse_than_tuned(row)]):
        return
    count = f"{len(worse)} of {len(rows)} decoders are worse than tuned min-sum"
    overfitted = [row for row in worse if row["train_error"] < row["tuned_error"]]
    if all(row.get("recipe") == "practical" for row in worse):
        yield f"{count}, from which only decoder=nnoms can start, so try more train.steps."
    elif overfitted:
        frames = f"{min(row['m'] for row in overfitted):,.0f} frames"
        others = len(worse) - len(overfitted)
        unfitted = f" ({others} of them even on their training frames)" if others else ""
        yield (
            f"This experiment overfits on purpose, with as few as {frames}, so {count}{unfitted}; "
            "recipe=practical trains for the best decoder."
        )
    else:
        yield f"{count}, even on their training frames; recipe=practical trains for the best one."


def _setting(row: Json) -> str:
    if row.get("ebn0_db") is not None:
        return f" at Eb/N0 = {row['ebn0_db']:g} dB"
    return "" if row.get("p") is None else f" at p = {row['p']:g}"


def _counts_frames(rows: Sequence[Json]) -> bool:
    """Whether any row has `errors=information`, with which training and tuning aim at the FER."""
    return any(row.get("errors") == "information" for row in rows)


def _summary(rows: Sequence[Json]) -> tuple[str, ...]:
    errors = ["train_error", "val_error", "test_error", "baseline_error", "tuned_error", "test_fer"]
    return (*errors, *["tuned_fer"] * _counts_frames(rows), "post_share", "gap", "gap_paired")


def _headline(rows: Sequence[Json]) -> tuple[str, ...]:
    """Returns the names of the main columns to show for these rows.

    The paper's recipe is run for its gap, so they have the gap and the bound. If any row has the
    practical recipe, they have tuned min-sum's error rate instead.
    """
    if all(row.get("recipe") != "practical" for row in rows):
        return "train_error", "val_error", "test_error", "test_fer", "post_share", "gap", "bound"
    tuned = "tuned_fer" if _counts_frames(rows) else "tuned_error"
    return "val_error", "test_error", "test_fer", tuned, "post_share"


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
        "esn0_db": float,
        "modulation": str,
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
    headline=_headline,
    theorem_title="the decoder paper's Theorem 1",
    certify="fresh",
    settings=("decoder", "code", "n", "T", "channel", "modulation", "ebn0_db", "p", "m"),
    base="train_error",
    error="BER",
    theorem=_theorem,
    proved=_proved,
    derive=ordered_limits,
    advice=_advice,
    guessing=lambda row: 0.5,
    setting=_setting,
)
