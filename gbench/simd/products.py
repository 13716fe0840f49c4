"""Small matrix products whose sums stay in registers: the core of the convolution kernels.

A table picks the rows of the left matrix, so a convolution needs no copy of its input. Each sum
runs in a fixed order, so the size of the tile, which depends on the CPU, changes no bit.

Each product is an intrinsic of (c, a, b, mask, table, sizes). The first five are flat arrays that
start at the tile, and it fills ROWS rows of C.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from gbench.simd.compiler import inline
from gbench.simd.vector import LANES, NATIVE_LANES, VectorType, broadcast, intrinsic

ROWS, MOST_VECTORS = 8 if NATIVE_LANES == LANES else 4, 3  # AVX-512 has twice the registers
_FLOATS = VectorType(types.float32, NATIVE_LANES)


class Sizes(NamedTuple):
    """The layout of a product's operands."""

    pitch: int  # between the rows of C, the mask, and a B that is not in panels
    a_pitch: int
    taps: int  # the length of a row of the table
    terms: int  # k runs up to this


@inline
def in_panels(row: int, column: int, height: int) -> int:
    """Returns the flat index of [row, column] in a matrix of `height` rows stored in panels.

    A panel is `NATIVE_LANES` columns of every row, so a tile reads consecutive memory. In a wide
    matrix stored by rows, each row would be a page of its own.
    """
    return (column // NATIVE_LANES * height + row) * NATIVE_LANES + column % NATIVE_LANES


class _Tile:
    """Emits the code for a tile of sums."""

    def __init__(self, vectors: int, context: Any, builder: Any, kinds: Any, values: Any) -> None:
        self.vectors, self.builder = vectors, builder
        self.c, self.a, self.b, self.mask, self.table = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(kinds[:5], values, strict=False)
        )
        self.sizes = Sizes(*cgutils.unpack_tuple(builder, values[5]))
        self.number = values[5].type.element
        self.sums = {
            (r, v): cgutils.alloca_once_value(builder, _FLOATS.llvm(None))
            for r in range(ROWS)
            for v in range(vectors)
        }

    def moved(self, base: Any, count: Any, step: Any = 1) -> Any:
        count, step = (self.number(x) if isinstance(x, int) else x for x in (count, step))
        return self.builder.gep(base, [self.builder.mul(count, step)])

    def picked(self, row: Any, tap: Any) -> Any:
        """Emits the address of the row of A whose number is table[row, tap]."""
        entry = self.builder.load(self.moved(self.moved(self.table, row, self.sizes.taps), tap))
        return self.moved(self.a, self.builder.zext(entry, self.number), self.sizes.a_pitch)

    def vector(self, base: Any, row: Any, column: int) -> Any:
        place = self.moved(self.moved(base, row, self.sizes.pitch), column, NATIVE_LANES)
        return self.builder.bitcast(place, _FLOATS.llvm.as_pointer())

    def add_term(self, lefts: list[Any], rights: list[Any]) -> None:
        """Adds the outer product of the numbers at `lefts` and the vectors at `rights`."""
        builder, signature = self.builder, ir.FunctionType(_FLOATS.llvm, [_FLOATS.llvm] * 3)
        name = f"llvm.fma.v{NATIVE_LANES}f32"
        fma = cgutils.get_or_insert_function(builder.module, signature, name)
        right = [builder.load(place, align=4) for place in rights]
        for r, place in enumerate(lefts):
            left = broadcast(builder, _FLOATS, builder.load(place))
            for v in range(self.vectors):
                total = builder.call(fma, [left, right[v], builder.load(self.sums[r, v])])
                builder.store(total, self.sums[r, v])


def _product(emit: Any) -> Any:
    return intrinsic(
        lambda typing, c, a, b, mask, table, sizes: (types.none(c, a, b, mask, table, sizes), emit)
    )


def gated_product(vectors: int, *, masked: bool) -> Any:
    """Returns an intrinsic that writes a product to a tile of C, `ROWS` by `vectors` vectors.

    C[r, :] = Σ_t Σ_k A[table[r, t], k] · B[t · a_pitch + k, :], but 0 where the gate is 0 or less.
    The gate is the mask if `masked`, or else the sum itself, which makes it a ReLU. B is in panels,
    as `in_panels` lays it out. The intrinsic takes (c, a, b, mask, table, sizes).
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        tile, zero = _Tile(vectors, context, builder, signature.args, values), _FLOATS.llvm(None)
        panels = builder.bitcast(tile.b, _FLOATS.llvm.as_pointer())
        height = builder.mul(tile.sizes.taps, tile.sizes.a_pitch)
        with cgutils.for_range(builder, tile.sizes.taps) as t:
            rows = [tile.picked(r, t.index) for r in range(ROWS)]
            first = tile.moved(panels, t.index, tile.sizes.a_pitch)
            parts = [tile.moved(first, v, height) for v in range(vectors)]
            with cgutils.for_range(builder, tile.sizes.terms) as k:
                tile.add_term(*([tile.moved(x, k.index) for x in xs] for xs in (rows, parts)))
        for (r, v), cell in tile.sums.items():
            total = builder.load(cell)
            gate = builder.load(tile.vector(tile.mask, r, v), align=4) if masked else total
            # Not "above 0", so that a NaN stays one, as it does in torch.
            total = builder.select(builder.fcmp_ordered("<=", gate, zero), zero, total)
            builder.store(total, tile.vector(tile.c, r, v), align=4)

    return _product(emit)


def transposed_product(vectors: int) -> Any:
    """Returns an intrinsic that adds a product to a tile of C, `ROWS` by `vectors` vectors.

    C[r, :] += Σ_k A[table[k, 0], r] · B[k, :]. The intrinsic takes (c, a, b, mask, table, sizes),
    and ignores the mask.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        tile = _Tile(vectors, context, builder, signature.args, values)
        with cgutils.for_range(builder, tile.sizes.terms) as k:
            row = tile.picked(k.index, 0)
            rights = [tile.vector(tile.b, k.index, v) for v in range(vectors)]
            tile.add_term([tile.moved(row, r) for r in range(ROWS)], rights)
        for (r, v), cell in tile.sums.items():
            place = tile.vector(tile.c, r, v)
            total = builder.fadd(builder.load(place, align=4), builder.load(cell))
            builder.store(total, place, align=4)

    return _product(emit)
