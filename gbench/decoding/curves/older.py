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
    """Returns a point's counts with None for the groups and failed frames that they lack."""
    return {"groups": None, "failed": None} | counts


def upgraded_row(row: Json) -> Json:
    """Returns a row of curve.csv with the columns that its release lacked filled in."""
    if "baselines" not in row:
        row = row | {"baselines": " ".join(str(row[column]) for column in _SETTING)}
    return dict.fromkeys(_NEWER_COLUMNS) | {"estimator": "monte_carlo"} | row


def upgraded_gain(gain: Json) -> Json:
    """Returns a row of gains.csv that names its baselines, the default ones if it named none."""
    return {"compared_with": " ".join(DEFAULT_BASELINES)} | gain
