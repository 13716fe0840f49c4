"""The IDX format of MNIST and its relatives, gzipped or not."""

import gzip
import math
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gbench.errors import InputError, require
from gbench.limits import check_memory, memory_bytes


def read_idx(path: Path, axes: int) -> NDArray[np.uint8]:
    with path.open("rb") as raw:
        # Browsers unpack a .gz and keep its name, so the name is no guide.
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        try:
            header = file.read(4 + 4 * axes)
            require(
                len(header) == 4 + 4 * axes and header[:4] == bytes([0, 0, 8, axes]),
                f"{path} is not an IDX file of {'images' if axes == 3 else 'labels'}.",
            )
            shape = np.frombuffer(header[4:], ">u4").tolist()
            size = math.prod(shape)
            require(size, f"{path} is empty.")
            check_memory(10 * size, memory_bytes(), str(path), "Is its header damaged?")
            content = file.read(size + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{path} is truncated or damaged. Download it again.") from error
    require(
        len(content) == size,
        f"{path} is {'truncated' if len(content) < size else 'too long'}: its header promises "
        f"{size:,} values. Download it again.",
    )
    return np.frombuffer(content, np.uint8).reshape(shape)


def idx_bytes(array: NDArray[np.uint8]) -> bytes:
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
