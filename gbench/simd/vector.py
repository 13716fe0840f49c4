"""A vector of 16 frames for numba, and the arithmetic that kernels do on it.

LLVM maps the vector to whatever the CPU has: one AVX-512 register, two of AVX2, four of NEON.
`Floats` holds float32 and `Words` uint32; a mask is `Words` of all ones or all zeros.
`Shorts` holds 32 frames of int16 in the same space, and `Bytes` 64 of int8. Operators work on all
four, and a scalar on either side is broadcast.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 16

# To the type checker, values that exist only inside compiled code.
Vector = Any
Array = Any

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class VectorType(types.Type):  # type: ignore[misc]
    """A kind of vector, as numba and LLVM know it."""

    def __init__(self, element: Any, llvm_element: Any, lanes: int = LANES) -> None:
        self.element, self.llvm = element, ir.VectorType(llvm_element, lanes)
        super().__init__(f"{element}x{lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


Floats = VectorType(types.float32, ir.FloatType())
Words = VectorType(types.uint32, ir.IntType(32))
Shorts = VectorType(types.int16, ir.IntType(16), 2 * LANES)
Bytes = VectorType(types.int8, ir.IntType(8), 4 * LANES)


def indices(values: Any) -> Any:
    """Builds a constant vector of lane numbers for LLVM's shuffles."""
    return ir.VectorType(ir.IntType(32), len(values))(list(values))


def broadcast(builder: Any, kind: VectorType, scalar: Any) -> Any:
    """Emits a vector with the scalar in each lane."""
    first = builder.insert_element(kind.llvm(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, indices([0] * kind.llvm.count))


def _operation(build: Callable[..., Any], result: Any = None, operands: Any = None) -> Any:
    """An intrinsic of up to three operands of one vector type, with scalars broadcast."""

    def typed(*given: Any) -> Any:
        kind = operands or [t for t in given if isinstance(t, VectorType)][-1]

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vectors = []
            for value, own in zip(values, signature.args, strict=True):
                if not isinstance(own, VectorType):
                    scalar = context.cast(builder, value, own, kind.element)
                    value = broadcast(builder, kind, scalar)
                vectors.append(value)
            return build(builder, *vectors)

        return (result or kind)(*given), emit

    by_arity: dict[int, Callable[..., Any]] = {
        1: lambda typing, a: typed(a),
        2: lambda typing, a, b: typed(a, b),
        3: lambda typing, a, b, c: typed(a, b, c),
    }
    return intrinsic(by_arity[build.__code__.co_argcount - 1])


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Calls one of LLVM's intrinsics."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _call(builder: Any, name: str, *values: Any) -> Any:
    return call_llvm(builder, f"{name}.v{LANES}f32", Floats.llvm, *values)


def _compare(builder: Any, relation: str, x: Any, y: Any) -> Any:
    return (builder.fcmp_ordered if x.type == Floats.llvm else builder.icmp_signed)(relation, x, y)


def _define(python: Any, float_op: str | None, word_op: str | None) -> None:
    def build(builder: Any, x: Any, y: Any) -> Any:
        if float_op in ("<", ">", "=="):
            holds = _compare(builder, float_op, x, y)
            lanes = ir.VectorType(ir.IntType(32 * LANES // x.type.count), x.type.count)
            return builder.bitcast(builder.sext(holds, lanes), Words.llvm)
        return getattr(builder, str(float_op if x.type == Floats.llvm else word_op))(x, y)

    operation = _operation(build, Words if float_op in ("<", ">", "==") else None)

    def apply(x: Any, y: Any) -> Any:
        return operation(x, y)

    def implementation(x: Any, y: Any) -> Any:
        return apply if isinstance(x, VectorType) or isinstance(y, VectorType) else None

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
magnitude = _operation(
    lambda b, x: _call(b, "llvm.fabs", x) if x.type == Floats.llvm else _with_sign(b, x, x)
)
sqrt = _operation(lambda b, x: _call(b, "llvm.sqrt", x))
fma = _operation(lambda b, x, y, z: _call(b, "llvm.fma", x, y, z))
minimum = _operation(lambda b, x, y: b.select(_compare(b, "<", x, y), x, y))
maximum = _operation(lambda b, x, y: b.select(_compare(b, ">", x, y), x, y))
where = _operation(
    lambda b, mask, x, y: b.select(b.icmp_signed("!=", mask, Words.llvm(None)), x, y),
    operands=Floats,
)


def _with_sign(builder: Any, x: Any, signs: Any) -> Any:
    zero = x.type(None)
    return builder.select(builder.icmp_signed("<", signs, zero), builder.sub(zero, x), x)


def _lesser(builder: Any, x: Any, y: Any) -> Any:
    whole = Words.llvm if x.type == Floats.llvm else x.type
    a, b = builder.bitcast(x, whole), builder.bitcast(y, whole)
    return builder.bitcast(builder.select(builder.icmp_signed("<", a, b), a, b), x.type)


# `minimum` for numbers from 0 up. Their bits are in the same order, and are compared sooner.
lesser = _operation(_lesser)
with_sign = _operation(_with_sign)  # a whole number, negated where the second is negative
shift_down = _operation(lambda b, x, y: b.ashr(x, y))


@intrinsic
def any_bit(typing: Any, vector: Any) -> Any:
    """Whether any bit of these `Words` is set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.or.v{LANES}i32"
        union = call_llvm(builder, name, ir.IntType(32), values[0])
        return builder.icmp_unsigned("!=", union, union.type(0))

    return types.boolean(Words), emit


@intrinsic
def count_bits(typing: Any, vector: Any) -> Any:
    """How many bits of these `Words` are set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counts = call_llvm(builder, f"llvm.ctpop.v{LANES}i32", Words.llvm, values[0])
        return call_llvm(builder, f"llvm.vector.reduce.add.v{LANES}i32", ir.IntType(32), counts)

    return types.int32(Words), emit


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Any:
    """Returns the word in lane `index` of a vector of `Words`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.int32(Words, types.intp), emit


@intrinsic
def lane_sum(typing: Any, vector: Any) -> Any:
    """Sums a vector of floats over its lanes, in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        for distance in (8, 4, 2, 1):
            partners = Words.llvm([lane ^ distance for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, partners))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float32(vector), emit
