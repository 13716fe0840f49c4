"""Matrices in .npy, .npz (dense, or SciPy's sparse form), MATLAB and Matrix Market files."""

import io
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from gbench.core.limits import MAX_EDGES, check_code_size, check_memory, memory_bytes
from gbench.core.npz import archive_headers, array_header
from gbench.decoding.code import Code
from gbench.decoding.formats.qc import expand_bare
from gbench.decoding.formats.rows import check_binary
from gbench.errors import InputError, require, suggest


def read_array_file(
    path: Path, suffix: str, lift: int | None, variable: str | None, is_base: bool
) -> Code:
    """Returns the code in an .npy, .npz, .mat or .mtx file, read as the type that `suffix` names.

    The array is H, or with `lift` a base matrix of shifts. `variable` names the array in an
    archive. `is_base` says that `code.format=base` was given, so that shifts that look like
    something else are accepted. A damaged file or a wrong array raises InputError.
    """
    try:
        matrix = LOADERS[suffix](path, variable)
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError("this is a MATLAB 7.3 file. Save it with save(..., '-v7').") from error
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"it cannot be read as {suffix} ({error}).") from error
    require(matrix.dtype.kind in "biuf", f"the matrix holds {matrix.dtype}, not real numbers.")

    if lift is not None:
        require(not scipy.sparse.issparse(matrix), "code.lift needs a dense base matrix.")
        matrix = np.where(np.isnan(matrix), -1, matrix * 1.0)
        require((matrix == np.rint(matrix)).all(), "a base matrix holds whole numbers only.")
        return expand_bare(path.stem, matrix.astype(np.int64), lift, is_base)
    if not scipy.sparse.issparse(matrix):
        check_binary(matrix)
    return Code.from_matrix(matrix, path.stem)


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
    with path.open("rb") as file:
        _check_shape(array_header(file)[0])
    return np.load(path)


def _load_market(path: Path, variable: str | None) -> Any:
    content = path.read_text(encoding="utf-8-sig", errors="replace").encode()
    rows, columns, entries, form, *_ = scipy.io.mminfo(io.BytesIO(content))
    _check_shape((rows, columns), dense=form == "array")
    check_code_size(columns, edges=entries * (form != "array"))
    return scipy.io.mmread(io.BytesIO(content), spmatrix=False)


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


LOADERS = {".npy": _load_npy, ".npz": _load_npz, ".mat": _load_mat, ".mtx": _load_market}
