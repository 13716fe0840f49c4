"""Tells from their names which parts of a user's data are for training and which for testing."""

import re
from collections.abc import Iterable, Sequence

from gbench.core.shell import override
from gbench.errors import InputError

_PURPOSES = {
    "train": "train|training|trn",
    "test": "test|testing|tst",
    "validation": "val|valid|validation|dev|eval|evaluation|holdout|heldout",
}


def words_of(name: str) -> list[str]:
    """Splits a name into its words, in lower case.

    >>> words_of("seg_train"), words_of("PatientID"), words_of("val2017")
    (['seg', 'train'], ['patient', 'id'], ['val', '2017'])
    """
    return re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def purpose_of(name: str) -> str | None:
    """Returns "train", "test" or "validation" if a name speaks of just one, or else None.

    >>> [purpose_of(name) for name in ("Training Set", "testset", "dev", "contest")]
    ['train', 'test', 'validation', None]
    """
    found = [
        purpose
        for purpose, spellings in _PURPOSES.items()
        if any(re.fullmatch(f"({spellings})(set|data|images)?", word) for word in words_of(name))
    ]
    return found[0] if len(found) == 1 else None


def named_for(purpose: str, names: Iterable[str]) -> list[str]:
    """Returns the names that speak of `purpose`, which is "train", "test" or "validation".

    If some are the plain word, such as test, those such as test_blurred are left out.
    """
    found = [name for name in names if purpose_of(name) == purpose]
    return [name for name in found if re.fullmatch(_PURPOSES[purpose], name.lower())] or found


def choose_test(names: Sequence[str]) -> str | None:
    """Returns the name that speaks of testing, or else of validation, or else None.

    It refuses several names that are equally good.
    """
    found = named_for("test", names) or named_for("validation", names)
    if len(found) > 1:
        choices = " or ".join(override("dataset.test", name) for name in found)
        raise InputError(f"{' and '.join(found)} could each be the test set. Add {choices}.")
    return found[0] if found else None
