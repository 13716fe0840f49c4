"""Trains the CNN paper's network through our CPU kernels, with no autograd."""

import functools
import math
from collections.abc import Sequence
from threading import get_ident
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from typing_extensions import override

from gbench.core import progress
from gbench.core.subnormals import flushed_subnormals
from gbench.networks.kernels import linear, normalisation
from gbench.networks.kernels.layout import Dimensions, Trace
from gbench.networks.kernels.network import Loss, Weights, add_gradients, forward
from gbench.networks.layers import Normalised, layers_of
from gbench.networks.margins import Examples
from gbench.networks.training.settings import Training
from gbench.networks.training.trainer import Trainer
from gbench.simd.memory import tiles
from gbench.simd.products import ROWS
from gbench.simd.threads import spread
from gbench.simd.vector import LANES, NATIVE_LANES

# Gradients are summed in groups of this many images, and the groups in order, so that the result
# does not depend on the number of threads.
_GROUP = 16
_OUTPUTS_AT_ONCE = 256


def _zeros(*shape: int, dtype: Any = np.float32) -> Any:
    """Returns an aligned array of zeros, with its last axis padded to whole vectors."""
    vectors = -(-shape[-1] // LANES)
    array = tiles(math.prod(shape[:-1]) * vectors, dtype).reshape(*shape[:-1], vectors * LANES)
    array.fill(0)
    return array


def _channels(*shape: int) -> Any:
    """Returns `_zeros` with two more axes, so that kernels read vectors of `NATIVE_LANES`."""
    return _zeros(*shape)[..., None, None]


def _shared(weight: Tensor) -> tuple[Any, Any]:
    """Gives a weight a `grad` of zeros, and returns NumPy views of the weight and its `grad`."""
    weight.grad = torch.zeros_like(weight)
    return weight.detach().numpy(), weight.grad.numpy()


def _flat(images: Tensor) -> Any:
    return np.ascontiguousarray(images.numpy()).reshape(len(images), -1)


def _new_trace(stack: Dimensions, classes: int) -> Trace:
    depth, taps, pixels = stack.depth, stack.side**2, stack.height * stack.width
    rows = pixels + ROWS + 1
    return Trace(
        patches=_channels(rows * stack.patch),
        layers=_channels(depth, rows * stack.padded),
        flows=_channels(depth, rows * stack.padded),
        places=_zeros(depth + 1, pixels + stack.side + LANES, dtype=np.uint32),
        tables=_zeros(depth, rows * taps, dtype=np.uint32),
        seers=np.zeros(rows * taps, np.uint32),
        counts=np.zeros(depth, np.int64),
        pixels=np.zeros(rows, np.uint32),
        positions=np.zeros(rows, np.uint32),
        rows=np.arange(1, rows, dtype=np.uint32),
        sums=_zeros(classes * LANES),
        outputs=np.zeros(classes, np.float32),
    )


class FusedTrainer(Trainer):
    """Trains a network of weight-normalised stride-1 convolutions and one linear layer, on the CPU.

    Compiled float32 kernels take the place of torch's forward pass and of autograd.
    """

    backend = "fused"

    def __init__(self, network: nn.Module, data: Examples, settings: Training, seed: int) -> None:
        super().__init__(network, data, settings, seed)
        *convolutions, last = (layer.source for layer in layers_of(network))
        sources = [source for source in convolutions if isinstance(source, Normalised)]
        channels, inputs, side, _ = sources[0].value.shape
        self._gains = [_shared(source.gain) for source in sources]
        self._values = [
            [a.reshape(channels, -1, side**2 if layer else 1) for a in _shared(source.value)]
            for layer, source in enumerate(sources)
        ]
        classes, depth = len(last.value), len(sources)
        self._last = [a.reshape(classes, -1, channels, 1, 1) for a in _shared(last.value)]

        padded = -(-channels // NATIVE_LANES) * NATIVE_LANES
        patch = -(-inputs * side**2 // ROWS) * ROWS
        height, width = data.images.shape[2:]
        self.stack = Dimensions(depth, side, height, width, inputs, channels, padded, patch)
        groups = -(-min(settings.batch_size, len(data)) // _GROUP)
        self._traces = functools.cache(lambda thread: _new_trace(self.stack, classes))
        a_layer = max(side**2 * padded, patch) * padded
        top = last.value.numel() // channels * padded
        self._weights = Weights(_zeros(depth, a_layer), _zeros(depth, a_layer), _channels(top))
        self._of_convolutions = _zeros(groups, depth, a_layer)
        self._of_linear = _channels(groups, top)

    def _pack(self) -> None:
        stack, weights = self.stack, self._weights
        linear.pack(stack, self._last[0], weights.linear)
        for layer, (value, _) in enumerate(self._values):
            gain, packed = float(self._gains[layer][0]), weights.convolutions[layer]
            transposed = weights.transposed[layer, : None if layer else 0]
            pitch = stack.padded if layer else stack.patch
            normalisation.pack(value, gain, pitch, packed, transposed)

    @override
    def outputs(self, images: Tensor) -> Tensor:
        self._pack()
        outputs = np.empty((len(images), len(self._last[0])), np.float32)

        @flushed_subnormals()
        def fill(rows: Sequence[int]) -> None:
            x, trace = slice(rows[0], rows[-1] + 1), self._traces(get_ident())
            forward(self.stack, trace, self._weights, _flat(images[x]), outputs[x])

        for start in range(0, len(images), _OUTPUTS_AT_ONCE):
            progress.advance(start / len(images))
            spread(fill, range(len(images))[start : start + _OUTPUTS_AT_ONCE])
        return torch.from_numpy(outputs)

    @override
    def backward(self, images: Tensor, labels: Tensor) -> None:
        count, stack, weights = len(labels), self.stack, self._weights
        pixels, truths = _flat(images), labels.numpy()
        self._pack()
        is_squared = self.settings.loss == "mse"
        classes = len(self._last[0]) if self.settings.reduction == "mean" else 1
        loss = Loss(is_squared, (2 / classes if is_squared else 1) / count)

        @flushed_subnormals()
        def add(groups: Sequence[int]) -> None:
            trace = self._traces(get_ident())
            for group in groups:
                x = slice(group * _GROUP, (group + 1) * _GROUP)
                sums = self._of_convolutions[group], self._of_linear[group]
                sums[0].fill(0)
                add_gradients(stack, trace, weights, loss, pixels[x], truths[x], *sums)

        groups = -(-count // _GROUP)
        spread(add, range(groups))
        linear.unpack(stack, self._of_linear[:groups], self._last[1])
        for layer, (value, gradient) in enumerate(self._values):
            (gain, along), parts = self._gains[layer], self._of_convolutions[:groups, layer]
            along[...] = normalisation.unpack(value, float(gain), stack.padded, parts, gradient)
