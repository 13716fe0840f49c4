"""The lists of a data set's classes and categories, which decide a network's shape.

They are read from the data, so a network depends on the rows that gave them. Test rows give none,
and nor do the rows that a hold-out counts. A certificate that counts training rows pays for each
entry that it could learn only from those.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gbench.core.words import listed
from gbench.networks.datasets.dataset import Dataset, Labels, Split

# A row raises the evidence against a risk q by a factor of at most 1/(1 - q). So this many bits
# make up for counting a row that is not independent, for any limit up to 127/128.
_BITS_A_ROW = 7


@dataclass(frozen=True)
class Lists:
    """The input columns and the classes that some rows show, by their numbers in the data set."""

    columns: list[int]  # of a table; for images, their channels
    classes: list[int]

    @classmethod
    def of(cls, data: Dataset, rows: Split) -> "Lists":
        """Lists the classes that `rows` have, and all columns but one-hot ones that they lack."""
        lacking = {column for column in data.categories if not rows.images[:, column].any()}
        columns = [column for column in range(data.shape[0]) if column not in lacking]
        return cls(columns, np.unique(rows.labels).tolist())

    def are_whole(self, data: Dataset) -> bool:
        """Whether the lists have every column and every class of the data set."""
        return (len(self.columns), len(self.classes)) == (data.shape[0], data.classes)

    def applied(self, rows: Split, classes: int) -> Split:
        """Returns the rows with only the listed columns, and with their labels renumbered.

        The listed classes come first. `classes` is the number of classes in the whole data set. No
        row is dropped.
        """
        labels = np.argsort(self.order(classes))[rows.labels]
        return replace(
            rows, images=np.ascontiguousarray(rows.images[:, self.columns]), labels=labels
        )

    def order(self, classes: int) -> list[int]:
        """Returns the numbers from 0 to `classes` - 1, with the listed classes first."""
        return [*self.classes, *sorted(set(range(classes)) - set(self.classes))]


def with_training_lists(data: Dataset) -> Dataset:
    """Returns the data without the one-hot inputs and the classes that no training row has.

    A row of such a category is 0 in all of its column's inputs. Such a class is numbered after the
    others, and is always an error. Notes say so. A published set is returned as it is.
    """
    if data.is_published or (lists := Lists.of(data, data.train)).are_whole(data):
        return data
    names, known = [data.names[x] for x in lists.order(data.classes)], len(lists.classes)
    notes, others = [], "unseen rows" if data.aside else "test rows"
    places = {column: place for place, column in enumerate(lists.columns)}
    if dropped := sorted(data.categories.keys() - places):
        columns = listed(list(dict.fromkeys(data.input_names[x] for x in dropped)))
        notes.append(f"Categories of {columns} that only {others} have are taken as unknown.")
    if names[known:]:
        notes.append(f"Only {others} have the class {listed(names[known:])}, so they are errors.")
    return replace(
        data,
        train=lists.applied(data.train, data.classes),
        test=lists.applied(data.test, data.classes),
        aside={name: lists.applied(part, data.classes) for name, part in data.aside.items()},
        classes=max(2, known),
        class_names=tuple(names),
        notes=(*data.notes, *notes),
        input_names=tuple(data.input_names[x] for x in lists.columns if data.input_names),
        categories={places[x]: text for x, text in data.categories.items() if x in places},
    )


def list_bits(data: Dataset, free: Split, counted: Split, places: Labels) -> int:
    """Returns the bits that a certificate pays for classes and categories only in counted rows.

    They are the length of a prefix code that names the first counted sample with each one that the
    `free` rows lack, plus 7 bits for each sample so named. With none, it is 1 bit.

    Args:
        data: The data set whose lists they are.
        free: Rows that the certificate does not count.
        counted: The rows of the samples that it counts.
        places: For each of those rows, its sample's place from 0 in an order fixed beforehand.
    """

    def entries(rows: Split) -> NDArray[np.bool_]:
        of_classes = rows.labels[:, None] == np.arange(data.classes)
        return np.hstack([of_classes, *(rows.images[:, [x]] != 0 for x in data.categories)])

    wanted = entries(counted)[:, ~entries(free).any(axis=0)]
    named = np.unique([places[has].min() for has in wanted.T if has.any()])
    numbers = [len(named) + 1, *np.diff(named, prepend=-1).tolist()]
    # Elias's gamma code, of the count and of each step from one sample to the next.
    return sum(2 * int(number).bit_length() - 1 for number in numbers) + _BITS_A_ROW * len(named)
