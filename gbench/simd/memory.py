"""Reads and writes vectors in arrays, with none of numba's checks."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from gbench.simd.vector import (
    LANES,
    Array,
    Bytes,
    Floats,
    Shorts,
    VectorType,
    Words,
    broadcast,
    call_llvm,
    indices,
    intrinsic,
)

_REGISTERS = 8


def tiles(rows: int, dtype: Any = np.float32) -> Array:
    """Allocates `rows` uninitialised vectors, aligned so that none straddles two cache lines."""
    raw = np.empty((rows + 1) * LANES, np.uint32)
    start = -raw.ctypes.data % 64 // 4
    return raw[start : start + rows * LANES].reshape(rows, LANES).view(dtype)


def _vector_of(array: Any) -> VectorType:
    return {types.float32: Floats, types.int16: Shorts, types.int8: Bytes}.get(array.dtype, Words)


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
    """Eight rows like the array's, which constant indices turn into registers.

    They last until the function that asks for them returns.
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


def _first_lanes(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", indices(range(LANES)), broadcast(builder, Words, count))


@intrinsic
def load_some(typing: Any, array: Any, count: Any) -> Any:
    """Reads the first `count` floats of the array, which may end there, and pads with zeros."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        mask = _first_lanes(builder, context.cast(builder, values[1], count, types.uint32))
        arguments = (data, ir.IntType(32)(4), mask, Floats.llvm(None))
        return call_llvm(builder, f"llvm.masked.load.v{LANES}f32.p0", Floats.llvm, *arguments)

    return Floats(array, count), emit


@intrinsic
def store_some(typing: Any, array: Any, count: Any, value: Any) -> Any:
    """Writes a vector's first `count` floats to the start of the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        mask = _first_lanes(builder, context.cast(builder, values[1], count, types.uint32))
        arguments = (values[2], data, ir.IntType(32)(4), mask)
        call_llvm(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), *arguments)

    return types.none(array, count, Floats), emit


@intrinsic
def like(typing: Any, array: Any, value: Any) -> Any:
    """A vector that fits the array's rows: a scalar in each lane, or another vector's bits."""
    kind = _vector_of(array)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(value, VectorType):
            return builder.bitcast(values[1], kind.llvm)
        return broadcast(builder, kind, context.cast(builder, values[1], value, kind.element))

    return kind(array, value), emit


@intrinsic
def transpose(typing: Any, array: Any, row: Any) -> Any:
    """Transposes the 16 rows from `row` in place, by interleaving their halves four times."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first, half = address(context, builder, signature, values, Floats.llvm), LANES // 2
        places = [builder.gep(first, [ir.IntType(32)(i)]) for i in range(LANES)]
        zips = [[h + i // 2 + i % 2 * LANES for i in range(LANES)] for h in (0, half)]
        rows = [builder.load(place, align=4) for place in places]
        for _ in range(4):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, Words.llvm(z)) for a, b in pairs for z in zips]
        for value, place in zip(rows, places, strict=True):
            builder.store(value, place, align=4)

    return types.none(array, row), emit
