"""Reads parity-check matrices as researchers save them."""

from pathlib import Path

from gbench.decoding.code import Code
from gbench.decoding.formats.alist import looks_like_alist, read_alist
from gbench.decoding.formats.arrays import read_array_file
from gbench.decoding.formats.dense import read_dense
from gbench.decoding.formats.qc import has_header, read_qc
from gbench.decoding.formats.text import read_lines
from gbench.errors import InputError, require
from gbench.limits import MAX_CODE_FILE_BYTES


def read_code(path: Path, lift: int | None = None, variable: str | None = None) -> Code:
    """`lift` expands a base matrix; `variable` picks one of several arrays in a file."""
    try:
        require(path.is_file(), "there is no such file. Check code.path.")
        require(
            path.stat().st_size <= MAX_CODE_FILE_BYTES,
            f"the file is above the limit of {MAX_CODE_FILE_BYTES >> 20} MiB.",
        )
        suffix = path.suffix.lower()
        if suffix in (".npy", ".npz", ".mat"):
            return read_array_file(path, lift, variable)
        require(variable is None, "code.variable is for .npz and .mat files.")
        lines = read_lines(path)
        if suffix == ".alist" or (suffix != ".qc" and looks_like_alist(lines)):
            require(lift is None, "code.lift is for base matrices, and this is an alist file.")
            return read_alist(path.stem, lines)
        if suffix == ".qc" or lift is not None or has_header(lines):
            return read_qc(path.stem, lines, lift)
        return read_dense(path.stem, lines)
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from error
