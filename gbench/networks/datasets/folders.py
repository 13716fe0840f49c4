"""Images in a folder for each class, which may lie in folders such as `train` and `test`."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gbench.core.words import listed
from gbench.errors import require
from gbench.networks.datasets.arrays import Contents, Part
from gbench.networks.datasets.layouts import Classes, choose_folders, visible
from gbench.networks.datasets.pixels import read_images

# What people leave beside images. Any other file must be an image.
_NOTES = (".txt", ".md", ".csv", ".json", ".xml", ".yaml", ".db", ".ini", ".log", ".url")


def read_image_folders(
    folder: Path, test: Path | None, size: int | None, are_classes: bool
) -> Contents:
    """Reads images [count, channels, height, width], and labels them with their folders' names.

    Args:
        folder: It holds a folder for each class, or parts such as `train` that each do.
        test: The test set's folder, if the user names it.
        size: The height and width, in pixels, to which every image is resized.
        are_classes: Whether each sub-folder is a class, whatever it is named or holds.
    """
    labelled = [list(_labelled(classes)) for classes in choose_folders(folder, test, are_classes)]
    paths = [path for part in labelled for path, _ in part]
    images, notes = read_images(paths, size)
    by_part = np.split(images, [len(labelled[0])])
    parts = [
        Part(inputs, np.array([label for _, label in part]))
        for inputs, part in zip(by_part, labelled, strict=False)
    ]
    roots = [folder, test] if test else [folder]
    return Contents(parts, [*_unused_notes(roots, paths), *notes])


def image_files(folder: Path) -> Iterator[Path]:
    """Yields the files in a folder and below it, in sorted order, to be read as images.

    It skips hidden files and notes such as .txt or .csv, and opens nothing.
    """
    for path in visible(folder):
        if path.is_dir():
            yield from image_files(path)
        elif path.suffix.lower() not in _NOTES:
            yield path


def _labelled(classes: Classes) -> Iterator[tuple[Path, str]]:
    for name, folder in classes.items():
        files = list(image_files(folder))
        require(files, f"{folder} has no images. Remove it, if it is not a class.")
        yield from ((path, name) for path in files)


def _unused_notes(roots: list[Path], paths: list[Path]) -> list[str]:
    used = {path.absolute() for path in paths}
    entered = {folder for path in used for folder in path.parents}
    inside = [x for x in entered if any(x.is_relative_to(root.absolute()) for root in roots)]
    unused = {path for folder in inside for path in visible(folder)} - used - entered
    folders_first = sorted(unused, key=lambda path: (not path.is_dir(), path))
    names = [os.path.relpath(path, roots[0]) for path in folders_first]
    return [f"These folders and files are not used: {listed(names)}."] if names else []
