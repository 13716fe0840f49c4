"""Finds the inputs, labels and groups among named arrays, from a file or a user's function."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gbench.core.words import listed
from gbench.errors import InputError, require, suggest
from gbench.networks.datasets.arrays import Part
from gbench.networks.datasets.labels import Array, is_one_hot, one_each, refuse_quantity
from gbench.networks.datasets.options import Options, matching
from gbench.networks.datasets.parts import choose_test, named_for, purpose_of

_INPUTS = ("images", "x", "image", "imgs", "data", "features", "inputs")
_LABELS = ("labels", "y", "label", "targets", "target")
_TAKEN = "Give images and labels, or x_train, y_train, x_test and y_test."


@dataclass(frozen=True)
class Keys:
    """The names of the arrays of one part."""

    inputs: str
    labels: str
    groups: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [self.inputs, self.labels, *self.groups]


def choose_arrays(names: Sequence[str], options: Options) -> tuple[list[Keys], list[str]]:
    """Chooses, by their names, the arrays of the training set and of any test set.

    It returns their `Keys`, training first, and notes such as which arrays are not used. It refuses
    names that show no single pair of training inputs and labels.

    >>> choose_arrays(["X", "y", "seed"], Options())
    ([Keys(inputs='X', labels='y', groups=())], ['These arrays are not used: seed.'])
    """
    ignored = {name for typed in options.ignore for name in matching(typed, names)}
    left = [name for name in names if name not in ignored]
    pairs = _pairs(left, options)
    test = _named_test(left, pairs, options.test) if options.test else choose_test(list(pairs))
    others = [part for part in pairs if part != test]
    plain, training = [part for part in others if not part], named_for("train", others)
    found = (plain or training) if test is None else (training or plain)
    if not found and test is not None and not others and not options.test:
        found, test = [test], None  # a file of nothing but x_test and y_test, say
    require(len(found) == 1, f"it holds {listed(names, 20) or 'nothing'}. {_TAKEN}")
    keys = [
        Keys(*pairs[part], tuple(_groups(left, part, x, part != test) for x in options.group))
        for part in (found[0], test)
        if part is not None
    ]
    unused = [name for name in left if all(name not in each.names for each in keys)]
    if test is None and (stray := [name for name in unused if _is_for_testing(name)]):
        raise InputError(
            f"it holds {listed(stray)}, but no test inputs with their labels. {_TAKEN} To hold a "
            f"fifth out for testing instead, {_leave_out(stray, options)}."
        )
    return keys, [f"These arrays are not used: {listed(unused)}."] if unused else []


def parts_of(
    arrays: Mapping[str, Array], chosen: list[Keys], options: Options, is_training: bool = True
) -> list[Part]:
    """Returns the inputs, labels and groups of each chosen part, with one-hot labels as numbers.

    Other arrays with a value for each sample become its `columns`. With `is_training`, it refuses
    the first part's labels if they look like a regression's target, unless `options.keep` has them.
    """
    parts, name = [_part(arrays, keys) for keys in chosen], chosen[0].labels
    is_kept = is_one_hot(arrays[name]) or any(matching(typed, [name]) for typed in options.keep)
    if is_training and not is_kept:
        way_on = f"add {options.keeping(name)}" if options.is_file else "give them as text"
        refuse_quantity(parts[0].labels, name, way_on)
    return parts


def _part(arrays: Mapping[str, Array], keys: Keys) -> Part:
    labels = arrays[keys.labels]
    labels = labels.argmax(axis=1) if is_one_hot(labels) else one_each(labels, "labels")
    groups = tuple(one_each(arrays[name], "groups") for name in keys.groups)
    columns = {
        _stem(name): values.ravel()
        for name, values in arrays.items()
        if name not in keys.names and values.size == len(labels) and values.dtype.kind in "iufUS"
        if purpose_of(name) in (None, purpose_of(keys.labels))
    }
    return Part(arrays[keys.inputs], labels, groups, columns)


def is_vector(shape: Sequence[int]) -> bool:
    """Whether exactly one axis of this shape is longer than 1, as in a list of patients' ids."""
    return sum(size > 1 for size in shape) == 1


