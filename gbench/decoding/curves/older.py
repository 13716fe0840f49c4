"""Reads the curve files of earlier releases as today's would be. Nothing is rewritten."""

from gbench.core.files import Json
from gbench.decoding.curves.settings import DEFAULT_BASELINES

_NEWER_COLUMNS = (
    "k",
    "n_sent",
    "schedule",
    "bits",
    "scale",
    "offset",
    "p",
    "osd_order",
    "llr_max",
    "step",
)
_SETTING = ("code", "n", "d_v", "T", "channel")  # rows that agree in these shared their baselines


def upgraded_counts(counts: Json) -> Json:
    """Returns a copy of a point's stored counts, with None for a missing "groups" or "failed"."""
    return {"groups": None, "failed": None} | counts


def upgraded_row(row: Json) -> Json:
    """Returns a copy of a row of curve.csv with the columns that its release lacked filled in.

    "estimator" becomes "monte_carlo", and "baselines" a label of the row's code, T and channel.
    Other missing columns become None.
    """
    if "baselines" not in row:
        row = row | {"baselines": " ".join(str(row[column]) for column in _SETTING)}
    return dict.fromkeys(_NEWER_COLUMNS) | {"estimator": "monte_carlo"} | row


def upgraded_gain(gain: Json) -> Json:
    """Returns a copy of a row of gains.csv whose "compared_with", if missing, is the default."""
    return {"compared_with": " ".join(DEFAULT_BASELINES)} | gain
