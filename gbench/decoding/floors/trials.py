"""Tries a decoder on noise that the caller chooses, where a stream of frames draws its own."""

import copy
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from gbench.core.seeds import derive_seed
from gbench.decoding.channels.gaussian import noise_sigma
from gbench.decoding.counting import counted
from gbench.decoding.frames import Frames, FrameStream
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.measure import CPU, outputs_on

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Noisy:
    """Frames, as their codewords and their noise."""

    # [frames, columns], in the channel's standard deviations, and positive towards the wrong bit.
    noise: Floats
    symbols: Floats  # [frames, n]: +1 where 0 was sent and -1 where 1 was

    def __len__(self) -> int:
        return len(self.noise)

    def __getitem__(self, rows: Any) -> "Noisy":
        return Noisy(self.noise[rows], self.symbols[rows])

    @classmethod
    def joined(cls, parts: Sequence["Noisy"]) -> "Noisy":
        """Concatenates the frames of all parts."""
        return cls(np.vstack([x.noise for x in parts]), np.vstack([x.symbols for x in parts]))


class Trials:
    """Draws noise, and tells whether a decoder fails on any given noise, on an AWGN channel.

    The stream gives the code and the channel, and its seed and name decide all that is drawn. Noise
    has a column for each bit, and then one for each repeat. A punctured bit's has no effect.
    Codewords are random, since a user's decoder need not treat them all alike. With `both_ways`,
    noise towards the right bit counts as a possible cause of failure too.
    """

    def __init__(
        self,
        decoder: nn.Module,
        stream: FrameStream,
        early_stop: bool = False,
        device: torch.device = CPU,
        both_ways: bool = False,
    ) -> None:
        self.decoder, self.stream, self.early_stop = decoder, stream, early_stop
        self.device, self.both_ways = device, both_ways
        self.code = code = stream.code
        self.random = np.random.default_rng(derive_seed(stream.seed, stream.name))
        self._generator = torch.Generator().manual_seed(int(self.random.integers(2**63)))
        self.bits = np.append(np.arange(code.n), code.repeated)  # of each column
        self.sigma = noise_sigma(stream.channel.number("ebn0_db") or 0.0, code.rate)
        self.is_sent, self.stretch = ~np.isin(self.bits, code.punctured), 1.0
        self._to_llr = np.float32(2 / self.sigma**2) * self.is_sent
        self._blocks = itertools.count()

    def normal(self, *shape: int) -> Floats:
        """Draws standard normal numbers. Shifts and Markov moves take them into the far tails."""
        return torch.randn(shape, generator=self._generator).numpy()

    def symbols(self, count: int) -> Floats:
        """Draws new random codewords [count, n], as +1 for 0 and -1 for 1."""
        blocks = [self.stream.symbols(next(self._blocks)) for _ in range(-(-count // BLOCK) or 1)]
        return np.vstack(blocks)[:count]

    def draw(self, count: int) -> Noisy:
        """Draws `count` new frames, each a codeword and standard normal noise."""
        return Noisy(self.normal(count, len(self.bits)), self.symbols(count))

    def louder(self, stretch: float) -> "Trials":
        """Returns a copy in which the `harmful` part of the noise is `stretch` times the channel's.

        That replaces any earlier stretch. The copy shares this one's random generators.
        """
        other = copy.copy(self)
        other.stretch = stretch
        return other

    def harmful(self, noise: Floats) -> Floats:
        """Returns the noise towards the wrong bit, with 0 elsewhere, or all if `both_ways`."""
        return noise if self.both_ways else noise.clip(min=0)

    def frames(self, noisy: Noisy) -> Frames:
        """Returns the frames that the decoder gets for this noise: clipped LLRs and sent symbols.

        The harmful part of the noise is first multiplied by `stretch`.
        """
        n, limit = self.code.n, self.stream.channel.llr_max
        llr = torch.from_numpy(noisy.noise * (self._to_llr * np.float32(-self.sigma)))
        if self.both_ways:
            llr.mul_(self.stretch)
        else:  # a leaky ReLU with a slope above 1 stretches the negative side
            functional.leaky_relu_(llr, self.stretch)
        llr.add_(torch.from_numpy(self._to_llr)).clamp_(-limit, limit)
        if len(self.code.repeated):
            llr = llr[:, :n].index_add(1, torch.from_numpy(self.code.repeated), llr[:, n:])
            llr.clamp_(-limit, limit)
        symbols = torch.from_numpy(noisy.symbols)
        return Frames(llr.mul_(symbols), symbols)

    def margins(self, noisy: Noisy) -> Floats:
        """Decodes the frames, and returns each one's least output LLR × sent symbol.

        The least is over the bits whose errors count, so it is positive if the frame is right.
        """
        least = [np.zeros(0, np.float32)]
        for start in range(0, len(noisy), BLOCK):
            frames = self.frames(noisy[start : start + BLOCK])
            llr = frames.llr.to(self.device)
            outputs = outputs_on(self.decoder, self.code, llr, self.early_stop).float().cpu()
            least.append(counted(self.code, outputs * frames.symbols).numpy().min(axis=1))
        return np.concatenate(least)

    def fails(self, noisy: Noisy) -> Mask:
        """Decodes the frames, and returns whether each fails. An output of 0 or NaN is an error."""
        return ~(self.margins(noisy) > 0)

    def failures(self, batches: Iterable[Noisy]) -> Noisy:
        """Decodes all batches, and returns the frames that fail."""
        return Noisy.joined([batch[self.fails(batch)] for batch in batches])
