"""The front of a stack of convolutions, written out after its alike channels are merged.

Under weight decay most of a layer's filters are multiples of a few. ReLU commutes with a positive
factor, so one channel can stand for each few, and the description stops growing with the width.

The head then reads the low frequencies of each channel's cosine transform, with a damping that the
description names. That amounts to a prior which favours smooth weights.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import torch
from scipy import fft
from torch import Tensor, nn
from torch.nn import functional
from typing_extensions import override

from gbench.certificates.compression.description import Reader, Writer
from gbench.networks.architecture import Architecture
from gbench.networks.certificates.laplace.fronts import Tensors
from gbench.networks.datasets.spec import Standardisation
from gbench.networks.layers import Plain, assemble, layers_of
from gbench.networks.margins import with_input

_CHANNELS = (2, 4, 8, 16)  # the most that a layer keeps
_BANDWIDTHS = (1 / 8, 1 / 6, 1 / 4, 1 / 2, 2)  # as shares of the last map's frequencies
_LEVELS = 15  # a filter of norm 1 is rounded to multiples of 1/15
_UNEXPLAINED = 0.005  # of a layer's effect, at which no more channels are kept
_LEAST_GAIN = 0.03
_MOST_FEATURES = 2048
_WIDEST = 32  # the highest frequency that counts, on however large an image


class MergedFronts:
    """The fronts of a stack of convolutions, each written out with its alike channels merged.

    The prior gives a description of K bits the weight 2^-K, so a front costs K ln 2.
    """

    has_bias = False  # whether the last layer has one

    def __init__(
        self, architecture: Architecture, trained: nn.Module, standardisation: Standardisation
    ) -> None:
        self._architecture, self._trained = architecture, trained
        self._standardisation = standardisation

    def options(self, inputs: Tensor) -> Iterator[Tensors]:
        """Yields the bytes of a front, as `description`, for each limit on channels and bandwidth.

        Repeats are left out, and so are fronts with over 2,048 features. `inputs` is not used.
        """
        *filters, last = (layer.weight.detach().float() for layer in layers_of(self._trained))
        # The last layer reads its map with the channels last.
        weights = [*filters, last.view(len(last), -1, len(filters[-1])).mT]
        seen = set()
        for most, bandwidth in itertools.product(_CHANNELS, range(len(_BANDWIDTHS))):
            writer, levels = Writer(), merged(weights, most)
            writer.choice(bandwidth, len(_BANDWIDTHS))
            for layer in levels:
                writer.natural(len(layer) - 1)
                writer.integers(layer.long().numpy())
            description = writer.finish()
            size = len(levels[-1]) * len(self._smoothing(bandwidth).gains)
            if description not in seen and size <= _MOST_FEATURES:
                seen.add(description)
                yield {"description": torch.tensor(list(description), dtype=torch.uint8)}

    def drawn(self, option: Tensors, stream: str) -> tuple[nn.Sequential, float]:
        """Returns the front that `option` describes, and its cost in nats: ln 2 for each bit.

        The front takes plain inputs. Nothing is drawn at random, so `stream` is not used.
        """
        description = option["description"].numpy().tobytes()
        reader, channels, sources = Reader(description), self._architecture.input_shape[0], []
        smoothing = self._smoothing(reader.choice(len(_BANDWIDTHS)))
        for stage in self._architecture.stages:
            shape = (reader.natural() + 1, channels, stage.kernel, stage.kernel)
            sources.append(Plain(torch.from_numpy(reader.integers(shape)).float() / _LEVELS))
            channels = shape[0]
        reader.finish()
        *layers, _ = assemble(self._architecture, [*sources, sources[-1]])
        front = with_input(nn.Sequential(*layers, smoothing), self._standardisation)
        assert isinstance(front, nn.Sequential)
        return front, 8 * len(description) * math.log(2)

    def _smoothing(self, bandwidth: int) -> "Smoothing":
        _, height, width = self._architecture.convolutions()[-1][1]
        pool = self._architecture.stages[-1].pool
        return Smoothing(height // pool, width // pool, _BANDWIDTHS[bandwidth])


class Smoothing(nn.Module):
    """Maps [batch, channels, height, width] to a flat vector of damped cosine coefficients each.

    The damping is a Gaussian whose deviation is `bandwidth`, as a share of the frequencies, and
    those that it all but removes are dropped. An isotropic prior on a layer that reads these
    favours smooth weights on the map.
    """

    down: Tensor
    across: Tensor
    kept: Tensor
    gains: Tensor

    def __init__(self, height: int, width: int, bandwidth: float) -> None:
        super().__init__()
        down, across = (
            fft.dct(np.eye(side), norm="ortho", axis=0)[:_WIDEST] for side in (height, width)
        )
        shares = [np.arange(len(waves)) / len(waves) / bandwidth for waves in (down, across)]
        gains = np.exp(-np.add.outer(shares[0] ** 2, shares[1] ** 2) / 2).ravel()
        kept = np.flatnonzero(gains > _LEAST_GAIN)
        for name, values in (("down", down), ("across", across), ("gains", gains[kept])):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))
        self.register_buffer("kept", torch.from_numpy(kept))

    @override
    def forward(self, maps: Tensor) -> Tensor:
        waves = (self.down @ maps @ self.across.T).flatten(2)
        return (waves.index_select(2, self.kept) * self.gains).flatten(1)


def merged(weights: list[Tensor], most: int) -> list[Tensor]:
    """Returns whole-number filters for each layer but the last, with at most `most` channels.

    Each of the `weights` is [out, in, ...]. A layer's filters are clustered by direction, and each
    cluster becomes one filter, scaled to norm 15 and rounded, which the next layer reads instead.
    """
    levels, weight = [], weights[0]
    for reader in weights[1:]:
        filters = weight.flatten(1)
        effects = filters.norm(dim=1) * reader.transpose(0, 1).flatten(1).norm(dim=1)
        centres, members = _clusters(functional.normalize(filters), effects, most)
        levels.append((_LEVELS * centres).round().view(-1, *weight.shape[1:]))
        weight = torch.einsum("oi...,ic->oc...", reader, members * (filters @ centres.T))
    return levels


def _clusters(directions: Tensor, effects: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Clusters unit `directions` by k-means on the sphere, weighted by `effects`.

    Returns at most `most` centres, and each direction's cluster as one-hot [directions, centres].
    """
    centres = directions[effects.argmax()][None]
    while len(centres) < most:
        missed = effects * (1 - (directions @ centres.T).amax(dim=1))
        if missed.sum() <= _UNEXPLAINED * effects.sum():
            break
        centres = torch.cat([centres, directions[missed.argmax()][None]])
    for _ in range(10):
        members = functional.one_hot((directions @ centres.T).argmax(dim=1), len(centres)).float()
        centres = functional.normalize((members * effects[:, None]).T @ directions)
    return centres, members
