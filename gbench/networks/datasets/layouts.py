"""Tells which folders are classes, and which are parts such as a training and a test set."""

from pathlib import Path

from gbench.core.words import listed
from gbench.errors import require
from gbench.networks.datasets.options import composed
from gbench.networks.datasets.parts import choose_test, named_for, purpose_of

Classes = dict[str, Path]  # the folder of each class

_HIDDEN = (".", "__macosx", "@eadir", "thumbs.db", "desktop.ini", "icon\r")


def visible(folder: Path) -> list[Path]:
    """Lists a folder in sorted order, without hidden entries and those such as Thumbs.db."""
    return sorted(path for path in folder.iterdir() if not path.name.lower().startswith(_HIDDEN))


def choose_folders(folder: Path, test: Path | None, are_classes: bool) -> list[Classes]:
    """Returns the folder of each class by its name, for training and for any test set.

    The list has one mapping, or two with a test set. `test` is the test set's folder, if the
    user names it. With `are_classes`, each sub-folder is a class whatever it is named or holds.
    Without, it refuses folders that could be either classes or parts such as `train`.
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
        # One such name proves nothing, since a class may be called `train`.
        purposes = set(map(purpose_of, top)) - {None}
        is_clear = are_classes or not (nested or len(purposes) > 1)
    require(
        is_clear,
        f"the folders {listed(list(top))} may be parts of a data set, or its classes. For parts, "
        "name the training set's folder with dataset.path and any test set's with dataset.test, "
        "each with a folder for each class. For classes, add dataset.layout=classes.",
    )
    if test:
        require(_classes(test), f"{test} has no folder for each class, so it has no labels.")
        return [classes, _classes(test)]
    # Images with no labels lie loose, or in a single folder such as `unknown`.
    labelled = [name for name in others if len(inner[name]) > 1 or _shared(inner[name], classes)]
    name = choose_test(labelled)
    return [classes] if name is None else [classes, inner[name]]


def _classes(folder: Path) -> Classes:
    """Returns the sub-folders by name, looking through a lone folder that wraps them."""
    found = {path.name: path for path in visible(folder) if path.is_dir()}
    if len(found) == 1 and len(within := _classes(*found.values())) > 1:
        return within
    return found


def _shared(one: Classes, other: Classes) -> set[str]:
    return set(map(composed, one)) & set(map(composed, other))
