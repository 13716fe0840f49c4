"""Reads and writes vectors in arrays, with none of numba's checks.

An array's rows are vectors of 16 lanes, unless `native` has made them as wide as the CPU's.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from gbench.simd.vector import (
    LANES,
    NATIVE_LANES,
    Array,
    VectorType,
    broadcast,
    call_llvm,
    indices,
    intrinsic,
)

_REGISTERS = 8


def tiles(rows: int, dtype: Any = np.float32) -> Array:
    """Returns an uninitialised array of `rows` vectors, each a row of 64 bytes of `dtype`.

    It is aligned so that no row straddles two cache lines.
    """
    raw = np.empty((rows + 1) * LANES, np.uint32)
    start = -raw.ctypes.data % 64 // 4
    return raw[start : start + rows * LANES].reshape(rows, LANES).view(dtype)


def native(array: Array) -> Array:
    """Returns a view of a contiguous 2-D array that kernels read as vectors of `NATIVE_LANES`.

    If that is not 16, the view has a third axis of length 1, which is how compiled code tells.
    Otherwise it has the array's own type, so that kernels for both widths share their parts.
    """
    return array if NATIVE_LANES == LANES else array[:, :, None]


def _vector_of(array: Any) -> VectorType:
    is_own = array.dtype in (types.float32, types.int16, types.int8)
    lanes = NATIVE_LANES if array.ndim == 3 else LANES
    return VectorType(array.dtype if is_own else types.uint32, lanes)


@intrinsic
def lanes_of(typing: Any, array: Any) -> Any:
    """The number of 32-bit lanes in the array's vectors, which is a constant to the compiler."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.get_constant(types.intp, _vector_of(array).lanes)

    return types.intp(array), emit


def address(context: Any, builder: Any, signature: Any, values: Any, unit: Any) -> Any:
    """Emits the address given by an intrinsic's first arguments: an array and an index of units."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, unit.as_pointer()), [index])


@intrinsic
def at(typing: Any, array: Any, index: Any) -> Any:
    """array[index], without numba's handling of negative indices."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unit = context.get_data_type(array.dtype)
        return builder.load(address(context, builder, signature, values, unit))

    return array.dtype(array, index), emit


def unchanging(builder: Any, loaded: Any) -> Any:
    """Marks a load as one of memory that no kernel writes, so that it need not be repeated."""
    loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
    return loaded


@intrinsic
def constant_at(typing: Any, array: Any, index: Any) -> Any:
    """`at` for an array that no kernel writes, so that the load can move out of loops."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = address(context, builder, signature, values, context.get_data_type(array.dtype))
        return unchanging(builder, builder.load(place))

    return array.dtype(array, index), emit


@intrinsic
def alone_at(typing: Any, array: Any, index: Any) -> Any:
    """`at` for whole numbers, by a load that the compiler may not join into a slow gather."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = address(context, builder, signature, values, context.get_data_type(array.dtype))
        return builder.load_atomic(place, "unordered", array.dtype.bitwidth // 8)

    return array.dtype(array, index), emit


@intrinsic
def row_at(typing: Any, array: Any, offsets: Any, index: Any) -> Any:
    """Returns an unchecked view of the array that starts `offsets[index]` bytes into it.

    As with `tail`, its length is stale. No kernel may write to `offsets`.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table = context.make_array(offsets)(context, builder, values[1]).data
        offset = unchanging(builder, builder.load(builder.gep(table, [values[2]])))
        view = context.make_array(array)(context, builder, values[0])
        start = builder.bitcast(view.data, ir.IntType(8).as_pointer())
        view.data = builder.bitcast(builder.gep(start, [offset]), view.data.type)
        return view._getvalue()

    return array(array, offsets, types.intp), emit


@intrinsic
def rows_from(typing: Any, array: Any, row: Any) -> Any:
    """Returns an unchecked view of the array that starts at vector `row`. Its length is stale."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        first = address(context, builder, signature, values, _vector_of(array).llvm)
        view.data = builder.bitcast(first, view.data.type)
        return view._getvalue()

    return array(array, row), emit


@intrinsic
def tail(typing: Any, array: Any, start: Any) -> Any:
    """array[start:] for `load`, `store` and `at`, without numba's checks. Its length is stale."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        view.data = address(context, builder, signature, values, view.data.type.pointee)
        return view._getvalue()

    return array(array, start), emit


@intrinsic
def registers(typing: Any, array: Any) -> Any:
    """Returns eight uninitialised rows of scratch space, with vectors like those of the array.

    The array itself is untouched. Constant indices turn the rows into registers, and they last
    until the function that asks for them returns.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        rows = cgutils.alloca_once(builder, ir.ArrayType(_vector_of(array).llvm, _REGISTERS))
        view.data = builder.bitcast(rows, view.data.type)
        return view._getvalue()

    return array(array), emit


@intrinsic
def prefetch(typing: Any, place: Any) -> Any:
    """Asks for the memory at an address to be brought to the second-level cache. It cannot fail."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        reading, second_level, data = map(ir.IntType(32), (0, 2, 1))
        pointer = builder.inttoptr(values[0], ir.IntType(8).as_pointer())
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, reading, second_level, data)

    return types.none(types.intp), emit


@intrinsic
def put(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """array[index] = value, without numba's handling of negative indices."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = address(context, builder, signature, values, context.get_data_type(array.dtype))
        builder.store(context.cast(builder, values[2], value, array.dtype), place)

    return types.none(array, index, value), emit


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """Reads the vector in a row of the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = address(context, builder, signature, values, _vector_of(array).llvm)
        return builder.load(place, align=4)

    return _vector_of(array)(array, row), emit


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    """Writes a vector to a row of the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], address(context, builder, signature, values, value.llvm), align=4)

    return (types.none(array, row, value), emit) if value == _vector_of(array) else None


