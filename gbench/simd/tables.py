"""Looks up every byte of a vector in a table of 16, which x86 and Arm do in one instruction."""

from typing import Any

from llvmlite import ir

from gbench.simd.memory import address, unchanging
from gbench.simd.vector import CPU_FEATURES, call_llvm, indices, intrinsic

ENTRIES = 16

# LLVM has no portable name for it. By CPU feature, widest first: its intrinsic, and its lanes.
_SHUFFLES = {
    "+avx512bw": ("llvm.x86.avx512.pshuf.b.512", 64),
    "+avx2": ("llvm.x86.avx2.pshuf.b", 32),
    "+ssse3": ("llvm.x86.ssse3.pshuf.b.128", 16),
    "+neon": ("llvm.aarch64.neon.tbl1.v16i8", 16),
}


def _shuffle() -> tuple[str, int] | None:
    return next((found for name, found in _SHUFFLES.items() if name in CPU_FEATURES), None)


def can_look_up() -> bool:
    """Whether the CPU that numba compiles for has the instruction that `look_up` needs."""
    return _shuffle() is not None


@intrinsic
def look_up(typing: Any, tables: Any, row: Any, entries: Any) -> Any:
    """tables[row, entries], for int8 `tables` [rows, 16] and a vector of bytes from 0 to 15."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, lanes = _shuffle() or ("", 0)
        unit = ir.VectorType(ir.IntType(8), ENTRIES)
        place = address(context, builder, signature, values, unit)
        table = unchanging(builder, builder.load(place, align=1))
        table = builder.shuffle_vector(table, table, indices([i % ENTRIES for i in range(lanes)]))
        parts = []
        for first in range(0, entries.llvm.count, lanes):
            own = builder.shuffle_vector(values[2], values[2], indices(range(first, first + lanes)))
            parts.append(call_llvm(builder, name, table.type, table, own))
        while len(parts) > 1:
            both = indices(range(2 * parts[0].type.count))
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [builder.shuffle_vector(low, high, both) for low, high in pairs]
        return parts[0]

    return entries(tables, row, entries), emit
