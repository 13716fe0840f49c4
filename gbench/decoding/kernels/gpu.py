"""The min-sum family in Triton: one program a frame, working on many checks at once.

Tables are padded with E, the number of edges. Each frame has its own scratch in global memory.
A barrier separates the variable and check phases, and no phase reads the buffer that it writes.
The gradient is that of the CPU kernel, ties included.
"""

# Triton compiles annotations, and gives them a meaning of its own.
# mypy: disable-error-code="no-untyped-def, untyped-decorator"

import triton
import triton.language as tl

from gbench.decoding.kernels.saturation import MIN_SUM_LIMIT

LIMIT = tl.constexpr(MIN_SUM_LIMIT)


@triton.jit
def _edges(
    table, first, COUNT: tl.constexpr, E: tl.constexpr, ROWS: tl.constexpr, DEGREE: tl.constexpr
):
    """The nodes from `first`, their edges [ROWS, DEGREE], and which of those are real."""
    nodes = first + tl.arange(0, ROWS)
    cells = nodes[:, None] * DEGREE + tl.arange(0, DEGREE)[None, :]
    edges = tl.load(table + cells, mask=nodes[:, None] < COUNT, other=E)
    return nodes, edges, edges < E


@triton.jit
def _count(mask):
    return tl.sum(mask.to(tl.int32), axis=1)[:, None]


@triton.jit
def _extrinsic(x, real):
    """Returns the inputs' magnitudes, each check's two smallest, and the others' sign product."""
    size = tl.where(real, tl.abs(x), 2 * LIMIT)
    least = tl.minimum(tl.min(size, axis=1), LIMIT)[:, None]
    above = tl.minimum(tl.min(tl.where(size == least, LIMIT, size), axis=1), LIMIT)[:, None]
    second = tl.where(_count(size == least) > 1, least, above)
    negative = real & (x < 0)
    sign = 1.0 - 2.0 * ((_count(negative) - negative.to(tl.int32)) % 2)
    return size, least, second, sign


@triton.jit
def forward(
    llr, output, totals, messages, inputs,
    scale, offset, output_edge, output_channel, variable, of_check, of_variable,
    N: tl.constexpr, C: tl.constexpr, E: tl.constexpr, T: tl.constexpr,
    CHECKS: tl.constexpr, DC: tl.constexpr, BITS: tl.constexpr, DV: tl.constexpr,
    KEEP: tl.constexpr,
):  # fmt: skip
    """Decodes the program's frame of `llr` [frames, N] into `output`, by flooding min-sum.

    `messages` [frames, 2, E] starts at zero, and ends with the last messages at T % 2. `totals` is
    scratch. With KEEP, it writes the checks' inputs to `inputs` [frames, T, E] for `backward`.
    """
    frame = tl.program_id(0).to(tl.int64)
    llr += frame * N
    totals += frame * N
    messages += frame * 2 * E
    for t in range(T):
        old = messages + t % 2 * E
        for first in range(0, N, BITS):
            bits, links, linked = _edges(of_variable, first, N, E, BITS, DV)
            total = tl.sum(tl.load(old + links, mask=linked, other=0.0), axis=1)
            tl.store(totals + bits, total + tl.load(llr + bits, mask=bits < N), mask=bits < N)
        tl.debug_barrier()
        for first in range(0, C, CHECKS):
            _, e, real = _edges(of_check, first, C, E, CHECKS, DC)
            x = tl.load(totals + tl.load(variable + e, mask=real, other=0))
            x -= tl.load(old + e, mask=real, other=0.0)
            w = tl.cast(t, tl.int64) * E + e
            if KEEP:
                tl.store(inputs + frame * T * E + w, x, mask=real)
            size, least, second, sign = _extrinsic(x, real)
            reduced = tl.where(size == least, second, least) - tl.load(offset + w, mask=real)
            message = sign * tl.load(scale + w, mask=real) * tl.maximum(reduced, 0.0)
            tl.store(messages + (t + 1) % 2 * E + e, message, mask=real)
        tl.debug_barrier()
    for first in range(0, N, BITS):
        bits, links, linked = _edges(of_variable, first, N, E, BITS, DV)
        last = tl.load(messages + T % 2 * E + links, mask=linked, other=0.0)
        total = tl.sum(last * tl.load(output_edge + links, mask=linked, other=0.0), axis=1)
        total += tl.load(llr + bits, mask=bits < N) * tl.load(output_channel + bits, mask=bits < N)
        tl.store(output + frame * N + bits, total, mask=bits < N)


@triton.jit
def backward(
    totals, flow, inputs, learned, scale, offset, variable, of_check, of_variable,
    N: tl.constexpr, C: tl.constexpr, E: tl.constexpr, T: tl.constexpr,
    CHECKS: tl.constexpr, DC: tl.constexpr, BITS: tl.constexpr, DV: tl.constexpr,
    OFFSETS: tl.constexpr,
):  # fmt: skip
    """Fills `learned` [frames, T, E] with each frame's gradient of the scales or the offsets.

    OFFSETS says which, and `inputs` is what `forward` kept. A message's gradient is its variable's
    entry of `totals` less its own of `flow` [frames, 2, E]. So `totals` starts at zero, and
    `flow[:, 0]` at minus the last messages' gradient. Both are overwritten.
    """
    frame = tl.program_id(0).to(tl.int64)
    totals += frame * N
    flow += frame * 2 * E
    for step in range(T):
        new = flow + (step + 1) % 2 * E
        for first in range(0, C, CHECKS):
            _, e, real = _edges(of_check, first, C, E, CHECKS, DC)
            w = tl.cast(T - 1 - step, tl.int64) * E + e
            x = tl.load(inputs + frame * T * E + w, mask=real, other=0.0)
            size, least, second, sign = _extrinsic(x, real)
            upstream = tl.load(totals + tl.load(variable + e, mask=real, other=0))
            upstream = sign * (upstream - tl.load(flow + step % 2 * E + e, mask=real, other=0.0))
            is_least, is_second = size == least, size == second
            reduced = tl.where(is_least, second, least) - tl.load(offset + w, mask=real)
            to_size = tl.where(real & (reduced > 0), upstream * tl.load(scale + w, mask=real), 0.0)
            to_weight = -to_size if OFFSETS else upstream * tl.maximum(reduced, 0.0)
            tl.store(learned + frame * T * E + w, to_weight, mask=real)

            tied = least == second
            to_least = tl.sum(tl.where(is_least, 0.0, to_size), axis=1)[:, None]
            to_second = tl.sum(tl.where(is_least, to_size, 0.0), axis=1)[:, None]
            to_second -= tl.where(tied, to_size, 0.0)
            sharers = tl.maximum(_count(is_second) - tied.to(tl.int32), 1)
            to_x = tl.where(is_least, to_least / tl.maximum(_count(is_least), 1), 0.0)
            to_x += tl.where(is_second, to_second / sharers, 0.0)
            tl.store(new + e, tl.where(x < 0, -to_x, to_x), mask=real)
        tl.debug_barrier()
        for first in range(0, N, BITS):
            bits, links, linked = _edges(of_variable, first, N, E, BITS, DV)
            total = tl.sum(tl.load(new + links, mask=linked, other=0.0), axis=1)
            tl.store(totals + bits, total, mask=bits < N)
        tl.debug_barrier()
