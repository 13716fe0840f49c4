"""A data set as it is stored, and the seeded sample of it that one job sees."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbench.core.files import digest_arrays
from gbench.core.seeds import permutation
from gbench.errors import require

Labels = NDArray[np.int64]
Shape = tuple[int, ...]  # of one input: channels, height and width; or a table's features


def filled(inputs: NDArray[Any]) -> NDArray[Any]:
    """Returns a table [rows, columns] with each NaN replaced by its column's mean.

    A column that is all NaN becomes 0. The given array is not changed, and one that is not 2-D,
    such as images, is returned as it is.
    """
    if inputs.ndim != 2 or not (gaps := np.isnan(inputs)).any():
        return inputs
    means = np.nansum(inputs, axis=0, dtype=np.float64) / (~gaps).sum(axis=0).clip(min=1)
    return np.where(gaps, means.astype(inputs.dtype), inputs)


@dataclass(frozen=True, eq=False)
class Split:
    """Inputs [count, *shape], and their labels from 0.

    Inputs are uint8 from 0 to 255, or float32. A table that float32 would spoil is float64.
    """

    images: NDArray[Any]
    labels: Labels
    # Samples with the same number belong together, in the training and the test set alike.
    groups: Labels | None = None
    # Each sample's value in the columns that are left out, or that hold categories. They serve
    # only to find samples that belong together.
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    @cached_property
    def digest(self) -> str:
        groups = [] if self.groups is None else [self.groups]
        return digest_arrays(self.images, self.labels, *groups)

    @cached_property
    def units(self) -> Labels:
        """The number of each row's unit, from 0. A unit is a group, or a row if there are none."""
        if self.groups is None:
            return np.arange(len(self.labels))
        return np.unique(self.groups, return_inverse=True)[1]

    @property
    def size(self) -> int:
        """The number of units: of groups, or of rows if there are no groups."""
        return int(self.units.max(initial=-1)) + 1

    def members(self, units: Labels) -> Labels:
        """Returns the indices of the rows in the groups that `units` numbers from 0.

        If the split has no groups, each row is a unit, and it returns `units` itself.
        """
        return units if self.groups is None else np.flatnonzero(np.isin(self.units, units))

    def representatives(self, seed: int) -> Labels:
        """Returns the index of one random row of each group, or of every row without groups."""
        order = permutation(len(self.labels), seed, "representatives")
        return order[np.unique(self.units[order], return_index=True)[1]]

    def __add__(self, other: "Split") -> "Split":
        pairs = ((self.images, other.images), (self.labels, other.labels))
        images, labels = map(np.concatenate, pairs)
        unknown = -(2**50) - np.arange(len(other.labels))  # which equal no other value
        columns = {k: np.append(x, other.columns.get(k, unknown)) for k, x in self.columns.items()}
        if self.groups is None or other.groups is None:
            return Split(images, labels, None, columns)
        return Split(images, labels, np.concatenate([self.groups, other.groups]), columns)

    def scaled(self, scaling: str) -> "Split":
        """Returns a copy with float32 inputs, and bytes divided by 255 unless `scaling` is "none".

        It never standardises. With "standard", float64 inputs stay float64.
        """
        keeps_digits = self.images.dtype == np.float64 and scaling == "standard"
        images: NDArray[Any] = self.images.astype(np.float64 if keeps_digits else np.float32)
        if self.images.dtype == np.uint8 and scaling != "none":
            images /= 255
        return replace(self, images=images)

    def take(self, rows: NDArray[np.int64]) -> "Split":
        """Returns a split of the rows with these indices."""
        groups = None if self.groups is None else self.groups[rows]
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Split(self.images[rows], self.labels[rows], groups, columns)


@dataclass(frozen=True)
class Sample:
    """One job's data, in floating point and not yet standardised."""

    train: Split
    test: Split
    clean_test_labels: Labels  # before any label noise
    aside: Mapping[str, Split]  # as in `Dataset`


@dataclass(frozen=True, eq=False)
class Dataset:
    """A training set and a test set."""

    name: str
    train: Split
    test: Split
    classes: int  # a network's outputs. A test label may lie beyond them, and is then an error
    # The customary mean and standard deviation, for a well-known set.
    constants: tuple[float, float] | None = None
    class_names: tuple[str, ...] = ()  # in the order of the labels; without them, their numbers
    notes: tuple[str, ...] = ()  # sentences on how it was read, such as a part that is not used
    is_held_out: bool = False  # whether gbench chose the test set, and so may choose it again
    is_published: bool = False  # whether it is a well-known set, in which the tests find no copies
    doubt: str = ""  # why its units cannot be taken as independent draws
    input_names: tuple[str, ...] = ()  # of a table: the column from which each input comes
    # The text that each one-hot input stands for, by the input's index.
    categories: Mapping[int, str] = field(default_factory=dict)
    # The parts that nothing trains on: "validation", and the "holdout" of a search.
    aside: Mapping[str, Split] = field(default_factory=dict)

    @classmethod
    def held_out(cls, name: str, whole: Split, classes: int) -> "Dataset":
        """Splits `whole` into a data set that tests on a random fifth, the same for every seed.

        If it has groups, the test set is a fifth of the groups, and no group is divided.
        """
        order = permutation(whole.size, 0, "split")
        train, test = (whole.take(whole.members(x)) for x in np.split(order, [len(order) * 4 // 5]))
        return cls(name, train, test, classes, is_held_out=True)

    def setting_aside(self, validation: float, holdout: float) -> "Dataset":
        """Returns a copy with these shares of the training set moved to `aside`, by their names.

        The shares count groups if there are any. They come from the two ends of one fixed random
        order, so that neither depends on the other or on a seed. It refuses to leave a part empty,
        and drops `constants`. If both shares are 0, it returns the data set itself.
        """
        order = permutation(size := self.train.size, 0, "set aside")
        first, last = round(validation * size), size - round(holdout * size)
        parts = {"validation": (validation, order[:first]), "holdout": (holdout, order[last:])}
        chosen = {name: units for name, (share, units) in parts.items() if share}
        if not chosen:
            return self
        shares = " and ".join(f"{name}={parts[name][0]:g}" for name in chosen)
        require(
            first < last and all(map(len, chosen.values())),
            f"With {size:,} training samples, {shares} would leave a part empty.",
        )

        def part(units: Labels) -> Split:
            return self.train.take(self.train.members(np.sort(units)))

        aside = {name: part(units) for name, units in chosen.items()}
        # The customary constants come from all the training images.
        return replace(self, train=part(order[first:last]), aside=aside, constants=None)

    @property
    def splits(self) -> list[Split]:
        return [self.train, self.test, *self.aside.values()]

    @property
    def shape(self) -> Shape:
        return tuple(self.train.images.shape[1:])

    @property
    def names(self) -> list[str]:
        """The name of each class, in the order of the labels."""
        return list(self.class_names or map(str, range(self.classes)))

    @cached_property
    def in_unit_range(self) -> bool:
        return all(
            images.dtype == np.uint8 or (images.min() >= 0 and images.max() <= 1)
            for images in (split.images for split in self.splits)
        )

    @cached_property
    def has_gaps(self) -> bool:
        """Whether it is a table in which some cells have no value, and so hold NaN."""
        return len(self.shape) == 1 and any(np.isnan(x.images).any() for x in self.splits)

    @cached_property
    def are_whole(self) -> bool:
        """Whether all inputs are whole numbers."""
        return all((split.images % 1 == 0).all() for split in self.splits)
