"""The linear layer on top of the convolutions, forward and backward, for one image.

Its weights are [position, vector of channels, class, lane], so a pixel's lie together.
All arrays of channels have two more axes of length 1, so that they are read as `native` vectors.
"""

from gbench.networks.kernels.layout import Dimensions, Trace
from gbench.simd.compiler import inline, kernel
from gbench.simd.memory import at, like, load, put, store, tail
from gbench.simd.vector import LANES, NATIVE_LANES, Array, floats, fma, lane_sum, where

_SHARES = LANES // NATIVE_LANES  # a class's sum has 16 lanes on every CPU, and so the same bits


@inline
def forward(stack: Dimensions, trace: Trace, weights: Array, outputs: Array) -> None:
    """Writes the linear layer's `outputs` [class] for the image whose activations are in `trace`.

    It uses `trace.sums` as scratch.
    """
    classes, vectors = len(outputs), stack.padded // NATIVE_LANES
    last, sums = trace.layers[stack.depth - 1], trace.sums[:, None, None]
    for c in range(classes):
        store(trace.sums, c, floats(0.0))
    for row in range(1, trace.counts[stack.depth - 1] + 1):
        for v in range(vectors):
            x = load(last, row * vectors + v)
            own = tail(weights, (at(trace.positions, row) * vectors + v) * classes * NATIVE_LANES)
            for c in range(classes):
                cell = c * _SHARES + v % _SHARES
                store(sums, cell, fma(x, load(own, c), load(sums, cell)))
    for c in range(classes):
        outputs[c] = lane_sum(load(trace.sums, c))


@inline
def backward(
    stack: Dimensions, trace: Trace, weights: Array, errors: Array, gradient: Array
) -> None:
    """Backpropagates one image's `errors` [class], the loss's gradient at the outputs.

    It adds to the linear layer's `gradient`, which is laid out as `weights`, and writes the loss's
    gradient before the last ReLU into the last of `trace.flows`.
    """
    classes, vectors, top = len(errors), stack.padded // NATIVE_LANES, stack.depth - 1
    last, flows = trace.layers[top], trace.flows[top]
    for row in range(1, trace.counts[top] + 1):
        for v in range(vectors):
            x, flow = load(last, row * vectors + v), like(last, 0.0)
            first = (at(trace.positions, row) * vectors + v) * classes * NATIVE_LANES
            own, sums = tail(weights, first), tail(gradient, first)
            for c in range(classes):
                error = like(last, at(errors, c))
                flow = fma(error, load(own, c), flow)
                store(sums, c, fma(error, x, load(sums, c)))
            store(flows, row * vectors + v, where(x > 0.0, flow, 0.0))


@kernel
def pack(stack: Dimensions, value: Array, weights: Array) -> None:
    """Copies torch's weight `value` [class, position, channel] into the kernels' `weights`."""
    (classes, positions, channels), vectors = value.shape[:3], stack.padded // NATIVE_LANES
    whole = channels // NATIVE_LANES
    for position in range(positions):
        for c in range(classes):
            source = value[c, position]
            target = tail(weights, (position * vectors * classes + c) * NATIVE_LANES)
            for v in range(whole):
                store(target, v * classes, load(source, v))
            for channel in range(whole * NATIVE_LANES, channels):
                put(target, whole * (classes - 1) * NATIVE_LANES + channel, at(source, channel))


@kernel
def unpack(stack: Dimensions, parts: Array, gradient: Array) -> None:
    """Writes the sum of `parts` to torch's `gradient` [class, position, channel], and zeroes them.

    Each part is a gradient in the layout of the kernels' weights.
    """
    (classes, positions, channels), vectors = gradient.shape[:3], stack.padded // NATIVE_LANES
    whole, first = channels // NATIVE_LANES, parts[0]
    for position in range(positions):
        for c in range(classes):
            target = gradient[c, position]
            for v in range(vectors):
                cell, total = (position * vectors + v) * classes + c, like(first, 0.0)
                for part in range(len(parts)):
                    total = total + load(parts[part], cell)
                    store(parts[part], cell, like(first, 0.0))
                if v < whole:
                    store(target, v, total)
                else:
                    store(first, cell, total)
                    for lane in range(channels % NATIVE_LANES):
                        put(target, v * NATIVE_LANES + lane, at(first, cell * NATIVE_LANES + lane))
                    store(first, cell, like(first, 0.0))