@intrinsic
def store_past_cache(typing: Any, array: Any, row: Any, value: Any) -> Any:
    """`store` for memory that is aligned to 32 bytes, which need then not be read in first."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = address(context, builder, signature, values, value.llvm)
        hint = builder.module.add_metadata([ir.IntType(32)(1)])
        builder.store(values[2], place, align=32).set_metadata("nontemporal", hint)

    return types.none(array, row, value), emit


def _first_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Emits the mask of as many lanes as the intrinsic's second argument says."""
    kind = VectorType(types.uint32, _vector_of(signature.args[0]).lanes)
    count = context.cast(builder, values[1], signature.args[1], types.uint32)
    return builder.icmp_signed("<", indices(range(kind.lanes)), broadcast(builder, kind, count))


@intrinsic
def load_some(typing: Any, array: Any, count: Any) -> Any:
    """Returns a vector of the array's first `count` floats, then zeros. It reads no further."""
    kind = _vector_of(array)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        mask = _first_lanes(context, builder, signature, values)
        arguments = (data, ir.IntType(32)(4), mask, kind.llvm(None))
        return call_llvm(builder, f"llvm.masked.load.v{kind.lanes}f32.p0", kind.llvm, *arguments)

    return kind(array, count), emit


@intrinsic
def store_some(typing: Any, array: Any, count: Any, value: Any) -> Any:
    """Writes a vector's first `count` floats to the start of the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        mask = _first_lanes(context, builder, signature, values)
        arguments = (values[2], data, ir.IntType(32)(4), mask)
        call_llvm(builder, f"llvm.masked.store.v{value.lanes}f32.p0", ir.VoidType(), *arguments)

    return types.none(array, count, value), emit


@intrinsic
def like(typing: Any, array: Any, value: Any) -> Any:
    """Returns a vector of the type of the array's rows, made from `value`.

    A scalar is cast and put in each lane. Another vector keeps its bits.
    """
    kind = _vector_of(array)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(value, VectorType):
            return builder.bitcast(values[1], kind.llvm)
        return broadcast(builder, kind, context.cast(builder, values[1], value, kind.element))

    return kind(array, value), emit


@intrinsic
def transpose(typing: Any, array: Any, row: Any) -> Any:
    """Transposes the square of 32-bit words that starts at `row`, in place."""
    kind = VectorType(types.float32, _vector_of(array).lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = address(context, builder, signature, values, kind.llvm)
        places = [builder.gep(first, [ir.IntType(32)(i)]) for i in range(kind.lanes)]
        rows = [builder.load(place, align=4) for place in places]
        for bit, lanes in _transposing_steps(kind.lanes):
            for low in (i for i in range(kind.lanes) if not i & bit):
                pair = rows[low], rows[low + bit]
                rows[low], rows[low + bit] = (builder.shuffle_vector(*pair, x) for x in lanes)
        for value, place in zip(rows, places, strict=True):
            builder.store(value, place, align=4)

    return types.none(array, row), emit


def _transposing_steps(count: int) -> Iterator[tuple[int, list[Any]]]:
    """Yields the distance between the rows that each step pairs, and the pair's two shuffles.

    The first two interleave within 128 bits, and the rest swap whole blocks. Each shuffle is then
    one instruction on x86.
    """
    for bit in (2, 1):
        zips = ([i & ~3 | h | i % 4 // 2 | i % 2 * count for i in range(count)] for h in (0, 2))
        yield bit, list(map(indices, zips))
    for bit in (x for x in (4, 8) if x < count):
        swaps = ([i & ~bit | h | bool(i & bit) * count for i in range(count)] for h in (0, bit))
        yield bit, list(map(indices, swaps))
