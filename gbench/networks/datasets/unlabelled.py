"""Reads `dataset.unlabelled`: inputs with no labels, in the form of a data set's own."""

from pathlib import Path

import numpy as np

from gbench.errors import InputError, require
from gbench.networks.copies.search import find_copies
from gbench.networks.datasets.archives import read_inputs
from gbench.networks.datasets.arrays import as_inputs_of
from gbench.networks.datasets.dataset import Dataset, Split, filled
from gbench.networks.datasets.folders import image_files
from gbench.networks.datasets.labels import Array
from gbench.networks.datasets.options import Options
from gbench.networks.datasets.pixels import read_images
from gbench.networks.datasets.table import read_unlabelled_table


def read_unlabelled(path: Path, data: Dataset, options: Options, independent: bool) -> Split:
    """Reads a table, a .npz file or a folder of images as inputs like `data`'s, all labelled 0.

    It refuses a data set with groups. Unless the user asserts that they are `independent`, it also
    refuses inputs that copy training inputs or each other beyond chance.
    """
    try:
        require(path.exists(), "there is no such file or folder.")
        require(
            data.train.groups is None,
            f"the samples of {data.name} come in groups, and these inputs have none.",
        )
        inputs = as_inputs_of(data, _read(path, data, options), options.channels)
        if not independent:
            _refuse_copies(data, inputs)
    except InputError as error:
        raise InputError(f"dataset.unlabelled: {path}: {error}") from error
    return Split(inputs, np.zeros(len(inputs), np.int64))


def _read(path: Path, data: Dataset, options: Options) -> Array:
    if path.is_dir():
        require(files := list(image_files(path)), "it has no images.")
        return read_images(files, options.size)[0]
    if path.suffix.lower() == ".npz":
        return read_inputs(path)
    return read_unlabelled_table(path, data, options)


def _refuse_copies(data: Dataset, inputs: Array) -> None:
    """Refuses inputs that copy training inputs or each other, beyond what chance explains.

    Two models agree more on inputs that they were trained on than on new ones.
    """
    every = filled(np.concatenate([data.train.images, inputs]))
    if copies := find_copies(every, np.zeros(len(every), np.int64), len(inputs)):
        count = (np.bincount(copies.numbers)[copies.numbers[-len(inputs) :]] > 1).sum()
        require(
            not count,
            f"{count:,} of its inputs are copies or near copies of training inputs or of each "
            "other. Remove them or, if each was drawn afresh, add dataset.independent=true.",
        )
