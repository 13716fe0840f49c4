"""Recognises a column that names the rows, from which a network could read the labels off."""

import numpy as np

from gbench.networks.datasets.labels import Array
from gbench.networks.datasets.parts import words_of

_FEWEST = 10  # different values; with fewer, a column is a count or a category
_ID_WORDS = {"id", "uid", "uuid", "guid"}
_THINGS = {"patient", "subject", "participant", "speaker", "user", "customer", "record", "sample"}
_SERIALS = {"index", "idx", "row", "serial", "no", "nr", "number", "num", "code"}


def is_id_name(name: str) -> bool:
    """Whether a header says that its column holds ids.

    >>> [is_id_name(name) for name in ("PassengerId", "patient no", "body mass index", "acid")]
    [True, True, False, False]
    """
    words = words_of(name)
    if not words:
        return name == "#"
    if _ID_WORDS & {words[0], words[-1]} or words[-1].removesuffix("id") in _THINGS - {words[-1]}:
        return True
    return words not in (["number"], ["num"], ["code"]) and set(words) <= _THINGS | _SERIALS


def are_id_numbers(name: str, values: Array, labels: Array) -> bool:
    """Whether a column's numbers look like ids, of the rows or of things with several rows each.

    They must be whole, with ten or more different values. Then the header `name` must call them
    ids, or they must be nearly all distinct and either lie as densely as serial numbers or be
    sorted while `labels` come in runs.
    """
    rows, different = len(values), len(np.unique(values))
    if different < _FEWEST or (values % 1).any():
        return False
    span = float(np.ptp(values)) + 1
    if is_id_name(name) or different == rows == span:
        return True
    if different < 0.9 * rows:
        return False
    # Measured numbers that lie this close together would repeat. Serial numbers do not.
    by_chance = rows + span * np.expm1(-rows / span)
    if by_chance >= 10 and rows - different <= by_chance / 10:
        return True
    steps = np.diff(values)
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    return bool(is_sorted and _come_in_runs(labels))


def are_id_words(name: str, words: Array) -> bool:
    """Whether a column's texts are too many for categories, or its header calls them ids."""
    rows, different = len(words), len(np.unique(words))
    if 2 * different > rows:
        return True
    is_thin = different > 20 and rows < 20 * different  # few rows for each of many values
    return different > 100 or is_thin or (different >= _FEWEST and is_id_name(name))


def _come_in_runs(labels: Array) -> bool:
    """Whether the label changes from row to row less than half as often as after a shuffle."""
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return bool((labels[1:] != labels[:-1]).mean() < (1 - np.square(shares).sum()) / 2)
