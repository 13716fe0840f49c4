"""Vectors of frames for numba, and the arithmetic that kernels do on them.

A vector holds float32, uint32, int16 or int8, and a mask is uint32 words of all ones or all zeros.
Operators work on all four, and a scalar on either side is broadcast.

A vector has one of two widths. `Floats` and `Words` have 16 lanes on every CPU, so the random
numbers and the sums that rest on lanes are the same everywhere. LLVM maps them to one AVX-512
register, two of AVX2 or four of NEON. Work in which lanes never meet can take `NATIVE_LANES`, which
fill one register of an x86.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

from gbench.simd.compiler import INLINED

LANES = 16
CPU_FEATURES: list[str] = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
NATIVE_LANES = LANES if "+avx512bw" in CPU_FEATURES else LANES // 2

# To the type checker, values that exist only inside compiled code.
Vector = Any
Array = Any

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class VectorType(types.Type):  # type: ignore[misc]
    """A kind of vector, as numba and LLVM know it. It has the size of `lanes` 32-bit words."""

    def __init__(self, element: Any, lanes: int = LANES) -> None:
        unit = ir.FloatType() if element == types.float32 else ir.IntType(element.bitwidth)
        self.element, self.lanes = element, lanes
        self.llvm = ir.VectorType(unit, 32 * lanes // element.bitwidth)
        super().__init__(f"{element}x{self.llvm.count}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


Floats, Words = VectorType(types.float32), VectorType(types.uint32)


def indices(values: Any) -> Any:
    """Builds a constant vector of lane numbers for LLVM's shuffles."""
    return ir.VectorType(ir.IntType(32), len(values))(list(values))


