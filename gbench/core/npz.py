"""Reads the shapes in NumPy files from their headers, so that a size is known before loading."""

import zipfile
from pathlib import Path
from typing import IO

import numpy as np

Header = tuple[tuple[int, ...], np.dtype[np.generic]]


def array_header(file: IO[bytes]) -> Header:
    """Reads the shape and type of the array in an open .npy file."""
    formats = np.lib.format
    first_version = formats.read_magic(file) == (1, 0)
    read = formats.read_array_header_1_0 if first_version else formats.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype


def archive_headers(path: Path) -> dict[str, Header]:
    """Reads the shape and type of each array in a .npz file, by the array's name."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        return {name.removesuffix(".npy"): array_header(archive.open(name)) for name in names}
