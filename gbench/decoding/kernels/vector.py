"""A vector of 16 frames for numba, and the operations that kernels use on it.

LLVM maps the vector to whatever the CPU has: one AVX-512 register, two of AVX2, four of NEON.
`Floats` holds float32 and `Words` uint32; a mask is `Words` of all ones or all zeros.
Operators work on both, and a scalar on either side is broadcast.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 16

# To the type checker, values that exist only inside compiled code.
Vector = Any
Array = Any

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, llvm_element: Any) -> None:
        self.element, self.llvm = element, ir.VectorType(llvm_element, LANES)
        super().__init__(f"{element}x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


Floats = _VectorType(types.float32, ir.FloatType())
Words = _VectorType(types.uint32, ir.IntType(32))


def tiles(rows: int, dtype: Any = np.float32) -> Array:
    """Uninitialised [rows, LANES], aligned so that no vector straddles two cache lines."""
    raw = np.empty((rows + 1) * LANES, dtype)
    start = -raw.ctypes.data % 64 // 4
    return raw[start : start + rows * LANES].reshape(rows, LANES)


def _vector_of(array: Any) -> _VectorType:
    return Floats if array.dtype == types.float32 else Words


def _address(context: Any, builder: Any, signature: Any, values: Any, unit: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, unit.as_pointer()), [index])


@intrinsic
def at(typing: Any, array: Any, index: Any) -> Any:
    """array[index], without numba's handling of negative indices."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unit = context.get_data_type(array.dtype)
        return builder.load(_address(context, builder, signature, values, unit))

    return array.dtype(array, index), emit


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, _vector_of(array).llvm)
        return builder.load(address, align=4)

    return _vector_of(array)(array, row), emit


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, value.llvm), align=4)

    return (types.none(array, row, value), emit) if value == _vector_of(array) else None


@intrinsic
def transpose(typing: Any, array: Any, row: Any) -> Any:
    """Transposes the 16 rows from `row` in place, by interleaving their halves four times."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first, half = _address(context, builder, signature, values, Floats.llvm), LANES // 2
        places = [builder.gep(first, [ir.IntType(32)(i)]) for i in range(LANES)]
        zips = [[h + i // 2 + i % 2 * LANES for i in range(LANES)] for h in (0, half)]
        rows = [builder.load(place, align=4) for place in places]
        for _ in range(4):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, Words.llvm(z)) for a, b in pairs for z in zips]
        for value, place in zip(rows, places, strict=True):
            builder.store(value, place, align=4)

    return types.none(array, row), emit


def _operation(build: Callable[..., Any], result: Any = None, operands: Any = None) -> Any:
    """An intrinsic of up to three operands of one vector type, with scalars broadcast."""

    def typed(*given: Any) -> Any:
        kind = operands or [t for t in given if isinstance(t, _VectorType)][-1]

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vectors = []
            for value, own in zip(values, signature.args, strict=True):
                if not isinstance(own, _VectorType):
                    scalar = context.cast(builder, value, own, kind.element)
                    first = builder.insert_element(kind.llvm(None), scalar, ir.IntType(32)(0))
                    value = builder.shuffle_vector(first, first, Words.llvm(None))
                vectors.append(value)
            return build(builder, *vectors)

        return (result or kind)(*given), emit

    by_arity: dict[int, Callable[..., Any]] = {
        1: lambda typing, a: typed(a),
        2: lambda typing, a, b: typed(a, b),
        3: lambda typing, a, b, c: typed(a, b, c),
    }
    return intrinsic(by_arity[build.__code__.co_argcount - 1])


def _call(builder: Any, name: str, *values: Any) -> Any:
    signature = ir.FunctionType(Floats.llvm, [Floats.llvm] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"{name}.v{LANES}f32")
    return builder.call(function, values)


def _define(python: Any, float_op: str | None, word_op: str | None) -> None:
    def build(builder: Any, x: Any, y: Any) -> Any:
        if float_op in ("<", ">", "=="):
            return builder.sext(builder.fcmp_ordered(float_op, x, y), Words.llvm)
        return getattr(builder, str(float_op if x.type == Floats.llvm else word_op))(x, y)

    operation = _operation(build, Words if float_op in ("<", ">", "==") else None)

    def apply(x: Any, y: Any) -> Any:
        return operation(x, y)

    def implementation(x: Any, y: Any) -> Any:
        return apply if isinstance(x, _VectorType) or isinstance(y, _VectorType) else None

    overload(python, jit_options={"forceinline": True})(implementation)


_define(operator.add, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", None)
_define(operator.lt, "<", None)
_define(operator.gt, ">", None)
_define(operator.eq, "==", None)
_define(operator.and_, None, "and_")
_define(operator.or_, None, "or_")
_define(operator.xor, None, "xor")
_define(operator.lshift, None, "shl")
_define(operator.rshift, None, "lshr")

floats = _operation(lambda b, x: x, operands=Floats)
words = _operation(lambda b, x: x, operands=Words)
bits_of = _operation(lambda b, x: b.bitcast(x, Words.llvm), Words)
from_bits = _operation(lambda b, x: b.bitcast(x, Floats.llvm), Floats)
signed_to_float = _operation(lambda b, x: b.sitofp(x, Floats.llvm), Floats)
magnitude = _operation(lambda b, x: _call(b, "llvm.fabs", x))
sqrt = _operation(lambda b, x: _call(b, "llvm.sqrt", x))
fma = _operation(lambda b, x, y, z: _call(b, "llvm.fma", x, y, z))
minimum = _operation(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
maximum = _operation(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
where = _operation(
    lambda b, mask, x, y: b.select(b.icmp_signed("!=", mask, Words.llvm(None)), x, y),
    operands=Floats,
)


@intrinsic
def lane_sum(typing: Any, vector: Any) -> Any:
    """The sum over the lanes, in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        for distance in (8, 4, 2, 1):
            partners = Words.llvm([lane ^ distance for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, partners))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float32(vector), emit
