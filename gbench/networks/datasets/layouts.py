"""Tells which folders are classes, and which are parts such as a training and a test set."""

import itertools
from pathlib import Path

from gbench.core.shell import override
from gbench.core.words import listed
from gbench.errors import InputError, require
from gbench.networks.datasets.options import composed
from gbench.networks.datasets.parts import choose_test, named_for, purpose_of

Classes = dict[str, Path]  # the folder of each class


def visible(folder: Path) -> list[Path]:
    """What a folder holds, less what operating systems hide in it."""
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX", "@eaDir")))


def choose_folders(
    folder: Path, test: Path | None, are_classes: bool
) -> tuple[list[Classes], list[str]]:
    """The classes of the training set and of any test set, and notes on the choice.

    `test` is the test set's folder, if the user names it. With `are_classes`, each sub-folder is a
    class whatever it is named or holds.
    """
    top = {name: x for name, x in _classes(folder).items() if not (test and x.samefile(test))}
    require(
        len(top) > (test is None),
        f"{folder} is a folder, but has neither IDX files nor a folder of images for each class.",
    )
    inner = {name: _classes(path) for name, path in top.items()}
    nested = [] if are_classes else [name for name in top if len(inner[name]) > 1]
    training = named_for("train", nested) if len(top) > 1 else nested
    if len(training) == 1:
        classes, others = inner[training[0]], [name for name in top if name != training[0]]
        is_clear = test or not others or any(map(purpose_of, others))
    else:
        classes, others = top, []
        is_clear = are_classes or not _look_like_parts(top, inner, nested)
    if not is_clear:
        raise InputError(_unclear(top, [*dict.fromkeys([*training, *nested])]))
    if test:
        require(_classes(test), f"{test} has no folder for each class, so it has no labels.")
        return [classes, _classes(test)], []
    # Images with no labels lie loose, or in a single folder such as `unknown`.
    labelled = [name for name in others if len(inner[name]) > 1 or _shared(inner[name], classes)]
    if (name := choose_test(labelled)) is None:
        return [classes], []
    notes = [] if purpose_of(name) == "test" else [f"The folder {name} is the test set."]
    return [classes, inner[name]], notes


def _unclear(top: Classes, parts: list[str]) -> str:
    """The message for folders that could be read in two ways. `parts` hold folders of their own."""
    keys = zip(("dataset.path", "dataset.test"), parts, strict=False)
    offered = [override(key, top[name].absolute()) for key, name in keys]
    return (
        f"the folders {listed(list(top))} may be parts of a data set, or its classes. For parts, "
        "name the training set's folder with dataset.path and any test set's with dataset.test, "
        f"each with a folder for each class{', as in ' * bool(offered)}{' '.join(offered)}. For "
        "classes, add dataset.layout=classes."
    )


def _classes(folder: Path) -> Classes:
    """Its sub-folders. Unpacking an archive often wraps them in one more folder."""
    found = {path.name: path for path in visible(folder) if path.is_dir()}
    if len(found) == 1 and len(within := _classes(*found.values())) > 1:
        return within
    return found


def _shared(one: Classes, other: Classes) -> set[str]:
    return set(map(composed, one)) & set(map(composed, other))


def _look_like_parts(top: Classes, inner: dict[str, Classes], nested: list[str]) -> bool:
    """By their names, or since two of them hold the same sub-folders. A class may be `train`."""
    purposes = set(map(purpose_of, top)) - {None}
    pairs = itertools.combinations(nested, 2)
    are_alike = any(len(_shared(inner[one], inner[other])) > 1 for one, other in pairs)
    return len(purposes) > 1 or are_alike or any(map(purpose_of, nested))
