"""A user's own images and labels, in one .npz file."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbench.errors import InputError, require
from gbench.limits import check_memory, memory_bytes
from gbench.npz import archive_headers
from gbench.vision.datasets.dataset import Dataset, Split

Array = NDArray[Any]

_LAYOUTS = (
    ("x_train", "y_train", "x_test", "y_test"),
    ("train_images", "train_labels", "test_images", "test_labels"),
    ("images", "labels", "test_images", "test_labels"),
    ("images", "labels"),
    ("x", "y"),
    ("x_train", "y_train"),
    ("train_images", "train_labels"),
)


def load_npz(path: str, channels: str) -> Dataset:
    try:
        arrays = _read(Path(path))
        images = [_images(array, channels) for array in arrays[::2]]
        labels = [_labels(array) for array in arrays[1::2]]
        for x, y in zip(images, labels, strict=True):
            require(len(x) == len(y), f"it has {len(x):,} images but {len(y):,} labels for them.")
        require(
            images[0].shape[1:] == images[-1].shape[1:], "train and test images differ in size."
        )
        names = np.unique(np.concatenate(labels))
        unseen = np.setdiff1d(names, labels[0].astype(names.dtype))
        require(not unseen.size, f"the test labels {unseen[:5].tolist()} are on no training image.")
        require(len(names) > 1, "its labels are all the same.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    # Bytes saved as floats are still bytes; zeros and ones saved as bytes are already in range.
    are_bytes = all(x.min() >= 0 and x.max() <= 255 and (x % 1 == 0).all() for x in images)
    dtype = np.uint8 if are_bytes and max(x.max() for x in images) > 1 else np.float32
    splits = [
        Split(np.ascontiguousarray(x, dtype), np.searchsorted(names, y.astype(names.dtype)))
        for x, y in zip(images, labels, strict=True)
    ]
    if len(splits) == 1:
        return Dataset.held_out(Path(path).stem, splits[0], len(names))
    return Dataset(Path(path).stem, splits[0], splits[1], len(names))


def _read(path: Path) -> list[Array]:
    require(path.is_file(), "there is no such file. Check dataset.path.")
    try:
        headers = archive_headers(path)
        keys = {key.lower(): key for key in headers}
        layout = next((names for names in _LAYOUTS if set(names) <= keys.keys()), ())
        require(
            layout and (len(layout) == 4 or not any("test" in key for key in keys)),
            f"it holds {', '.join(headers) or 'nothing'}. Save images and labels, or x_train, "
            "y_train, x_test and y_test.",
        )
        used = [headers[keys[name]] for name in layout]
        size = sum(math.prod(shape) * (2 * dtype.itemsize + 12) for shape, dtype in used)
        check_memory(size, memory_bytes(), "it", "Save fewer or smaller images.")
        require(not any(dtype.hasobject for _, dtype in used), "it holds pickled Python objects.")
        with np.load(path) as archive:
            return [archive[keys[name]] for name in layout]
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy each have their own
        raise InputError(f"it cannot be read as .npz ({error}).") from error


def _images(array: Array, channels: str) -> Array:
    require(array.dtype.kind in "biuf", f"its images hold {array.dtype}, not real numbers.")
    require(
        array.ndim in (3, 4) and array.size,
        f"its images have shape {array.shape}. Use [count, height, width], with or without an "
        "axis of channels.",
    )
    broken = np.flatnonzero(~np.isfinite(array).all(axis=tuple(range(1, array.ndim))))
    require(not broken.size, f"image {broken[:1].sum()} has NaN or infinite pixels.")
    if array.ndim == 3:
        return array[:, None]
    _, first, middle, last = array.shape
    if channels == "auto":
        if (first <= 4) != (last <= 4):
            channels = "first" if first <= 4 else "last"
        elif (first == middle) != (middle == last):
            channels = "last" if first == middle else "first"
        require(
            channels != "auto",
            f"shape {array.shape} does not show which axis holds the channels. "
            "Set dataset.channels to first or last.",
        )
    return array if channels == "first" else array.transpose(0, 3, 1, 2)


def _labels(array: Array) -> Array:
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    if array.ndim == 2 and np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all():
        array = array.argmax(axis=1)
    require(array.ndim == 1, f"its labels have shape {array.shape}, and are not one-hot.")
    require(array.dtype.kind != "f" or (array % 1 == 0).all(), "a label is not a whole number.")
    return array
