"""A data set as it is stored, and the seeded sample of it that one job sees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbench.errors import require
from gbench.files import digest_arrays
from gbench.seeds import derive_seed, permutation
from gbench.vision.architecture import Shape
from gbench.vision.config import DatasetConfig

Labels = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Split:
    images: NDArray[Any]  # [count, channels, height, width]: uint8 from 0 to 255, or float32
    labels: Labels

    @cached_property
    def digest(self) -> str:
        return digest_arrays(self.images, self.labels)

    def take(self, rows: NDArray[np.int64]) -> "Split":
        return Split(self.images[rows], self.labels[rows])


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    train: Split
    test: Split
    classes: int
    # The customary mean and standard deviation, for a well-known set.
    constants: tuple[float, float] | None = None

    @classmethod
    def held_out(cls, name: str, whole: Split, classes: int) -> "Dataset":
        """Keeps a fifth for testing, after a shuffle that is the same for every seed."""
        order = permutation(len(whole.labels), 0, "split")
        cut = len(order) * 4 // 5
        return cls(name, whole.take(order[:cut]), whole.take(order[cut:]), classes)

    @property
    def shape(self) -> Shape:
        _, channels, height, width = self.train.images.shape
        return channels, height, width

    @cached_property
    def in_unit_range(self) -> bool:
        return all(
            images.dtype == np.uint8 or (images.min() >= 0 and images.max() <= 1)
            for images in (self.train.images, self.test.images)
        )

    def check(self, config: DatasetConfig, m: int | None) -> None:
        available = len(self.train.labels)
        require(
            (m or 0) <= available,
            f"m = {m or 0:,} is above the {available:,} images of {self.name}.",
        )
        require(
            config.scaling != "unit" or self.in_unit_range,
            f"The pixels of {self.name} are neither in [0, 1] nor whole numbers from 0 to 255. "
            "Set dataset.scaling to standard or none.",
        )

    def sample(self, config: DatasetConfig, m: int | None, seed: int) -> tuple[Split, Split]:
        """The training and test sets, as float32 and not yet standardised.

        A smaller m gives a subset of a larger one. Label noise applies to both sets, since a
        bound speaks of one distribution.
        """
        chosen = np.sort(permutation(len(self.train.labels), seed, "subset")[:m])
        parts = []
        for name, split in (("train", self.train), ("test", self.test)):
            split = Split(split.images, self._noisy(split.labels, config.label_noise, seed, name))
            split = split.take(chosen) if name == "train" else split
            images = split.images.astype(np.float32)
            if split.images.dtype == np.uint8 and config.scaling != "none":
                images /= 255
            parts.append(Split(images, split.labels))
        return parts[0], parts[1]

    def standardisation(self, config: DatasetConfig, train: Split) -> tuple[float, float]:
        """The shift and scale that the network's inputs get."""
        if config.scaling != "standard":
            return 0.0, 1.0
        mean, spread = self.constants or (
            train.images.mean(dtype=np.float64),
            train.images.std(dtype=np.float64) or 1.0,
        )
        return float(np.float32(mean)), float(np.float32(spread))

    def _noisy(self, labels: Labels, share: float, seed: int, name: str) -> Labels:
        """Each label, with probability `share`, is drawn again from all classes."""
        raw = np.random.PCG64(derive_seed(seed, "label noise", name)).random_raw((2, len(labels)))
        return np.where((raw[0] >> 11) / 2**53 < share, raw[1] % self.classes, labels).astype(
            np.int64
        )
