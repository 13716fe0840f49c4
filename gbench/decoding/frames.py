"""Named, endless streams of random frames."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from gbench.decoding.channels import Channel
from gbench.decoding.code import Code
from gbench.decoding.config import ChannelConfig
from gbench.decoding.kernels import noise
from gbench.decoding.kernels.noise import BLOCK, TILES
from gbench.decoding.kernels.vector import LANES, tiles
from gbench.seeds import derive_seed

_KINDS = {"awgn": noise.AWGN, "rayleigh": noise.RAYLEIGH, "bsc": noise.BSC, "bec": noise.BEC}


@dataclass(frozen=True)
class Frames:
    llr: torch.Tensor  # [frames, n], float32
    symbols: torch.Tensor  # [frames, n], float32: +1 where 0 was sent and -1 where 1 was

    def __len__(self) -> int:
        return len(self.llr)

    def to(self, device: torch.device) -> "Frames":
        return Frames(self.llr.to(device), self.symbols.to(device))


@dataclass(frozen=True)
class FrameStream:
    """Frame i depends on the code, the channel, the seed, the name and i, and on nothing else."""

    code: Code
    config: ChannelConfig
    seed: int
    name: str

    @cached_property
    def channel(self) -> Channel:
        return Channel.build(self.config, self.code.rate)

    def block(self, index: int) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
        """LLRs and bits of the 512 frames from 512 · index, laid out for the kernels."""
        entropy = hashlib.shake_128(f"{self.seed}/{self.name}/{index}".encode())
        seeds = np.frombuffer(entropy.digest(16 * LANES), "<u4").reshape(4, LANES)
        code, channel = self.code, self.channel
        llr, bits = tiles(TILES * code.n), tiles(code.n, np.uint32)
        limit = channel.hard_llr if channel.kind in ("bsc", "bec") else channel.llr_max
        noise.draw_block(
            seeds, *code.encoder, code.punctured, _KINDS[channel.kind],
            float(channel.sigma), float(channel.p), float(limit), bits, llr,
        )  # fmt: skip
        return llr, bits

    def take(self, count: int, first_block: int = 0) -> Frames:
        n = self.code.n
        llr, symbols = np.empty((2, count, n), np.float32)
        shifts = np.arange(TILES, dtype=np.uint32)[:, None, None]
        for start in range(0, count, BLOCK):
            tiled, bits = self.block(first_block + start // BLOCK)
            by_frame = tiled.reshape(TILES, n, LANES).transpose(0, 2, 1)
            llr[start : start + BLOCK] = by_frame.reshape(BLOCK, n)[: count - start]
            symbols[start : start + BLOCK] = (bits.T >> shifts & 1).reshape(BLOCK, n)[
                : count - start
            ]
        symbols *= -2
        symbols += 1
        return Frames(torch.from_numpy(llr), torch.from_numpy(symbols))

    def draw_on(self, device: torch.device, count: int, first_block: int) -> Frames:
        """Frames of the same law from the device's own generator, so that none is copied to it."""
        generator = torch.Generator(device)
        generator.manual_seed(derive_seed(self.seed, self.name, first_block))
        encoder = self.code.encoder
        messages = torch.randint(2, (count, self.code.k), generator=generator, device=device)
        if device not in self._parity:
            self._parity[device] = torch.tensor(encoder.parity_matrix(), device=device).float()
        bits = torch.empty(count, self.code.n, device=device)
        bits[:, torch.tensor(encoder.message_bits, device=device)] = messages.float()
        parity = messages.float() @ self._parity[device] % 2
        bits[:, torch.tensor(encoder.parity_bits, device=device)] = parity
        llr = self.channel.transmit(bits, generator)
        llr[:, torch.tensor(self.code.punctured, device=device)] = 0
        return Frames(llr, 1 - 2 * bits)

    @cached_property
    def _parity(self) -> dict[torch.device, torch.Tensor]:
        return {}