def _leave_out(names: Sequence[str], options: Options) -> str:
    return f"add {options.ignoring(*names)}" if options.is_file else f"leave out {listed(names)}"


def _is_for_testing(name: str) -> bool:
    return purpose_of(name) == "test" or _part_named(name, (*_INPUTS, *_LABELS)) == "test"


def _part_named(name: str, words: Sequence[str]) -> str | None:
    """Returns the part that a name has beside one of the words: train for x_train or trainX.

    The bare word gives "", and any other name None.
    """
    if name.lower() in words:
        return ""
    word = "|".join(map(re.escape, words))
    for pattern in (rf"(?:{word})[_. -](.+)", rf"(.+)[_. -](?:{word})"):
        if found := re.fullmatch(pattern, name.lower()):
            return found[1]
    for pattern in (rf"(?:{word})(.+)", rf"(.+?)(?:{word})"):
        if (found := re.fullmatch(pattern, name.lower())) and purpose_of(found[1]):
            return found[1]
    return None


def _stem(name: str) -> str:
    """Returns a name in lower case, without its part: patient for patient_train."""
    for pattern in (r"(?P<stem>.+)[_. -](?P<part>[a-z]+)", r"(?P<part>[a-z]+)[_. -](?P<stem>.+)"):
        if (found := re.fullmatch(pattern, name.lower())) and purpose_of(found["part"]):
            return found["stem"]
    return name.lower()


def _pairs(names: Sequence[str], options: Options) -> dict[str, tuple[str, str]]:
    """Names the inputs and labels of each part that has both. The part of plain x and y is ""."""
    label_words = (options.label.lower(), _stem(options.label)) if options.label else _LABELS
    pairs = {}
    for part in dict.fromkeys(_part_named(name, _INPUTS) for name in names):
        labels = [x for x in names if any(_part_named(x, [word]) == part for word in label_words)]
        inputs = [x for x in names if _part_named(x, _INPUTS) == part and x not in labels]
        if part is None or not (inputs and labels):
            continue
        if spare := inputs[1:] + labels[1:]:
            raise InputError(
                f"it holds {listed(inputs + labels)}, which pair up as inputs and labels in "
                f"several ways. To use {inputs[0]} and {labels[0]}, {_leave_out(spare, options)}."
            )
        pairs[part] = inputs[0], labels[0]
    return pairs


def _named_test(names: Sequence[str], pairs: dict[str, tuple[str, str]], typed: str) -> str:
    """Returns the part that dataset.test names, as val or x_new,y_new.

    Two arrays that are no known pair are added to `pairs` as a new part. Other names are refused.
    """
    given = [item.strip() for item in typed.removeprefix("[").removesuffix("]").split(",")]
    for part, pair in pairs.items():
        if typed.lower() == part or all(matching(item, pair) for item in given):
            return part
    own = [name for item in given for name in matching(item, names)]
    require(
        len(own) == len(given) == 2,
        f"dataset.test={typed} is neither a file nor arrays among {listed(names, 20)}. Name the "
        "test inputs and their labels, as in dataset.test=x_new,y_new.",
    )
    pairs[own[0].lower()] = own[0], own[1]
    return own[0].lower()


def _groups(names: Sequence[str], part: str, typed: str, is_training: bool) -> str:
    """Returns the name of a part's array of groups, such as patient_test for dataset.group=patient.

    The training part may also use the bare name. A missing array is refused.
    """
    stem = _stem(typed)
    found = [name for name in names if _part_named(name, [stem]) == part]
    if not found and is_training:
        found = matching(stem, names)
    wanted = f"{stem}_{part}" if part else typed
    require(found, f"it has no array {wanted} for dataset.group. {suggest(wanted, names)}")
    return found[0]
