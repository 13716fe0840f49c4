"""How the kernels hold a network's activations: only where they can differ from 0.

With no biases, a pixel whose whole receptive field is blank is 0 in every channel, and passes no
gradient. That is most of a digit's image. So each level (the image, then each layer) numbers its
other pixels from 1, and stores a row of channels for each. Row 0 stands for all the blank ones.
Channels are padded with zeros to whole vectors.
"""

from typing import NamedTuple

from gbench.simd.compiler import inline
from gbench.simd.memory import at, load, put, store, tail
from gbench.simd.vector import LANES, Array, words


class Dimensions(NamedTuple):
    """The sizes of a stack of stride-1 convolutions that all have the same number of channels.

    `padded` is that number, rounded up to whole vectors.
    """

    depth: int
    side: int  # of a kernel
    height: int  # of the input
    width: int
    inputs: int  # the input's channels
    channels: int
    padded: int
    patch: int  # the values that the first layer's kernel covers, padded to whole tiles


class Trace(NamedTuple):
    """What an image's forward pass leaves for its backward pass, and that pass's scratch."""

    patches: Array  # [row · patch]: what each row of the first layer sees
    layers: Array  # [layer, row · padded]
    flows: Array  # the loss's gradient at each of those, before its ReLU
    places: Array  # [level, pixel]: the row of each pixel, on the input's grid
    tables: Array  # [layer, row · tap]: the rows of the level below that each row sees
    seers: Array  # [row · tap]: a table turned round
    counts: Array  # [layer]: the number of rows, the blank one aside
    pixels: Array  # [row]: where on the input's grid each row of the latest layer lies
    positions: Array  # [row]: and where on its own
    rows: Array  # 1, 2, 3 and so on
    sums: Array  # [class · lane]
    outputs: Array  # [class], and then their gradient


@inline
def number_pixels(stack: Dimensions, trace: Trace, layer: int) -> int:
    """Numbers from 1 the pixels of a layer that see a non-blank one below, and returns their count.

    It reads `trace.places[layer]`, and writes `places[layer + 1]`, `tables[layer]`,
    `counts[layer]`, `positions` and `pixels`.
    """
    side, width, lost = stack.side, stack.width, (layer + 1) * (stack.side - 1)
    below, places, table = trace.places[layer], trace.places[layer + 1], trace.tables[layer]
    for v in range(-(-(stack.height - lost) * width // LANES)):
        seen = words(0)
        for down in range(side):
            for across in range(side):
                seen = seen | load(tail(below, down * width + across), v)
        store(places, v, seen)
    count = 0
    for row in range(stack.height - lost):
        for pixel in range(row * width, (row + 1) * width - lost):
            if at(places, pixel):
                count += 1
                put(places, pixel, count)
                put(trace.positions, count, pixel - row * lost)
                put(trace.pixels, count, pixel)
    for down in range(side):
        for across in range(side):
            shifted, column = tail(below, down * width + across), tail(table, down * side + across)
            for row in range(1, count + 1):
                put(column, row * side * side, at(shifted, at(trace.pixels, row)))
    trace.counts[layer] = count
    return count
