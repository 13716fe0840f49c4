"""Matrices in .npy, .npz (dense, or SciPy's sparse form) and MATLAB files."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from gbench.decoding.code import Code
from gbench.decoding.formats.qc import expand_bare
from gbench.errors import InputError, require, suggest
from gbench.limits import MAX_EDGES, check_code_size, check_memory, memory_bytes
from gbench.npz import archive_headers, array_header


def read_array_file(path: Path, lift: int | None, variable: str | None) -> Code:
    load = {".npy": _load_npy, ".npz": _load_npz, ".mat": _load_mat}[path.suffix.lower()]
    try:
        matrix = load(path, variable)
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError("this is a MATLAB 7.3 file. Save it with save(..., '-v7').") from error
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"it cannot be read as {path.suffix} ({error}).") from error
    require(matrix.dtype.kind in "biuf", f"the matrix holds {matrix.dtype}, not real numbers.")

    if lift is not None:
        require(not scipy.sparse.issparse(matrix), "code.lift needs a dense base matrix.")
        require((matrix == np.rint(matrix)).all(), "a base matrix holds whole numbers only.")
        return expand_bare(path.stem, matrix.astype(np.int64), lift)
    if not scipy.sparse.issparse(matrix):
        check_code_size(matrix.shape[1], edges=int(np.count_nonzero(matrix)))
        matrix = scipy.sparse.coo_array((matrix[matrix != 0] * 1.0, matrix.nonzero()), matrix.shape)
    entries = matrix.tocoo()
    entries.eliminate_zeros()
    if (wrong := entries.data[entries.data != 1]).size:
        raise InputError(
            f"the matrix has {wrong[0]:g} where 0 or 1 belongs. For a base matrix, add code.lift=Z."
        )
    return Code.from_edges(path.stem, entries.shape, entries.row, entries.col)


def _check_shape(shape: tuple[int, ...], dense: bool = True) -> None:
    require(len(shape) == 2, f"the array has shape {shape}, and H has two axes.")
    check_code_size(shape[1], shape[0])
    check_memory(10 * math.prod(shape) * dense, memory_bytes(), "it", "Save H as a sparse matrix.")


def _choose(shapes: Mapping[str, tuple[int, ...]], variable: str | None) -> str:
    if variable is not None:
        require(variable in shapes, f"it has no array {variable}. {suggest(variable, shapes)}")
        return variable
    matrices = [name for name, shape in shapes.items() if len(shape) == 2 and shape != (1, 1)]
    chosen = [name for name in matrices if name == "H"] or matrices
    require(
        len(chosen) == 1,
        f"it holds {', '.join(shapes) or 'nothing'}. Say which is H with code.variable=NAME.",
    )
    return chosen[0]


def _load_npy(path: Path, variable: str | None) -> Any:
    require(variable is None, "code.variable is for .npz and .mat files.")
    with path.open("rb") as file:
        _check_shape(array_header(file)[0])
    return np.load(path)


def _load_npz(path: Path, variable: str | None) -> Any:
    shapes = {name: shape for name, (shape, _) in archive_headers(path).items()}
    with np.load(path) as archive:
        if {"format", "shape", "data"} <= shapes.keys():
            largest = max(map(math.prod, shapes.values()))
            require(largest <= MAX_EDGES, f"its entries are above the limit of {MAX_EDGES:,}.")
            _check_shape(tuple(map(int, archive["shape"])), dense=False)
            return scipy.sparse.load_npz(path)
        name = _choose(shapes, variable)
        _check_shape(shapes[name])
        return archive[name]


def _load_mat(path: Path, variable: str | None) -> Any:
    listed = {name: (shape, kind) for name, shape, kind in scipy.io.whosmat(path)}
    name = _choose({name: shape for name, (shape, _) in listed.items()}, variable)
    # MATLAB lists a sparse logical matrix as "logical", at a byte an entry if it is dense.
    _check_shape(listed[name][0], dense=listed[name][1] not in ("sparse", "logical"))
    return scipy.io.loadmat(path, variable_names=[name], spmatrix=False)[name]
