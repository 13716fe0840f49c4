"""Weight normalisation, between torch's layout of a convolution and the kernels'.

A layer's weight is gain · value / |value|. `value` is [out, in, tap] here. The first layer has
its taps among its channels.
"""

import math

from gbench.simd.compiler import inline, kernel
from gbench.simd.memory import put
from gbench.simd.products import in_panels
from gbench.simd.vector import Array


@inline
def _norm(value: Array) -> float:
    total = 0.0
    for x in value.flat:
        total += float(x) * float(x)
    return math.sqrt(total)


@kernel
def pack(value: Array, gain: float, pitch: int, weight: Array, transposed: Array) -> None:
    """Writes gain · value / |value|, for `value` [out, in, tap], in the kernels' two layouts.

    They are `weight` [tap · in, out] and, unless it is empty, `transposed` [tap · out, in]. Both
    are stored `in_panels`, with `pitch` rows for each tap.
    """
    (outputs, inputs, taps), scale = value.shape, gain / _norm(value)
    for o in range(outputs):
        for i in range(inputs):
            for tap in range(taps):
                entry = scale * value[o, i, tap]
                put(weight, in_panels(tap * pitch + i, o, taps * pitch), entry)
                if len(transposed):
                    put(transposed, in_panels(tap * pitch + o, i, taps * pitch), entry)


@kernel
def unpack(value: Array, gain: float, pitch: int, parts: Array, gradient: Array) -> float:
    """Backpropagates through weight normalisation, and returns the gradient of `gain`.

    It overwrites `gradient` [out, in, tap] with that of `value`. The normalised weight's gradient
    is the sum of `parts`, each [tap · in, out] with `pitch` columns and `pitch` rows a tap.
    """
    (outputs, inputs, taps), norm, along = value.shape, _norm(value), 0.0
    for o in range(outputs):
        for i in range(inputs):
            for tap in range(taps):
                total = 0.0
                for part in parts:
                    total += part[(tap * pitch + i) * pitch + o]
                gradient[o, i, tap] = total
                along += total * value[o, i, tap] / norm
    for o in range(outputs):
        for i in range(inputs):
            for tap in range(taps):
                across = gradient[o, i, tap] - along * value[o, i, tap] / norm
                gradient[o, i, tap] = gain / norm * across
    return along
