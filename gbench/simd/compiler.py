"""How kernels are compiled."""

import contextlib
import functools
import hashlib
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import cpu_target
from numba.core.types.misc import unliteral
from numba.extending import overload

from gbench.simd.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they go without reference counts. There is no fastmath: results
# are the same on every CPU. Nothing calls them from C, and a wrapper for that is slow to compile.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _OnlyLinked(JITCodeLibrary):  # type: ignore[misc]
    """The code of a function that is always inlined, which needs no machine code of its own.

    Optimising it alone would also unroll its loops before their lengths are known.
    """

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for module, linkage in (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),
        ):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage


class _Inlining(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, library: Any, *more: Any) -> None:
        super().__init__(typing, target, _OnlyLinked(target.codegen(), "inlined"), *more)


INLINED = {"forceinline": True, "no_cpython_wrapper": True, "pipeline_class": _Inlining, **_OPTIONS}


def inline(function: Function) -> Function:
    """Compiles a function that only kernels call, and that is inlined into them."""
    compiled = numba.njit(**INLINED)(function)
    template = compiled.get_call_template
    # Numba would compile it again for each constant argument, which LLVM folds in any case.
    compiled.get_call_template = lambda given, named: template([*map(unliteral, given)], named)
    return cast(Function, compiled)


def method(name: str) -> Callable[..., Any]:
    """Makes a kernel function that calls the method `name` of its first argument, a named tuple.

    The choice is made from the tuple's class when the kernel is compiled, so it costs nothing.
    """

    def call(part: Any, *arguments: Any) -> Any:
        raise NotImplementedError("this is for compiled code")

    @overload(call, jit_options=INLINED, strict=False)
    def choose(part, *arguments):  # type: ignore[no-untyped-def]
        return getattr(part.instance_class, name)

    return call


def kernel(function: Function) -> Function:
    """Returns `function` as a numba kernel that Python can call, and that releases the GIL.

    It is compiled at its first call, and cached on disk where that is possible. Python must always
    pass it the same types.
    """
    compiled = numba.njit(**_OPTIONS)(function)
    default = numba.config.CACHE_DIR
    folder = Path(function.__code__.co_filename).parent
    numba.config.CACHE_DIR = str(cache_folder(folder) / _cpu_hash())
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled.enable_caching()
    numba.config.CACHE_DIR = default
    return cast(Function, compiled)


@functools.cache
def variant(function: Callable[..., Any], *parts: Any) -> Callable[..., Any]:
    """Returns a `kernel` of `function` for calls with named tuples of the classes `parts`.

    The classes only name it, so that each choice has a cache file of its own: numba's index can mix
    up two signatures of one function when two processes compile them at once.
    """
    copy = types.FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = "_".join([function.__name__, *(part.__name__ for part in parts)])
    return kernel(copy)


@functools.cache
def _cpu_hash() -> str:
    """Names this kind of CPU. Numba's index is not safe when different machines fill it at once."""
    kind = cpu_target.target_context.codegen().magic_tuple()
    return hashlib.sha256(repr(kind).encode()).hexdigest()[:16]
