"""Reads a CSV file with a label and a prediction in each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gbench.core.shell import list_override, override
from gbench.core.tables import NUMBER, read_table
from gbench.core.words import listed
from gbench.errors import InputError, require, suggest
from gbench.networks.copies.clusters import firsts
from gbench.networks.copies.leaks import are_amounts, fixes_label
from gbench.networks.datasets.columns import Cells, Column
from gbench.networks.datasets.ids import is_id_name
from gbench.networks.datasets.labels import Array
from gbench.networks.datasets.parts import purpose_of, words_of
from gbench.networks.predictions.answers import Answers
from gbench.networks.predictions.classes import NO_CLASS, places_in


@dataclass(frozen=True)
class PredictionTable:
    """The columns of a file of predictions: the label, the predictions, any group, and the rest."""

    label: Column
    predictions: list[Column]
    group: Column | None
    others: list[Column]

    @classmethod
    def read(
        cls, path: Path, label: str, predictions: Sequence[str], group: str | None
    ) -> "PredictionTable":
        """Reads a table, and finds the columns with these names in any letter case.

        A prediction's name with commas, which no header has, is a list of names. It refuses a
        missing column, and a table with no rows.
        """
        typed = [label, *predictions, *(x for name in predictions for x in name.split(","))]
        wanted = f"the columns {label} and {listed(predictions)}"
        table = read_table(
            path,
            lambda names: any(name.lower() in names for name in typed),
            f"{wanted}. Name yours with label= and prediction=",
        )
        require(table.rows, "it has no row under its header.")
        by_column = zip(*(cells for _, cells in table.rows), strict=True)
        cells = [Cells(table, texts) for texts in by_column]
        columns = [Column(name, [own]) for name, own in zip(table.names, cells, strict=True)]
        headers = [name.lower() for name in table.names]

        def named(key: str, name: str) -> Column:
            hint = suggest(name, filter(None, table.names))
            require(
                name.lower() in headers, f"it has no column {name}. Name one with {key}=. {hint}"
            )
            return columns[headers.index(name.lower())]

        if len(predictions) == 1 and predictions[0].lower() not in headers:
            predictions = [name.strip() for name in predictions[0].split(",")]
        used = [named("label", label), *(named("prediction", name) for name in predictions)]
        require(len(set(used)) == len(used), "label and prediction must name different columns.")
        own = None if group is None else named("group", group)
        return cls(used[0], used[1:], own, [x for x in columns if x not in (*used, own)])

    def source(self) -> str:
        """Returns a sentence that says which columns are used, and how many rows."""
        predictions = listed([column.name for column in self.predictions], 20)
        grouped = f". The groups are those of {_title(self.group)}" if self.group else ""
        unused = listed([column.name or _title(column) for column in self.others])
        return (
            f"It takes the labels of {len(self.label.codes):,} rows from the column "
            f"{self.label.name}, and their predictions from {predictions}{grouped}."
            + (f" It does not use {unused}." if unused else "")
        )

    def labels(self, classes: Sequence[str]) -> Array:
        """Returns each row's label. A mark such as NA is refused unless it is among `classes`."""
        return _cells(self.label, classes)

    def predicted(self, classes: Sequence[str], *, are_scores: bool) -> Array:
        """Returns the predicted classes [rows, 1], or the scores [rows, columns].

        They are scores with `are_scores`, with several columns, or if most cells are numbers with
        fractions. A missing value is refused, but a mark such as NA may be one of `classes`.
        """
        first = self.predictions[0]
        fractions = np.array([_is_fraction(digits) for digits in first.digits])[first.codes]
        if not (are_scores or self.predictions[1:] or fractions.mean() > 0.5):
            return _cells(first, classes)[:, None]
        way_on = "Leaving such rows out could hide errors, so give each a score."
        return np.column_stack([x.numbers(way_on, largest=np.inf) for x in self.predictions])

    def groups(self) -> Array | None:
        """Returns each row's group, or None if no column of groups was named."""
        if self.group is None:
            return None
        return self.group.groups(is_kept=False, way_on="give that group another name")

    def check_order(self, classes: Sequence[str]) -> None:
        """Refuses columns of scores whose headers name the classes in another order."""
        ends = ([x for x in classes if _ends_in(column.name, x)] for column in self.predictions)
        named = [max(found, key=len, default="") for found in ends]
        require(
            sorted(named) != sorted(classes) or named == list(classes),
            f"the scores are taken for {listed(classes)}, but their headers have another order. "
            f"Reorder them, or add {list_override('classes', named)}.",
        )

    def check_rows(self, answers: Answers, *, independent: bool) -> None:
        """Refuses the file if an unused column marks training rows, or rows that belong together.

        They belong together if an id repeats and no groups are named, or if a column's repeated
        values fix the label. With `independent`, only training rows are refused.
        """
        groups = self.groups()
        rows = slice(None) if groups is None else firsts(np.unique(groups, return_inverse=True)[1])
        for column in self.others:
            require(
                _names_classes(column, answers) or not _marks_training(column),
                f"{_title(column)} marks some rows as training rows. Keep only the rows that the "
                "model never saw. If that column means something else, remove it.",
            )
            values = column.codes_or_amounts()[rows]
            different = len(np.unique(values))
            is_an_id = is_id_name(column.name) and not _names_classes(column, answers)
            if not independent and (
                (is_an_id and groups is None and 1 < len(values) > different)
                or fixes_label(values, answers.labels[rows], is_measured=are_amounts(values))
            ):
                raise InputError(
                    f"{_title(column)} has only {different:,} different values in {len(values):,} "
                    f"rows, so they do not look independent. {_grouping(column)} "
                    "counts each value once. If each row was drawn afresh, add independent=true."
                )


def _title(column: Column) -> str:
    return f"the column {column.name}" if column.name else "the column with no name"


def _grouping(column: Column) -> str:
    return override("group", column.name) if column.name else "group=''"


def _is_fraction(digits: str) -> bool:
    return bool(NUMBER.fullmatch(digits)) and not float(digits).is_integer()


def _ends_in(header: str, name: str) -> bool:
    words = words_of(name)
    return bool(words) and words_of(header)[-len(words) :] == words


def _cells(column: Column, classes: Sequence[str]) -> Array:
    every = list_override("classes", sorted(set(filter(None, column.texts))))
    column.refuse_missing(column.name, [*classes, *column.nones], f"add {every}")
    return column.values()


def _names_classes(column: Column, answers: Answers) -> bool:
    """Whether a column repeats the labels or the predictions, perhaps by other names."""
    if {text.casefold() for text in column.texts} <= {x.casefold() for x in answers.classes}:
        return not column.is_numbers
    return len(column.texts) > 1 and any(
        len(column.texts) == len(np.unique(own)) == len(np.unique([column.codes, own], axis=1).T)
        for own in (answers.labels, answers.predicted)
        if len(own) > 2 * len(column.texts)
    )


def _marks_training(column: Column) -> bool:
    """Whether a column marks training rows, as `train`, `train/1.png` or `is_train` do."""
    purposes = {purpose_of(text) for text in column.texts if not NUMBER.fullmatch(text)}
    is_said = any(purpose_of(x) == "train" and len(words_of(x)) == 1 for x in column.texts)
    if is_said or ("train" in purposes and purposes - {"train", None}):
        return True
    header = words_of(column.name)
    if len(column.texts) > 2 or not (purpose := header and purpose_of(header[-1])):
        return False
    flags = places_in(("0", "1"), np.array(column.digits))
    return bool((flags != NO_CLASS).all() and (flags == (purpose == "train")).any())
