"""The IDX format of MNIST and its relatives, gzipped or not."""

import gzip
import math
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbench.core.limits import check_memory, memory_bytes
from gbench.errors import InputError, require
from gbench.networks.datasets.dataset import Dataset, Split

_NAME = re.compile(
    r"(?!\.)(?P<set>.*?)(?P<part>train|test|t10k)[-_.](?P<kind>images|labels)[-_.]idx\d[-_.]"
    r"(ubyte|int)(\.gz)?",
    re.IGNORECASE,
)
_ROLES = (("train", "images"), ("train", "labels"), ("test", "images"), ("test", "labels"))
# QMNIST's labels are rows of 32-bit numbers, of which the first is the class.
_HEADERS = {"images": {(8, 3): "u1"}, "labels": {(8, 1): "u1", (12, 2): ">i4"}}


def is_idx_name(path: Path) -> bool:
    """Whether a file is named as one of an IDX set's four."""
    return bool(_NAME.fullmatch(path.name))


def find_idx_files(path: Path) -> list[Path] | None:
    """Returns the four files of the IDX set in a folder, or beside one of its files, or else None.

    The order is training images, training labels, test images, test labels. It refuses an
    incomplete set, a folder of several sets, and two files for one role, unless one is the other's
    .gz. Hidden files do not count.
    """
    folder, own = (path.parent, _NAME.fullmatch(path.name)) if path.is_file() else (path, None)
    names = (_NAME.fullmatch(file.name) for file in sorted(folder.glob("*")) if file.is_file())
    found = [name for name in names if name and (not own or name["set"] == own["set"])]
    if not found:
        return None
    sets = sorted({name["set"] for name in found})
    require(
        len(sets) == 1,
        f"{folder} holds several IDX sets, whose names start with {', '.join(map(repr, sets))}. "
        "Set dataset.path to one file of the set that you want.",
    )
    paths = []
    for part, kind in _ROLES:
        files = [name[0] for name in found if _role(name) == (part, kind)]
        count = len({file.removesuffix(".gz") for file in files})
        require(count == 1, f"{folder} must have one IDX file of {part} {kind}, and has {count}.")
        paths.append(folder / files[0])
    return paths


def _role(name: re.Match[str]) -> tuple[str, str]:
    return name["part"].lower().replace("t10k", "test"), name["kind"].lower()


def read_idx_set(name: str, paths: list[Path]) -> Dataset:
    """Reads the four files that `find_idx_files` lists. The least label becomes class 0."""
    arrays = [read_idx(path, kind) for path, (_, kind) in zip(paths, _ROLES, strict=True)]
    first = min(int(labels.min()) for labels in arrays[1::2])
    splits = []
    for i in (0, 2):
        images, labels = arrays[i : i + 2]
        require(
            len(images) == len(labels),
            f"{paths[i]} has {len(images):,} images, but {paths[i + 1].name} has "
            f"{len(labels):,} labels. They are not of one data set.",
        )
        splits.append(Split(images[:, None], labels.astype(np.int64) - first))
    require(arrays[0].shape[1:] == arrays[2].shape[1:], "Train and test images differ in size.")
    classes = max(2, *(int(split.labels.max()) + 1 for split in splits))
    names = tuple(str(first + label) for label in range(classes))
    return Dataset(name, splits[0], splits[1], classes, class_names=names)


def read_idx(path: Path, kind: str) -> NDArray[Any]:
    """Reads an IDX file, gzipped or not, of "images" [count, height, width] or "labels" [count].

    It refuses a file that is not of this `kind`, or whose length does not match its header.
    """
    with path.open("rb") as raw:
        # Browsers unpack a .gz and keep its name, so the name is no guide.
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        try:
            magic = file.read(4).ljust(4, b"?")
            dtype, sides = _HEADERS[kind].get((magic[2], magic[3])), file.read(4 * magic[3])
            require(
                dtype and magic[:2] == b"\0\0" and len(sides) == 4 * magic[3],
                f"{path} is not an IDX file of {kind}.",
            )
            shape = np.frombuffer(sides, ">u4").tolist()
            size = math.prod(shape) * np.dtype(dtype).itemsize
            require(size, f"{path} is empty.")
            check_memory(10 * size, memory_bytes(), str(path), "Is its header damaged?")
            content = file.read(size + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{path} is truncated or damaged. Download it again.") from error
    require(
        len(content) == size,
        f"{path} is {'truncated' if len(content) < size else 'too long'}: its header promises "
        f"{size:,} bytes. Download it again.",
    )
    array = np.frombuffer(content, dtype).reshape(shape)
    return array[:, 0] if array.ndim == 2 else array


def idx_bytes(array: NDArray[Any]) -> bytes:
    """Encodes an array of bytes as the content of an IDX file."""
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    return header + array.astype(np.uint8).tobytes()
