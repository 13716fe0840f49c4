"""CIFAR-10, in its binary form, which holds no pickle."""

import dataclasses
import tarfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np
from typing_extensions import override

from gbench.errors import InputError, require
from gbench.networks.datasets.dataset import Dataset, Split
from gbench.networks.datasets.downloaded import Downloaded

_BATCHES = (*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin")
_RECORD = 1 + 3 * 32 * 32  # a label, then the red, green and blue planes
_BATCH_BYTES = 10_000 * _RECORD
_CLASSES = (
    "airplane",
    "automobile",
    "bird",
    "cat",
    "deer",
    "dog",
    "frog",
    "horse",
    "ship",
    "truck",
)


class Cifar10(Downloaded):
    """CIFAR-10, by Krizhevsky, Nair and Hinton. `path` is its archive, or the unpacked folder."""

    title = "cifar10"
    url = "https://www.cs.toronto.edu/~kriz/"
    files = ("cifar-10-binary.tar.gz",)
    checksums = ("c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",)

    @override
    def build(self) -> Dataset:
        archive = self.folder if self.folder.is_file() else self.folder / self.files[0]
        contents = _unpacked(archive) if archive.is_file() else _loose(self.folder)
        if contents.keys() != set(_BATCHES):
            absence = self.absence(f"{_BATCHES[0]} to {_BATCHES[-1]}")
            raise InputError(f"{absence} gbench reads the binary version, and never a pickle.")
        for name, content in contents.items():
            require(
                content and not len(content) % _RECORD and max(content[::_RECORD]) < 10,
                f"{name} in {self.folder} is truncated or damaged. Download it again.",
            )
        parts = (b"".join(contents[name] for name in _BATCHES[:-1]), contents[_BATCHES[-1]])
        train, test = (np.frombuffer(part, np.uint8).reshape(-1, _RECORD) for part in parts)
        splits = [
            Split(x[:, 1:].reshape(-1, 3, 32, 32), x[:, 0].astype(np.int64)) for x in (train, test)
        ]
        data = Dataset("cifar10 (unchecked)", splits[0], splits[1], 10, class_names=_CLASSES)
        is_checked = archive.is_file() and self.checksum(archive) == self.checksums[0]
        return dataclasses.replace(data, name=self.title) if is_checked else data


def _loose(folder: Path) -> dict[str, bytes]:
    places = (folder / "cifar-10-batches-bin" / name for name in _BATCHES)
    paths = [*places, *(folder / name for name in _BATCHES)]
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def _unpacked(archive: Path) -> dict[str, bytes]:
    contents = {}
    try:
        with tarfile.open(archive) as members:
            for member in members:
                name = PurePosixPath(member.name).name
                if name in _BATCHES and (file := members.extractfile(member)):
                    contents[name] = file.read(_BATCH_BYTES + 1)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{archive} is truncated or damaged. Download it again.") from error
    return contents
