"""Turns the columns of a table into a network's inputs."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from gbench.core.limits import check_memory, memory_bytes
from gbench.core.shell import override
from gbench.core.words import listed
from gbench.errors import InputError, require
from gbench.networks.datasets.columns import Column
from gbench.networks.datasets.ids import are_id_numbers, are_id_words
from gbench.networks.datasets.labels import Array
from gbench.networks.datasets.options import Options
from gbench.networks.datasets.parts import purpose_of


def read_features(
    columns: Sequence[Column], labels: Array, kept: Collection[str], options: Options
) -> tuple[list[Array], list[str]]:
    """Returns each column's inputs [rows, features], and notes for the user.

    A column of numbers gives one feature, with NaN for a missing value. Any other gives a boolean
    one-hot feature for each category, in sorted order. A column that looks like ids is refused
    unless it is in `kept`, which is dataset.keep. `labels` are those of the training file.
    """
    require(columns, "it has no column of features.")
    are_pixels = bool(options.shape) and len(columns) == math.prod(options.shape)
    features, notes = [], []
    for column in columns:
        name, is_kept = column.name, column.name in kept
        if column.is_numbers or are_pixels or (column.is_mostly_numbers and not is_kept):
            ways_on = (
                "Mend the cell, or remove its row. To leave the column out, add "
                f"{options.ignoring(name)}. If it holds categories, add {options.keeping(name)}."
            )
            values = column.numbers(ways_on, allows_gaps=not are_pixels)
            known = np.flatnonzero(~np.isnan(values[: len(labels)]))
            if not (is_kept or are_pixels) and are_id_numbers(name, values[known], labels[known]):
                raise _id_error(name, "numbers the rows", values, options)
            features.append(values[:, None])
            continue
        if not is_kept:
            _check_categories(column, options)
        names, codes = np.unique(column.words(), return_inverse=True)
        fix = f"Add {options.ignoring(name)}."
        check_memory(24 * len(codes) * len(names), memory_bytes(), f"the column {name}", fix)
        features.append(codes[:, None] == np.arange(len(names)))
        shown = listed([each or "no value" for each in names.tolist()])
        notes.append(f"The column {name} became one-hot, for {shown}.")
        if _pair_up(codes[: len(labels)], labels):
            notes.append(
                f"The column {name} gives the label away. If it is the label by another name, add "
                f"{options.ignoring(name)}."
            )
    return features, notes


def _check_categories(column: Column, options: Options) -> None:
    name, words = column.name, column.words()
    different = np.unique(words).tolist()
    require(
        len(different) > 1,
        f"the column {name} is {different[0][:30]!r} in every row, so it is no feature. Add "
        f"{options.ignoring(name)}.",
    )
    if all(map(purpose_of, different)) and "train" in map(purpose_of, different):
        raise InputError(
            f"the column {name} holds {listed(different)}. To split the rows by it, add "
            f"{override('dataset.test', name)}. To leave it out, add {options.ignoring(name)}."
        )
    if are_id_words(name, words):
        fault = f"has {len(different):,} different texts in {len(words):,} rows"
        raise _id_error(name, fault, words, options)
    column.check_spellings(name, options.keeping(name))


def _id_error(name: str, fault: str, values: Array, options: Options) -> InputError:
    ways = f"Add {options.ignoring(name)}."
    if len(np.unique(values)) < len(values) and not options.group:
        ways = (
            f"If rows with the same value belong together, add {override('dataset.group', name)}. "
            f"To leave it out, add {options.ignoring(name)}."
        )
    return InputError(
        f"the column {name} {fault}, and a network could read the labels off it. {ways} If it is "
        f"a real feature, add {options.keeping(name)}."
    )


def _pair_up(codes: Array, labels: Array) -> bool:
    """Whether each category goes with one class, and each class with one category."""
    pairs = set(zip(codes.tolist(), labels.tolist(), strict=True))
    return len(pairs) == len(np.unique(codes)) == len(np.unique(labels))
