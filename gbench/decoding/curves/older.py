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
    """A point's stored counts. Those without groups of frames give a gain no interval."""
    return {"groups": None, "failed": None} | counts


def upgraded_row(row: Json) -> Json:
    """A row of curve.csv, with every column that is drawn today."""
    if "baselines" not in row:
        row = row | {"baselines": " ".join(str(row[column]) for column in _SETTING)}
    return dict.fromkeys(_NEWER_COLUMNS) | {"estimator": "monte_carlo"} | row


def upgraded_gain(gain: Json) -> Json:
    """A row of gains.csv. One that does not name its baselines had the default ones."""
    return {"compared_with": " ".join(DEFAULT_BASELINES)} | gain
