"""Turns a user's labels into classes, and their groups into numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gbench.errors import InputError, require
from gbench.networks.datasets.dataset import Labels
from gbench.networks.datasets.options import composed

Array = NDArray[Any]

# Up to this many different numbers are taken for classes, however they are spread.
_FEW_CLASSES = 10
# Beyond this many, they must look like the numbers of classes.
_MANY_CLASSES = 20


def one_each(array: Array, what: str) -> Array:
    """Returns a vector, or a matrix of one row or column, as an array [samples].

    It refuses any other shape, and a missing value such as NaN or None. Messages call it `what`.
    """
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    require(array.ndim == 1, f"its {what} have shape {array.shape}. Give one for each sample.")
    missing = np.flatnonzero(pd.isna(array))
    require(not missing.size, f"its {what} have no value for sample {missing[:1].sum()}.")
    return np.array(array.tolist()) if array.dtype.hasobject else array


def is_one_hot(array: Array) -> bool:
    """Whether each row marks one of several classes."""
    if array.ndim != 2 or 1 in array.shape or array.dtype.kind not in "biuf":
        return False
    return bool(np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all())


def refuse_quantity(labels: Array, name: str, way_on: str) -> None:
    """Refuses numeric labels that look like a regression's target. Texts always pass.

    They do if any is not whole, or if over ten different values are spread unlike classes. The
    message calls them `name`, and ends in `way_on`.
    """
    if labels.dtype.kind not in "iuf":
        return
    values, counts = np.unique(labels.astype(np.float64), return_counts=True)
    is_whole = np.isfinite(values).all() and (values % 1 == 0).all()
    if is_whole and not _is_spread_like_a_quantity(values, counts):
        return
    fractions = "" if is_whole else ", not all of them whole numbers"
    raise InputError(
        f"{name} has {len(values):,} different values from {values[0]:g} to {values[-1]:g} in "
        f"{len(labels):,} samples{fractions}, so it looks like the target of a regression. gbench "
        f"needs classes: choose other labels, or bin these. If they are classes, {way_on}."
    )


def _is_spread_like_a_quantity(values: Array, counts: Array) -> bool:
    """Whether the values are neither about equally common nor numbered as classes are."""
    if len(values) <= _FEW_CLASSES or (counts.min() > 1 and counts.max() <= 2 * counts.min()):
        return False
    is_numbered = abs(values[0]) <= 1 and len(values) >= 0.9 * (values[-1] - values[0] + 1)
    is_sparse = bool((counts == 1).mean() > 0.1)
    if len(values) > _MANY_CLASSES:
        return is_sparse or not is_numbered
    return is_sparse and not is_numbered


def sorted_numbers(parts: Sequence[Array]) -> tuple[list[Labels], tuple[str, ...]]:
    """Numbers the different values of all parts together from 0, in sorted order.

    It returns an array of numbers for each part, and the text of the value behind each number.

    >>> sorted_numbers([np.array([7.0, 2.0]), np.array([7.0])])
    ([array([1, 0]), array([1])], ('2', '7'))
    """
    values, codes = np.unique(np.concatenate(parts), return_inverse=True)
    texts = [_text(value) for value in values.tolist()]
    # Two spellings of one accent are one name, which sorts where its last spelling does.
    names = tuple(reversed(dict.fromkeys(reversed(texts))))
    number_of = {name: number for number, name in enumerate(names)}
    numbers = np.array([number_of[text] for text in texts], np.int64)[codes]
    return np.split(numbers, np.cumsum([len(part) for part in parts[:-1]], dtype=int)), names


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return composed(
        value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    )
