"""Files of named arrays: NumPy's .npz and MATLAB's .mat."""

import dataclasses
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from gbench.core.limits import check_memory, memory_bytes
from gbench.core.npz import Header, archive_headers
from gbench.errors import InputError, require
from gbench.networks.datasets.arrays import Contents
from gbench.networks.datasets.labels import Array
from gbench.networks.datasets.mappings import Keys, choose_arrays, is_vector, parts_of
from gbench.networks.datasets.options import Options

# Beside a value as it is stored, reading holds a copy of it and its float32 and float64 forms.
_WORKING_BYTES = 12


def read_archives(path: Path, test: Path | None, options: Options) -> Contents:
    """Reads the inputs, labels and any groups in a .npz or .mat file, with notes for the user.

    `test` is a second file, whose samples replace any test set in the first. `options` says which
    arrays to use.
    """
    if test is None:
        return _read(path, options, is_training=True)
    own = dataclasses.replace(options, test=None)
    training = _read(path, own, is_training=True)
    try:
        testing = _read(test, own, is_training=False)
    except InputError as error:
        raise InputError(f"in {test}, {error}") from error
    notes = [*training.notes, *testing.notes]
    if len(training.parts) > 1:
        notes.append(f"The test arrays of {path.name} are not used.")
    if len(testing.parts) > 1:
        notes.append(f"The training arrays of {test.name} are not used.")
    return Contents([training.parts[0], testing.parts[-1]], notes)


def read_inputs(path: Path) -> Array:
    """Returns the array of inputs in a .npz file: its only one, or the only one with wide rows.

    Beside that, arrays with one value a row are ignored, since they may hold labels. It refuses a
    file with no such array or several, or one whose array would not fit in memory.
    """
    with _reading(path):
        headers = {name: x for name, x in archive_headers(path).items() if x[0]}
        headers = {name: x for name, x in headers.items() if x[0][1:] not in ((), (1,))} or headers
        require(len(headers) == 1, f"it must hold one array of inputs, and has {len(headers)}.")
        (inputs,) = _loaded(path, headers).values()
        return inputs


def _read(path: Path, options: Options, is_training: bool) -> Contents:
    with _reading(path):
        headers = _mat_headers(path) if _is_mat(path) else archive_headers(path)
        chosen, notes = choose_arrays(list(headers), options)
        used = {name: headers[name] for keys in chosen for name in keys.names}
        used |= {k: x for k, x in headers.items() if is_vector(x[0]) and not x[1].hasobject}
        arrays = _loaded(path, used)
    for name in (name for keys in chosen for name in keys.names):
        require(arrays[name].dtype != object, f"each cell of {name} must hold one value.")
    if _is_mat(path) and _has_samples_last(arrays, chosen):
        for keys in chosen:
            arrays[keys.inputs] = np.moveaxis(arrays[keys.inputs], -1, 0)
            arrays[keys.labels] = arrays[keys.labels].T
    return Contents(parts_of(arrays, chosen, options, is_training), notes)


def _is_mat(path: Path) -> bool:
    return path.suffix.lower() == ".mat"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib, NumPy and SciPy each have their own
        raise InputError(f"it cannot be read as {path.suffix} ({error}).") from error


def _mat_headers(path: Path) -> dict[str, Header]:
    """Returns each variable's shape and type. Structs have the type object."""
    require(
        scipy.io.matlab.matfile_version(path)[0] < 2,
        "it is in MATLAB's format 7.3. Save it with the option -v7.",
    )
    return {
        name: (
            shape,
            np.dtype(np.sctypeDict.get(kind, str if kind in ("char", "cell") else object)),
        )
        for name, shape, kind in scipy.io.whosmat(path)
    }


def _loaded(path: Path, headers: dict[str, Header]) -> dict[str, Array]:
    """Loads these arrays, unless they are pickled or would not fit in memory."""
    size = 0
    for name, (shape, dtype) in headers.items():
        require(_is_mat(path) or not dtype.hasobject, f"{name} holds pickled Python objects.")
        size += math.prod(shape) * (2 * dtype.itemsize + _WORKING_BYTES)
    check_memory(size, memory_bytes(), "it", "Save fewer or smaller images.")
    if _is_mat(path):
        loaded = scipy.io.loadmat(path, variable_names=list(headers), spmatrix=False)
        return {name: _plain(loaded[name]) for name in headers}
    with np.load(path) as archive:
        return {name: archive[name] for name in headers}


def _plain(array: Array) -> Array:
    """Converts a sparse matrix, a cell array or rows of padded text to a plain array.

    Cells that do not each hold one value stay as they are.
    """
    if scipy.sparse.issparse(array):
        return np.asarray(scipy.sparse.csr_array(array).toarray())
    if array.dtype == object and all(np.size(cell) == 1 for cell in array.ravel()):
        array = np.array([cell.item() for cell in array.ravel()])
    return np.char.rstrip(array) if array.dtype.kind == "U" else array


def _has_samples_last(arrays: dict[str, Array], chosen: list[Keys]) -> bool:
    """Whether the last axis counts the samples, as is usual in MATLAB.

    It goes by the number of labels, and refuses inputs whose first and last axes both match it.
    """

    def fits(keys: Keys, axis: int) -> bool:
        labels = arrays[keys.labels]
        count = labels.size if 1 in labels.shape else labels.shape[axis]
        return bool(arrays[keys.inputs].shape[axis] == count)

    first, last = (all(fits(keys, axis) for keys in chosen) for axis in (0, -1))
    require(
        not (first and last),
        f"{chosen[0].inputs} has shape {arrays[chosen[0].inputs].shape}, so its first or its last "
        "axis could count the samples. Save it as .npz, with the samples first.",
    )
    return last
