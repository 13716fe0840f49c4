"""The linear layer on top of the convolutions, forward and backward, for one image.

Its weights are [position, vector of channels, class, lane], so a pixel's lie together.
"""

from gbench.networks.kernels.layout import Dimensions, Trace
from gbench.simd.compiler import inline, kernel
from gbench.simd.memory import at, load, put, store, tail
from gbench.simd.vector import LANES, Array, floats, fma, lane_sum, where


@inline
def forward(stack: Dimensions, trace: Trace, weights: Array, outputs: Array) -> None:
    """Writes the linear layer's `outputs` [class] for the image whose activations are in `trace`.

    It uses `trace.sums` as scratch.
    """
    classes, vectors, last = len(outputs), stack.padded // LANES, trace.layers[stack.depth - 1]
    for c in range(classes):
        store(trace.sums, c, floats(0.0))
    for row in range(1, trace.counts[stack.depth - 1] + 1):
        for v in range(vectors):
            x = load(last, row * vectors + v)
            own = tail(weights, (at(trace.positions, row) * vectors + v) * classes * LANES)
            for c in range(classes):
                store(trace.sums, c, fma(x, load(own, c), load(trace.sums, c)))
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
    classes, vectors, top = len(errors), stack.padded // LANES, stack.depth - 1
    last, flows = trace.layers[top], trace.flows[top]
    for row in range(1, trace.counts[top] + 1):
        for v in range(vectors):
            x, flow = load(last, row * vectors + v), floats(0.0)
            first = (at(trace.positions, row) * vectors + v) * classes * LANES
            own, sums = tail(weights, first), tail(gradient, first)
            for c in range(classes):
                error = floats(at(errors, c))
                flow = fma(error, load(own, c), flow)
                store(sums, c, fma(error, x, load(sums, c)))
            store(flows, row * vectors + v, where(x > 0.0, flow, 0.0))


@kernel
def pack(stack: Dimensions, value: Array, weights: Array) -> None:
    """Copies torch's weight `value` [class, position, channel] into the kernels' `weights`."""
    (classes, positions, channels), vectors = value.shape, stack.padded // LANES
    whole = channels // LANES
    for position in range(positions):
        for c in range(classes):
            source = value[c, position]
            target = tail(weights, (position * vectors * classes + c) * LANES)
            for v in range(whole):
                store(target, v * classes, load(source, v))
            for lane in range(channels % LANES):
                put(target, whole * classes * LANES + lane, at(source, whole * LANES + lane))


@kernel
def unpack(stack: Dimensions, parts: Array, gradient: Array) -> None:
    """Writes the sum of `parts` to torch's `gradient` [class, position, channel], and zeroes them.

    Each part is a gradient in the layout of the kernels' weights.
    """
    (classes, positions, channels), vectors = gradient.shape, stack.padded // LANES
    whole, first = channels // LANES, parts[0]
    for position in range(positions):
        for c in range(classes):
            target = gradient[c, position]
            for v in range(vectors):
                cell, total = (position * vectors + v) * classes + c, floats(0.0)
                for part in range(len(parts)):
                    total = total + load(parts[part], cell)
                    store(parts[part], cell, floats(0.0))
                if v < whole:
                    store(target, v, total)
                else:
                    store(first, cell, total)
                    for lane in range(channels % LANES):
                        put(target, v * LANES + lane, at(first, cell * LANES + lane))
                    store(first, cell, floats(0.0))
