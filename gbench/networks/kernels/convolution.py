"""A stack of stride-1 convolutions with ReLU, forward and backward, for one image.

A layer's weights are a matrix [tap · channel in, channel out]. The first layer has few channels,
so it copies out its patches and has a single tap.
"""

from typing import Any

from gbench.networks.kernels.layout import Dimensions, Trace, number_pixels
from gbench.simd.compiler import inline
from gbench.simd.memory import at, put, tail
from gbench.simd.products import (
    MOST_VECTORS,
    ROWS,
    Sizes,
    gated_product,
    in_panels,
    transposed_product,
)
from gbench.simd.vector import NATIVE_LANES, Array


def _tiled(tile: Any, *, by_table: bool) -> Any:
    """Builds a matrix product of any size from `tile(n)`, which fills a block n vectors wide.

    The rows of the result C follow the table's rows if `by_table`, and otherwise the columns of the
    left factor A.
    """
    one, two, three = map(tile, (1, 2, 3))

    @inline
    def product(c: Array, a: Array, b: Array, mask: Array, table: Array, rows: int, s: Any) -> None:
        column = 0
        while column < s.pitch:
            left = (s.pitch - column) // NATIVE_LANES
            vectors = min(MOST_VECTORS, 2 if left == 4 else left)
            right = tail(b, in_panels(0, column, s.taps * s.a_pitch) if by_table else column)
            for row in range(0, rows, ROWS):
                sums, gate = tail(c, row * s.pitch + column), tail(mask, row * s.pitch + column)
                part, picks = (a, tail(table, row * s.taps)) if by_table else (tail(a, row), table)
                if vectors == 1:
                    one(sums, part, right, gate, picks, s)
                elif vectors == 2:
                    two(sums, part, right, gate, picks, s)
                else:
                    three(sums, part, right, gate, picks, s)
            column += vectors * NATIVE_LANES

    return product


_activate = _tiled(lambda n: gated_product(n, masked=False), by_table=True)
_gate = _tiled(lambda n: gated_product(n, masked=True), by_table=True)
_accumulate = _tiled(transposed_product, by_table=False)


@inline
def _copy_patches(stack: Dimensions, trace: Trace, image: Array, count: int) -> None:
    column = 0
    for channel in range(stack.inputs):
        for down in range(stack.side):
            for across in range(stack.side):
                shifted = tail(image, (channel * stack.height + down) * stack.width + across)
                for row in range(1, count + 1):
                    value = at(shifted, at(trace.pixels, row))
                    put(trace.patches, row * stack.patch + column, value)
                column += 1


@inline
def forward(stack: Dimensions, trace: Trace, image: Array, weights: Array) -> None:
    """Runs the convolutions and ReLU on one `image` [channel · row · column], into `trace.layers`.

    It also writes the trace's `patches`, and all that `number_pixels` does for each layer.
    """
    taps, pitch, ink, pixels = (
        stack.side**2,
        stack.padded,
        trace.places[0],
        len(image) // stack.inputs,
    )
    ink[:] = 0
    for channel in range(stack.inputs):
        for pixel in range(pixels):
            put(ink, pixel, at(ink, pixel) | (at(image, channel * pixels + pixel) != 0))
    for layer in range(stack.depth):
        count, target = number_pixels(stack, trace, layer), tail(trace.layers[layer], pitch)
        if layer:
            source, picks = trace.layers[layer - 1], tail(trace.tables[layer], taps)
            sizes = Sizes(pitch, pitch, taps, stack.channels)
        else:
            _copy_patches(stack, trace, image, count)
            source, picks = trace.patches, trace.rows
            sizes = Sizes(pitch, stack.patch, 1, stack.inputs * taps)
        _activate(target, source, weights[layer], target, picks, count, sizes)


@inline
def backward(stack: Dimensions, trace: Trace, transposed: Array, gradients: Array) -> None:
    """Backpropagates one image through the convolutions, and adds to each layer's `gradients`.

    It needs the trace of `forward`, with the last layer's `flows` (the loss's gradient before its
    ReLU) filled in. It overwrites the other layers' `flows`, and `seers`. `transposed` has the
    weights as `normalisation.pack` transposes them.
    """
    taps, pitch = stack.side**2, stack.padded
    for layer in range(stack.depth - 1, 0, -1):
        source, table, flow = trace.layers[layer - 1], trace.tables[layer], trace.flows[layer]
        count, below = trace.counts[layer], trace.counts[layer - 1]
        trace.seers[: (below + 1) * taps] = 0
        for tap in range(taps):
            sums, picks = tail(gradients[layer], tap * pitch * pitch), tail(table, taps + tap)
            sizes = Sizes(pitch, pitch, taps, count)
            _accumulate(sums, source, tail(flow, pitch), sums, picks, stack.channels, sizes)
            for row in range(count):
                put(trace.seers, at(picks, row * taps) * taps + tap, row + 1)
        target, mask = tail(trace.flows[layer - 1], pitch), tail(source, pitch)
        sizes = Sizes(pitch, pitch, taps, stack.channels)
        _gate(target, flow, transposed[layer], mask, tail(trace.seers, taps), below, sizes)
    sums, flow = gradients[0], tail(trace.flows[0], pitch)
    sizes = Sizes(pitch, stack.patch, 1, trace.counts[0])
    _accumulate(sums, trace.patches, flow, sums, trace.rows, stack.inputs * taps, sizes)
