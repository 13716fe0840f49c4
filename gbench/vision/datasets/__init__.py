"""Loads data sets. Nothing here downloads but `fetch`."""

import functools

from gbench.errors import require
from gbench.vision.config import DatasetConfig
from gbench.vision.datasets.dataset import Dataset
from gbench.vision.datasets.named import load_idx_set, load_mnist5k
from gbench.vision.datasets.user import load_npz


def load_dataset(config: DatasetConfig) -> Dataset:
    return _load(config.kind, config.path, config.channels)


@functools.lru_cache(maxsize=2)
def _load(kind: str, path: str | None, channels: str) -> Dataset:
    if kind == "file":
        require(path, "dataset=file needs dataset.path=FILE.npz.")
        return load_npz(str(path), channels)
    return load_mnist5k() if kind == "mnist5k" else load_idx_set(kind, path)
