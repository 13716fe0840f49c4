"""Makes a data set of a user's inputs and labels, whichever reader found them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gbench.core.words import listed
from gbench.errors import require
from gbench.networks.datasets.dataset import Dataset, Labels, Shape, Split, filled
from gbench.networks.datasets.labels import Array, sorted_numbers

_FLOAT32_MAX = np.finfo(np.float32).max
# The share of a column's standard deviation by which float32 may move a value.
_ROUNDING_ALLOWED = 1e-3
# A spread below this share of a column's size is float64's own rounding, and no signal.
_FLOAT64_NOISE = 1e-14


@dataclass(frozen=True)
class Part:
    """A training or a test set as it was read. Labels and groups may be numbers or texts."""

    inputs: Array
    labels: Array
    groups: tuple[Array, ...] = ()  # samples belong together if they agree in all of these
    columns: Mapping[str, Array] = field(default_factory=dict)  # as in `Split`


@dataclass(frozen=True)
class Contents:
    """What a reader found: the training samples, any test samples, and notes for the user."""

    parts: list[Part]
    notes: list[str]
    input_names: tuple[str, ...] = ()  # as in `Dataset`
    categories: Mapping[int, str] = field(default_factory=dict)


def dataset_from(
    name: str, contents: Contents, channels: str = "auto", shape: Shape = ()
) -> Dataset:
    """Checks what a reader found, and makes a data set. With no test set, it holds a fifth out.

    Labels become numbers from 0, in sorted order. It refuses a single class, and a given test set
    with a label that no training sample has. `shape` makes an image of each row. `channels` is
    "first", "last" or "auto", and says which axis of an image holds the channels.
    """
    parts = contents.parts
    images = [_images(_reshaped(part.inputs, shape), channels) for part in parts]
    for x, part in zip(images, parts, strict=True):
        for what, values in (("labels", part.labels), *(("groups", x) for x in part.groups)):
            require(
                len(x) == len(values),
                f"it has {len(x):,} images but {len(values):,} {what} for them.",
            )
    require(images[0].shape[1:] == images[-1].shape[1:], "train and test images differ in size.")
    labels, names = sorted_numbers([part.labels for part in parts])
    unseen = [names[label] for label in np.setdiff1d(labels[-1], labels[0])]
    require(not unseen, f"the test labels {listed(unseen)} are on no training sample.")
    require(len(names) > 1, "its labels are all the same.")
    groups = _group_numbers(parts) if parts[0].groups else [None for _ in parts]
    dtype = _stored_type(images)
    splits = [
        Split(np.ascontiguousarray(x, dtype), y, group, part.columns)
        for x, y, group, part in zip(images, labels, groups, parts, strict=True)
    ]
    if len(splits) == 1:
        data = Dataset.held_out(name, splits[0], len(names))
    else:
        data = Dataset(name, splits[0], splits[1], len(names))
    gaps = [_gap_note(images, contents.input_names)] if data.has_gaps else []
    data = replace(data, class_names=names, notes=(*contents.notes, *gaps))
    if shape:
        return data
    return replace(data, input_names=contents.input_names, categories=contents.categories)


def as_inputs_of(data: Dataset, inputs: Array, channels: str) -> Array:
    """Returns further inputs with the shape [count, *data.shape] and the dtype of a data set's.

    It refuses another shape, and images that are bytes where the data set's are not, or the
    reverse. `channels` is as in `dataset_from`, for inputs that do not have that shape already.
    """
    is_flat = inputs.ndim == 2 and inputs.shape[1] == math.prod(data.shape)
    is_ready = is_flat or inputs.shape[1:] == data.shape
    inputs = _images(
        inputs.reshape(-1, *data.shape) if is_ready else inputs, "first" if is_ready else channels
    )
    require(
        inputs.shape[1:] == data.shape,
        f"its inputs have the shape {list(inputs.shape[1:])}, and those of {data.name} have "
        f"{list(data.shape)}.",
    )
    dtype = data.train.images.dtype
    require(
        (_stored_type([inputs]) == np.uint8) == (dtype == np.uint8),
        f"its values are on another scale than those of {data.name}, which run up to "
        f"{np.nanmax(data.train.images):g}.",
    )
    return np.ascontiguousarray(inputs, dtype)


def _group_numbers(parts: list[Part]) -> list[Labels]:
    by_column = (sorted_numbers(x)[0] for x in zip(*(part.groups for part in parts), strict=True))
    table = np.column_stack([np.concatenate(numbers) for numbers in by_column])
    numbers = np.unique(table, axis=0, return_inverse=True)[1].ravel()
    return np.split(numbers, np.cumsum([len(part.labels) for part in parts[:-1]], dtype=int))


def _gap_note(tables: list[Array], names: tuple[str, ...]) -> str:
    counts = np.isnan(np.concatenate(tables)).sum(axis=0)
    names = names or tuple(f"feature {i}" for i in range(tables[0].shape[1]))
    own = listed([f"{n:,} of {name}" for name, n in zip(names, counts, strict=True) if n])
    return (
        f"Some cells have no value ({own}). Each is filled with its column's mean over the "
        "rows that the network is trained on."
    )


def _stored_type(parts: list[Array]) -> type[Any]:
    if parts[0].ndim == 2:
        return np.float64 if _needs_float64(filled(np.concatenate(parts))) else np.float32
    # Bytes saved as floats are still bytes; zeros and ones saved as bytes are already in range.
    are_bytes = all(x.min() >= 0 and x.max() <= 255 and (x % 1 == 0).all() for x in parts)
    return np.uint8 if are_bytes and max(x.max() for x in parts) > 1 else np.float32


def _needs_float64(table: Array) -> bool:
    """Whether float32 would round a column by over a thousandth of its standard deviation.

    Such a column varies too little for its size, as the Unix times of one hour do.
    """
    if np.can_cast(table.dtype, np.float32):
        return False
    exact = table.astype(np.float64, copy=False)
    spread = (exact - exact[0]).std(axis=0)
    moved = np.abs(exact - exact.astype(np.float32)).max(axis=0)
    varies = spread > _FLOAT64_NOISE * np.abs(exact[0])
    return bool((varies & (moved > _ROUNDING_ALLOWED * spread)).any())


def _reshaped(array: Array, shape: Shape) -> Array:
    if not shape:
        return array
    require(array.ndim == 2, f"dataset.shape is for rows, but its inputs have shape {array.shape}.")
    require(
        array.shape[1] == math.prod(shape),
        f"dataset.shape makes images of {math.prod(shape):,} values, but a row has "
        f"{array.shape[1]:,}.",
    )
    return array.reshape(len(array), *shape)


def _images(array: Array, channels: str) -> Array:
    require(array.dtype.kind in "biuf", f"its images hold {array.dtype}, not real numbers.")
    require(
        array.ndim in (2, 3, 4) and array.size,
        f"its images have shape {array.shape}. Use [count, height, width], with or without an "
        "axis of channels, or [count, features].",
    )
    if array.dtype.kind == "f":
        is_fine = np.abs(array) <= _FLOAT32_MAX
        if array.ndim == 2:  # a table may have gaps
            is_fine |= np.isnan(array)
        broken = np.flatnonzero(~is_fine.reshape(len(array), -1).all(axis=1))
        require(
            not broken.size,
            f"sample {broken[:1].sum()} has a value beyond ±{_FLOAT32_MAX:.1e}, the range of the "
            "float32 in which networks compute, or a pixel that is NaN. Mend or remove it.",
        )
    if array.ndim < 4:
        return array[:, None] if array.ndim == 3 else array
    _, first, _, last = array.shape
    if channels == "auto":
        require(
            (first <= 4) != (last <= 4),
            f"shape {array.shape} does not show which axis holds the channels. "
            "Set dataset.channels to first or last.",
        )
        channels = "first" if first <= 4 else "last"
    return array if channels == "first" else array.transpose(0, 3, 1, 2)
