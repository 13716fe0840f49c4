"""Names a classifier's classes, however a program or a spreadsheet has spelled them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gbench.core.shell import list_override
from gbench.core.tables import NUMBER
from gbench.core.words import listed
from gbench.errors import InputError, require
from gbench.networks.datasets.dataset import Labels
from gbench.networks.datasets.labels import Array, sorted_numbers

NO_CLASS = -1  # a tie, or an answer that is none of the classes
_TRUTHS = {"false": "0", "true": "1", "no": "0", "yes": "1"}
_WIDE_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_FEWEST_ROWS = 5  # of a value that only the labels or only the predictions have, to look recoded


def numbered(values: Array) -> tuple[Labels, tuple[str, ...]]:
    """Returns each value's place among the different ones in sorted order, and their names.

    1, 1.0 and 01 are one value, as are True and TRUE, since a spreadsheet rewrites them.
    """
    codes, different = pd.factorize(values)
    texts = [str(value).strip().translate(_WIDE_DIGITS) for value in different.tolist()]
    are_numbers = all(map(NUMBER.fullmatch, texts))
    spelled = np.array(texts, np.float64) if are_numbers else np.array(list(map(_spelled, texts)))
    (numbers,), names = sorted_numbers([spelled])
    return numbers[codes], names


def _spelled(text: str) -> str:
    if NUMBER.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    return text.lower() if text.lower() in _TRUTHS else text


def declared(names: Sequence[object]) -> tuple[str, ...]:
    """Returns the classes that the user lists, in that order, spelled as `numbered` does.

    An empty list gives (). It refuses a single class, and one that is listed twice.
    """
    if not len(names):
        return ()
    places, spelled = numbered(np.array([str(name) for name in names]))
    require(len(spelled) == len(names) > 1, "classes must list two classes or more, each once.")
    return tuple(spelled[place] for place in places)


def with_labels(known: tuple[str, ...], labels: Array) -> tuple[str, ...]:
    """Returns the classes `known` to a model, followed by the labels that are not among them.

    It is empty if the labels are not a vector, or if the model knows none of them, so that
    `refuse_other_coding` can say so.
    """
    if not known or labels.ndim > 1 or (places_in(known, labels) == NO_CLASS).all():
        return ()
    return known + names_outside(known, labels)


def names_outside(classes: Sequence[str], values: Array) -> tuple[str, ...]:
    """Returns the sorted names of the values that are none of the classes."""
    return numbered(values[places_in(classes, values) == NO_CLASS])[1]


def places_in(classes: Sequence[str], values: Array) -> Labels:
    """Returns each value's index among the classes, or -1 (`NO_CLASS`) if it is none of them.

    True and yes also match 1, and false and no match 0. It refuses any other value that differs
    from a class only in its capitals.
    """
    codes, names = numbered(values)
    places = {_TRUTHS.get(name, name): place for place, name in enumerate(classes)}
    places |= {name: place for place, name in enumerate(classes)}
    by_letters = {name.casefold(): name for name in classes}
    found = [places.get(name, places.get(_TRUTHS.get(name, ""), NO_CLASS)) for name in names]
    for name, place in zip(names, found, strict=True):
        require(
            place != NO_CLASS or name.casefold() not in by_letters,
            f"{name!r} differs from the class {by_letters.get(name.casefold())!r} only in its "
            "capitals. Spell each class in one way.",
        )
    return np.array(found, np.int64)[codes]


def binary_classes(labels: Array) -> tuple[str, ...]:
    """Returns the names of the negative and the positive class, in that order.

    The labels must be 0 and 1, -1 and 1, false and true, or no and yes. It refuses any others.
    """
    names = numbered(labels)[1]
    for pair in (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes")):
        if set(names) <= set(pair):
            return pair
    raise InputError(
        f"one score a sample is for two classes, and the labels {listed(names)} do not show which "
        "a high score stands for. Name that one last, as in 'classes=[healthy,ill]'."
    )


def scored_classes(labels: Array, count: int) -> tuple[str, ...]:
    """Returns the class for which each of a sample's `count` scores stands.

    They are "0" to `count` - 1 if every label is among those. Else they are the sorted labels,
    which are refused unless there are `count` of them and none looks like a mark for no label.
    """
    names, from_zero = numbered(labels)[1], tuple(map(str, range(count)))
    if set(names) <= set(from_zero):
        return from_zero
    refuse_markers(labels, names)
    require(
        len(names) == count,
        f"there are {count} scores a sample, for the labels {listed(names)}. Give one for each "
        "class, and name the classes in that order with classes=.",
    )
    return names


def refuse_markers(labels: Array, suspects: Sequence[str]) -> None:
    """Refuses a label among the `suspects` that may mean "no label", as -100 or 255 do.

    Of three or more numeric classes, that is the only negative one, or a largest one that is above
    twice the next plus 10.
    """
    names = numbered(labels)[1]
    if len(names) < 3 or not all(map(NUMBER.fullmatch, names)):
        return
    first, second, *_ = values = list(map(float, names))
    ends = {names[0]: first < 0 <= second, names[-1]: values[-1] > 2 * values[-2] + 10}
    for name, is_apart in ends.items():
        require(
            not (is_apart and name in suspects),
            f"the label {name} may mark rows that have no label. Remove those rows or, if it is a "
            f"class, add {list_override('classes', names)}.",
        )


def refuse_other_coding(labels: Array, predictions: Array) -> None:
    """Refuses predictions that seem to name the classes otherwise than the labels do.

    They do if no prediction is ever a label, or if a label is never predicted while a prediction is
    never a label, each in five rows or more. A label that is never predicted is also refused if it
    looks like a mark for no label, such as -100.
    """
    (label_codes, classes), (answer_codes, answers) = numbered(labels), numbered(predictions)
    places = places_in(classes, np.array(answers))
    is_stray = places == NO_CLASS
    require(
        not is_stray.all(),
        f"no prediction, such as {answers[0]!r}, is ever a label, such as {classes[0]!r}. Name the "
        "classes alike in both.",
    )
    is_unused = ~np.isin(np.arange(len(classes)), places)
    refuse_markers(labels, np.array(classes)[is_unused].tolist())
    unused = np.array(classes)[is_unused & (np.bincount(label_codes) >= _FEWEST_ROWS)].tolist()
    strays = np.array(answers)[is_stray & (np.bincount(answer_codes) >= _FEWEST_ROWS)].tolist()
    require(
        not (unused and strays),
        f"the label {listed(unused)} is never predicted, and the prediction {listed(strays)} is "
        f"never a label. The labels are {listed(classes)}, and the predictions {listed(answers)}. "
        f"Code them alike or, if those are other classes, add {list_override('classes', classes)}.",
    )
