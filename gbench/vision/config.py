"""The settings of a network and of a data set."""

from dataclasses import dataclass
from typing import Literal

from gbench.schema import require_range


@dataclass(frozen=True)
class CnnConfig:
    kind: Literal["conv", "local", "tiny"]
    depth: int
    width: int
    kernel: int
    stride: int = 1
    bit_cost: float = 0.0  # tiny: the weight of the description's length in the loss

    def __post_init__(self) -> None:
        for key in ("depth", "width", "kernel", "stride"):
            require_range(f"cnn.{key}", getattr(self, key), 1, 2**20)
        require_range("cnn.bit_cost", self.bit_cost, 0)


@dataclass(frozen=True)
class DatasetConfig:
    kind: Literal["mnist5k", "mnist", "fashion_mnist", "file"]
    path: str | None = None
    scaling: Literal["unit", "standard", "none"] = "unit"
    label_noise: float = 0.0
    channels: Literal["auto", "first", "last"] = "auto"

    def __post_init__(self) -> None:
        require_range("dataset.label_noise", self.label_noise, 0, 1)