def broadcast(builder: Any, kind: VectorType, scalar: Any) -> Any:
    """Emits a vector with the scalar in each lane."""
    first = builder.insert_element(kind.llvm(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, indices([0] * kind.llvm.count))


def _operation(build: Callable[..., Any], result: Any = None, operands: Any = None) -> Any:
    """Returns an intrinsic of up to three operands of one vector type, with scalars broadcast.

    `build(builder, *vectors)` emits its code. `result` and `operands` are types of element, where
    those are not the last vector's.
    """

    def typed(*given: Any) -> Any:
        last = [Words, *(t for t in given if isinstance(t, VectorType))][-1]
        kind = VectorType(operands or last.element, last.lanes)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vectors = []
            for value, own in zip(values, signature.args, strict=True):
                if not isinstance(own, VectorType):
                    scalar = context.cast(builder, value, own, kind.element)
                    value = broadcast(builder, kind, scalar)
                vectors.append(value)
            return build(builder, *vectors)

        return VectorType(result or kind.element, kind.lanes)(*given), emit

    by_arity: dict[int, Callable[..., Any]] = {
        1: lambda typing, a: typed(a),
        2: lambda typing, a, b: typed(a, b),
        3: lambda typing, a, b, c: typed(a, b, c),
    }
    return intrinsic(by_arity[build.__code__.co_argcount - 1])


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Emits a call of LLVM's intrinsic `name` on `values`. `result` is its return type."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _call(builder: Any, name: str, *values: Any) -> Any:
    return call_llvm(builder, f"{name}.v{values[0].type.count}f32", values[0].type, *values)


def _is_real(x: Any) -> bool:
    return isinstance(x.type.element, ir.FloatType)


def _as_words(x: Any) -> Any:
    """The LLVM type of the 32-bit words that fill the same space as x."""
    bits = x.type.count * (32 if _is_real(x) else x.type.element.width)
    return ir.VectorType(ir.IntType(32), bits // 32)


def _as_floats(x: Any) -> Any:
    return ir.VectorType(ir.FloatType(), _as_words(x).count)


def _compare(builder: Any, relation: str, x: Any, y: Any) -> Any:
    return (builder.fcmp_ordered if _is_real(x) else builder.icmp_signed)(relation, x, y)


def _define(python: Any, float_op: str | None, word_op: str | None) -> None:
    def build(builder: Any, x: Any, y: Any) -> Any:
        if float_op in ("<", ">", "=="):
            holds = _compare(builder, float_op, x, y)
            mask = builder.sext(holds, _as_words(x) if _is_real(x) else x.type)
            return builder.bitcast(mask, _as_words(x))
        return getattr(builder, str(float_op if _is_real(x) else word_op))(x, y)

    operation = _operation(build, types.uint32 if float_op in ("<", ">", "==") else None)

    def apply(x: Any, y: Any) -> Any:
        return operation(x, y)

    def implementation(x: Any, y: Any) -> Any:
        return apply if isinstance(x, VectorType) or isinstance(y, VectorType) else None

    overload(python, jit_options=INLINED)(implementation)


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

floats = _operation(lambda b, x: x, operands=types.float32)
words = _operation(lambda b, x: x, operands=types.uint32)
bits_of = _operation(lambda b, x: b.bitcast(x, _as_words(x)), types.uint32)
from_bits = _operation(lambda b, x: b.bitcast(x, _as_floats(x)), types.float32)
signed_to_float = _operation(lambda b, x: b.sitofp(x, _as_floats(x)), types.float32)
magnitude = _operation(
    lambda b, x: _call(b, "llvm.fabs", x) if _is_real(x) else _with_sign(b, x, x)
)
sqrt = _operation(lambda b, x: _call(b, "llvm.sqrt", x))
fma = _operation(lambda b, x, y, z: _call(b, "llvm.fma", x, y, z))
minimum = _operation(lambda b, x, y: b.select(_compare(b, "<", x, y), x, y))
maximum = _operation(lambda b, x, y: b.select(_compare(b, ">", x, y), x, y))
where = _operation(
    lambda b, mask, x, y: b.select(b.icmp_signed("!=", mask, mask.type(None)), x, y),
    operands=types.float32,
)


def _with_sign(builder: Any, x: Any, signs: Any) -> Any:
    zero, signs = x.type(None), builder.bitcast(signs, x.type)
    return builder.select(builder.icmp_signed("<", signs, zero), builder.sub(zero, x), x)


def _as_integers(builder: Any, x: Any) -> Any:
    return builder.bitcast(x, _as_words(x)) if _is_real(x) else x


def _extreme(builder: Any, name: str, x: Any, y: Any) -> Any:
    a, b = _as_integers(builder, x), _as_integers(builder, y)
    name = f"llvm.{name}.v{a.type.count}i{a.type.element.width}"
    return builder.bitcast(call_llvm(builder, name, a.type, a, b), x.type)


def _settled(builder: Any, x: Any) -> Any:
    fenced = _call(builder, "llvm.arithmetic.fence", builder.bitcast(x, _as_floats(x)))
    return builder.bitcast(fenced, x.type)


def _blend(builder: Any, mask: Any, x: Any, y: Any) -> Any:
    lanes = builder.bitcast(mask, _as_integers(builder, x).type)
    return builder.select(builder.icmp_signed("<", lanes, lanes.type(None)), x, y)


# `minimum` and `maximum` for numbers from 0 up, whose bits are in order and are compared sooner.
lesser = _operation(lambda b, x, y: _extreme(b, "smin", x, y))
greater = _operation(lambda b, x, y: _extreme(b, "smax", x, y))
blend = _operation(_blend)  # `where` for two vectors of any kind
settled = _operation(_settled)  # x, whose computation the compiler may not move to where it is used
with_sign = _operation(lambda b, signs, x: _with_sign(b, x, signs))  # x, negated where signs are
shift_down = _operation(lambda b, x, y: b.ashr(x, y))


@intrinsic
def any_bit(typing: Any, vector: Any) -> Any:
    """Whether any bit of these words is set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.or.v{vector.lanes}i32"
        union = call_llvm(builder, name, ir.IntType(32), values[0])
        return builder.icmp_unsigned("!=", union, union.type(0))

    return types.boolean(vector), emit


@intrinsic
def sign_bits(typing: Any, vector: Any) -> Any:
    """Returns an integer whose bit i is the sign bit of the vector's element i."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = _as_integers(builder, values[0])
        signs = builder.icmp_signed("<", whole, whole.type(None))
        return builder.zext(builder.bitcast(signs, ir.IntType(whole.type.count)), ir.IntType(64))

    return types.int64(vector), emit


@intrinsic
def chosen(typing: Any, bits: Any, x: Any, y: Any) -> Any:
    """Returns the vector whose element i is x's if bit i of `bits` is set, and otherwise y's."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own = builder.trunc(values[0], ir.IntType(x.llvm.count))
        flags = builder.bitcast(own, ir.VectorType(ir.IntType(1), x.llvm.count))
        return builder.select(flags, *values[1:])

    return x(types.int64, x, y), emit


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    """How many bits of an integer are set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def lane_sum(typing: Any, vector: Any) -> Any:
    """Returns the sum of the 16 floats of a vector, added in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        for distance in (8, 4, 2, 1):
            partners = Words.llvm([lane ^ distance for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, partners))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float32(vector), emit
