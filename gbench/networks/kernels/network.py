"""The outputs and gradients of CONV-L-H. An image goes forward and back while it is in cache."""

import math
from typing import NamedTuple

from gbench.networks.kernels import convolution, linear
from gbench.networks.kernels.layout import Dimensions, Trace
from gbench.simd.compiler import inline, kernel
from gbench.simd.vector import Array


class Weights(NamedTuple):
    """A network's weights in the kernels' layouts."""

    convolutions: Array
    transposed: Array
    linear: Array


class Loss(NamedTuple):
    """The choice between the squared error and the cross-entropy, with its gradient's factor.

    The gradient is `scale` · (outputs - one-hot label), after a softmax unless `is_squared`.
    """

    is_squared: bool
    scale: float


@inline
def _to_errors(outputs: Array, label: int, loss: Loss) -> None:
    if not loss.is_squared:
        largest, total = outputs[0], 0.0
        for output in outputs:
            largest = max(largest, output)
        for c in range(len(outputs)):
            outputs[c] = math.exp(outputs[c] - largest)
            total += outputs[c]
        for c in range(len(outputs)):
            outputs[c] /= total
    for c in range(len(outputs)):
        outputs[c] = loss.scale * (outputs[c] - (c == label))


@kernel
def forward(
    stack: Dimensions, trace: Trace, weights: Weights, images: Array, outputs: Array
) -> None:
    """Writes the network's `outputs` [image, class] for `images` [image, channel · row · column].

    It uses `trace` as scratch.
    """
    for i in range(len(images)):
        convolution.forward(stack, trace, images[i], weights.convolutions)
        linear.forward(stack, trace, weights.linear, outputs[i])


@kernel
def add_gradients(
    stack: Dimensions, trace: Trace, weights: Weights, loss: Loss, images: Array, labels: Array,
    of_convolutions: Array, of_linear: Array,
) -> None:  # fmt: skip
    """Runs each image forward and back, and adds the loss's gradients to the last two arrays.

    `of_convolutions` and `of_linear` are in the kernels' layouts, `images` is
    [image, channel · row · column], and `trace` is scratch.
    """
    for i in range(len(labels)):
        convolution.forward(stack, trace, images[i], weights.convolutions)
        linear.forward(stack, trace, weights.linear, trace.outputs)
        _to_errors(trace.outputs, labels[i], loss)
        linear.backward(stack, trace, weights.linear, trace.outputs, of_linear)
        convolution.backward(stack, trace, weights.transposed, of_convolutions)
