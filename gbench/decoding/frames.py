"""Named, endless streams of random frames."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from gbench.core.seeds import derive_seed
from gbench.decoding.channels.spec import ChannelSpec, Transmit
from gbench.decoding.code import Code
from gbench.decoding.kernels import noise
from gbench.decoding.kernels.noise import BLOCK, TILES
from gbench.decoding.kernels.symbols import SCRATCH_ROWS, Link, draw_symbols
from gbench.simd.memory import tiles
from gbench.simd.vector import LANES


@dataclass(frozen=True)
class Frames:
    """A batch of frames: the received LLRs, and the sent codewords as symbols ±1."""

    llr: torch.Tensor  # [frames, n], float32
    symbols: torch.Tensor  # [frames, n], float32: +1 where 0 was sent and -1 where 1 was

    @property
    def bits(self) -> torch.Tensor:
        """The sent bits [frames, n], as 0.0 and 1.0."""
        return (1 - self.symbols) / 2

    def __len__(self) -> int:
        return len(self.llr)

    @classmethod
    def joined(cls, parts: Sequence["Frames"]) -> "Frames":
        """Concatenates the frames of all parts."""
        return cls(torch.cat([x.llr for x in parts]), torch.cat([x.symbols for x in parts]))

    def to(self, device: torch.device) -> "Frames":
        """Returns the same frames on `device`."""
        return Frames(self.llr.to(device), self.symbols.to(device))


Block = tuple[NDArray[np.float32], NDArray[np.uint32]]

_TILE = np.arange(TILES, dtype=np.uint32)[:, None, None]


def frames_of(block: Block, rows: NDArray[np.int64]) -> Frames:
    """Returns the frames at `rows`, from 0 to 511, of a block from `FrameStream.block`."""
    (llr, bits), (tile, lane) = block, np.divmod(rows, LANES)
    sent = bits.T[lane] >> tile[:, None].astype(np.uint32) & 1
    chosen = llr.reshape(TILES, -1, LANES)[tile, :, lane]
    return Frames(torch.from_numpy(chosen), torch.from_numpy(1 - 2 * sent.astype(np.float32)))


@dataclass(frozen=True)
class FrameStream:
    """An endless stream of random codewords, as received through a channel.

    Frame i depends on the code, the channel, the seed, the name and i, and on nothing else.
    """

    code: Code
    channel: ChannelSpec
    seed: int
    name: str

    def block(self, index: int, used: Block | None = None) -> Block:
        """Returns the LLRs and sent bits of the 512 frames from 512 · `index`, packed for kernels.

        The LLRs are float32 [32 · n, 16], and the bits uint32 [n, 16]. Bit j of the block's frame
        16t + i has its LLR at [t · n + j, i], and its value in bit t of the word at [j, i]. It may
        overwrite an earlier block that is `used` up, which is likely to be in the cache.
        """
        code = self.code
        llr, bits = used or (tiles(TILES * code.n), tiles(code.n, np.uint32))
        if self._noise is None:
            bits = self._codewords(index)
            by_frame = self._transmitted(torch.from_numpy(_unpacked(bits)), index).numpy()
            llr.reshape(TILES, code.n, LANES)[:] = by_frame.reshape(TILES, LANES, -1).mT
            return llr, bits
        seeds, encoder = self._seeds(index), code.encoder
        spare = np.empty((len(encoder.gap_bits), LANES), np.uint32)
        if isinstance(self._noise, Link):
            scratch = tiles(len(self._order) + SCRATCH_ROWS)
            draw_symbols(seeds, encoder, self._order, self._noise, bits, spare, scratch, llr)
        else:
            sent = code.punctured, code.repeated
            noise.draw_block(seeds, encoder, *sent, self._noise, bits, spare, llr)
        return llr, bits

    def take(self, count: int, first_block: int = 0) -> Frames:
        """Returns `count` consecutive frames on the CPU, starting at frame 512 · `first_block`."""
        n = self.code.n
        llr, symbols = np.empty((2, count, n), np.float32)
        for start in range(0, count, BLOCK):
            tiled, bits = self.block(first_block + start // BLOCK)
            by_frame = tiled.reshape(TILES, n, LANES).transpose(0, 2, 1)
            llr[start : start + BLOCK] = by_frame.reshape(BLOCK, n)[: count - start]
            symbols[start : start + BLOCK] = _unpacked(bits)[: count - start]
        symbols *= -2
        symbols += 1
        return Frames(torch.from_numpy(llr), torch.from_numpy(symbols))

    def pick(self, numbers: Sequence[int]) -> Frames:
        """Returns the frames with these numbers, which must be in rising order."""
        blocks, rows = np.divmod(np.array(numbers, np.int64), BLOCK)
        parts = (frames_of(self.block(i), rows[blocks == i]) for i in np.unique(blocks).tolist())
        return Frames.joined([self.take(0), *parts])

    def symbols(self, index: int) -> NDArray[np.float32]:
        """Returns the codewords [512, n] of block `index`, as +1 for 0 and -1 for 1."""
        return np.ascontiguousarray(1 - 2 * _unpacked(self._codewords(index)).astype(np.float32))

    @cached_property
    def _order(self) -> NDArray[np.int64]:
        return self.code.in_symbols(self.channel.symbol_bits())

    @cached_property
    def _noise(self) -> noise.Noise | Link | None:
        return None if self.channel.is_altered else self.channel.kernel_noise(self.code.rate)

    @cached_property
    def _transmit(self) -> Transmit:
        return self.channel.new(self.code.rate)

    def _seeds(self, index: int) -> NDArray[np.uint32]:
        entropy = hashlib.shake_128(f"{self.seed}/{self.name}/{index}".encode())
        return np.frombuffer(entropy.digest(16 * LANES), "<u4").reshape(4, LANES)

    def _codewords(self, index: int) -> NDArray[np.uint32]:
        encoder = self.code.encoder
        bits: NDArray[np.uint32] = tiles(self.code.n, np.uint32)
        spare = tiles(len(encoder.gap_bits), np.uint32)
        noise.draw_codewords(self._seeds(index), encoder, bits, spare)
        return bits

    @torch.no_grad()
    def _transmitted(self, bits: torch.Tensor, index: int) -> torch.Tensor:
        generator = torch.Generator()
        generator.manual_seed(derive_seed(self.seed, self.name, index))
        sent, limit = torch.from_numpy(self._order), self.channel.llr_max
        received = self._transmit(bits[:, sent].float(), generator).float().clamp(-limit, limit)
        llr = received.new_zeros(bits.shape).index_add_(1, sent, received)
        return llr.clamp_(-limit, limit)


def _unpacked(bits: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """Unpacks a block's codewords from words [n, 16] into zeros and ones [512, n]."""
    return (bits.T >> _TILE & 1).reshape(BLOCK, -1).astype(np.uint8)
