"""The settings of a code, a channel and a decoder."""

from dataclasses import dataclass
from typing import Literal

from gbench.errors import require
from gbench.limits import MAX_ITERATIONS, MAX_LLR
from gbench.schema import require_range

Share = Literal["none", "iterations", "edges", "all"]


@dataclass(frozen=True)
class CodeConfig:
    kind: str
    n: int | None = None
    k: int | None = None
    d_v: int | None = None
    d_c: int | None = None
    seed: int = 0
    path: str | None = None
    lift: int | None = None
    variable: str | None = None
    transpose: bool | None = None

    def __post_init__(self) -> None:
        for key in ("n", "k", "d_v", "d_c", "lift"):
            require_range(f"code.{key}", getattr(self, key), 1)


@dataclass(frozen=True)
class ChannelConfig:
    kind: Literal["awgn", "rayleigh", "bsc", "bec"]
    ebn0_db: float | None = None
    p: float | None = None
    llr_max: float = 20.0

    def __post_init__(self) -> None:
        needed = "ebn0_db" if self.kind in ("awgn", "rayleigh") else "p"
        require(getattr(self, needed) is not None, f"channel={self.kind} needs channel.{needed}.")
        require_range("channel.ebn0_db", self.ebn0_db, -100, 100)
        require_range("channel.p", self.p, 0, 0.5 if self.kind == "bsc" else 1)
        require_range("channel.llr_max", self.llr_max, 1e-3, MAX_LLR)


@dataclass(frozen=True)
class DecoderConfig:
    kind: Literal["nnms", "noms", "nbp", "minsum", "bp"]
    T: int = 5
    w: float = 2.0
    share: Share = "none"
    scale: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        require_range("decoder.T", self.T, 1, MAX_ITERATIONS)
        require_range("decoder.w", self.w, 1e-3, 1e3)
        require_range("decoder.scale", self.scale, 0, 1e3)
        require_range("decoder.offset", self.offset, 0, MAX_LLR)

    @property
    def trained(self) -> bool:
        return self.kind not in ("minsum", "bp")
