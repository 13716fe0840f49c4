"""Images in a folder for each class, which may lie in folders such as `train` and `test`."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from gbench.core.words import listed
from gbench.errors import require
from gbench.networks.datasets.arrays import Contents, Part
from gbench.networks.datasets.layouts import Classes, choose_folders, visible
from gbench.networks.datasets.pixels import read_images

# What operating systems and people leave beside images. Any other file must be an image.
_NOTES = (".txt", ".md", ".csv", ".json", ".xml", ".yaml", ".db", ".ini", ".log", ".url", "")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


def read_image_folders(
    folder: Path, test: Path | None, size: int | None, are_classes: bool
) -> Contents:
    """Images [count, channels, height, width], labelled with their folders' names.

    `test` and `are_classes` are as for `choose_folders`.
    """
    chosen, notes = choose_folders(folder, test, are_classes)
    labelled = [list(_labelled(classes)) for classes in chosen]
    paths = [path for part in labelled for path, _ in part]
    images, more = read_images(paths, size)
    by_part = np.split(images, [len(labelled[0])])
    parts = [
        Part(inputs, np.array([label for _, label in part]))
        for inputs, part in zip(by_part, labelled, strict=False)
    ]
    roots = [folder, test] if test else [folder]
    return Contents(parts, [*notes, *_unused_notes(roots, paths), *more])


def _files(folder: Path) -> Iterator[Path]:
    for path in visible(folder):
        if path.is_dir():
            yield from _files(path)
        elif path.suffix.lower() not in _NOTES or (not path.suffix and _is_image(path)):
            yield path


def _is_image(path: Path) -> bool:
    try:
        Image.open(path).close()
    except OSError:
        return False
    return True


def _labelled(classes: Classes) -> Iterator[tuple[Path, str]]:
    for name, folder in classes.items():
        files = list(_files(folder))
        require(files, f"{folder} has no images. Remove it, if it is not a class.")
        yield from ((path, name) for path in files)


def _unused_notes(roots: list[Path], paths: list[Path]) -> list[str]:
    used = {path.absolute() for path in paths}
    entered = {
        folder for parent in {p.parent for p in used} for folder in (parent, *parent.parents)
    }
    folders: list[str] = []
    files: list[str] = []
    for root in map(Path.absolute, roots):
        for path in _unused(root, used, entered):
            (folders if path.is_dir() else files).append(os.path.relpath(path, roots[0]))
    return [
        f"These {what} are not used: {listed(list(dict.fromkeys(names)))}."
        for what, names in (("folders", folders), ("files", files))
        if names
    ]


def _unused(folder: Path, used: Collection[Path], entered: Collection[Path]) -> Iterator[Path]:
    for path in visible(folder):
        if path in entered:
            yield from _unused(path, used, entered)
        elif path not in used and path.name.lower() not in _SYSTEM_FILES:
            yield path
