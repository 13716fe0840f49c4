"""Keeps the samples that belong together on one side of the split, and doubts any others.

Copies may be oversampling, which must count once, or popular records that were really drawn again.
A certificate for the one is false for the other, and the data cannot say which they are. So the
guarantees wait until the user does, as they do for a column that fixes the label.
"""

from dataclasses import replace

import numpy as np

from gbench.core.shell import override
from gbench.core.words import counted, listed
from gbench.errors import require
from gbench.networks.copies.clusters import equal_rows, firsts, joined, numbered
from gbench.networks.copies.leaks import are_amounts, fixes_label
from gbench.networks.copies.search import Copies, find_copies, find_exact_copies
from gbench.networks.datasets.dataset import Dataset, Split, filled
from gbench.networks.datasets.options import COPIES

_AFRESH = "If each sample was drawn afresh, add dataset.independent=true"
_FEW_ORIGINALS = 10  # of a class. With fewer, merging its copies leaves too little to test on


def kept_apart(data: Dataset, *, independent: bool, groups_copies: bool) -> Dataset:
    """Returns the data with no group, and no set of copies, in both the training and the test set.

    A test set that gbench chose is drawn again by groups. A given one loses the samples whose group
    is in training, and is refused if none is left. `doubt` is set if copies, or a column that fixes
    the label, speak against independent draws. Neither is looked for in a published set, or with
    `independent` alone.

    Args:
        data: As it was read.
        independent: Whether the user asserts that each sample, or each group, was drawn afresh.
        groups_copies: Whether the user says that copies are one sample.
    """
    if data.is_published or (independent and not groups_copies):
        return data if data.train.groups is None else _split_apart(data, data.train + data.test)
    whole = data.train + data.test
    if copies := _copies_in(replace(whole, images=filled(whole.images)), len(data.test.labels)):
        given = [] if whole.groups is None else [whole.units]
        whole = replace(whole, groups=joined(copies.numbers, *given))
        data = _with_copies(data, whole, copies, groups_copies)
    if not (data.doubt or independent):
        data = replace(data, doubt=_leak(data, whole))
    if whole.groups is None:
        return data
    apart = _split_apart(data, whole)
    if copies:
        lost = np.setdiff1d(data.train.labels, apart.train.labels)
        require(
            not lost.size,
            f"As copies of each other, all samples of the class {_names(data, lost)} would be test "
            f"samples, so dataset.group={COPIES} cannot serve. {_AFRESH}.",
        )
    return apart


def _split_apart(data: Dataset, whole: Split) -> Dataset:
    assert whole.groups is not None
    if data.is_held_out:
        require(
            whole.size > 1,
            f"All samples of {data.name} are of one group, or copies of one. {_AFRESH}.",
        )
        again = Dataset.held_out(data.name, whole, data.classes)
        return replace(data, train=again.train, test=again.test)

    size = len(data.train.labels)
    unseen = size + np.flatnonzero(~np.isin(whole.groups[size:], whole.groups[:size]))
    require(
        len(unseen),
        f"Every test sample of {data.name} is a copy of a training sample, or of the same group, "
        "so none is left to test on. Give other test samples, or none: gbench then holds some out.",
    )
    if lost := len(data.test.labels) - len(unseen):
        note = f"The test set loses {counted(lost, 'sample')} with a copy or a group in training."
        data = replace(data, notes=(*data.notes, note))
    return replace(data, train=whole.take(np.arange(size)), test=whole.take(unseen))


def _copies_in(whole: Split, tested: int) -> Copies | None:
    if whole.groups is None:
        return find_copies(whole.images, whole.labels, tested)
    # The members of a group may be alike, so only copies in different groups count.
    same = equal_rows(whole.images.reshape(len(whole.labels), -1))
    distinct = numbered(zip(same.tolist(), whole.groups.tolist(), strict=True))
    for numbers, find in ((distinct, find_exact_copies), (whole.units, find_copies)):
        rows = firsts(numbers)
        if found := find(whole.images[rows], whole.labels[rows]):
            return replace(found, numbers=found.numbers[numbers])
    return None


def _with_copies(data: Dataset, whole: Split, copies: Copies, are_chosen: bool) -> Dataset:
    """Returns the data with a note on its copies, and a `doubt` unless the user has settled them.

    `are_chosen` means dataset.group=copies, which settles copies that are clearly told apart.
    Without it, a class that is mostly copies of a few samples is refused.
    """
    total = len(copies.numbers)
    if data.train.groups is None:
        note = (
            f"{total - whole.size:,} of the {total:,} samples are copies or near copies of others, "
            "beyond what chance explains. They stay with their originals, and count once."
        )
        choice = f"add dataset.group={COPIES}"
    else:
        note = f"Different groups hold copies of one sample, and are joined into {whole.size:,}."
        choice = f"add {COPIES} to dataset.group, as in dataset.group=[patient,{COPIES}]"
    ways = f"If they are oversampling, {choice}. {_AFRESH}"
    doubt = f"{data.name} has copies, and its errors count each set of them once. {ways}"
    if are_chosen and copies.are_mixed:
        doubt = (
            f"{data.name} has copies, and gbench cannot tell them all from samples that are merely "
            "alike. Name a column that says which samples belong together, with dataset.group"
        )
    elif are_chosen:
        doubt = ""
    else:
        labels = range(data.classes) if data.train.groups is None else ()
        crowded = [label for label in labels if _is_few_kinds(whole, label)]
        require(
            not crowded,
            f"Most samples with the label {_names(data, crowded)} in {data.name} look like copies "
            f"of a few, so the test error depends on what they are. {ways}.",
        )
    return replace(data, notes=(*data.notes, note), doubt=doubt)


def _is_few_kinds(whole: Split, label: int) -> bool:
    units = whole.units[whole.labels == label]
    return len(np.unique(units)) < min(_FEW_ORIGINALS, len(units) / 2)


def _names(data: Dataset, labels: "np.typing.ArrayLike") -> str:
    return listed([data.names[label] for label in np.ravel(labels)])


def _leak(data: Dataset, whole: Split) -> str:
    """Returns a message on the first column whose repeated values fix the label, or else ""."""
    some = whole if whole.groups is None else whole.take(firsts(whole.units))
    columns = [(name, values, are_amounts(values)) for name, values in some.columns.items()]
    if some.images.ndim == 2:
        names = data.input_names or [""] * some.images.shape[1]
        columns += [(name, x, True) for name, x in zip(names, filled(some.images).T, strict=True)]
    for name, values, is_measured in columns:
        if fixes_label(values, some.labels, is_measured=is_measured):
            named = override("dataset.group", name) if name else "an array of dataset.group"
            return (
                f"the repeated values of {name or 'one feature'} fix the label in {data.name}, so "
                "the test error may be far too low for a new value. If rows with one value belong "
                f"together, add {named}. {_AFRESH}"
            )
    return ""
