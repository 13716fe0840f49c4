"""How kernels are compiled, and where the compiled code is kept."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.registry import cpu_target

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they go without reference counts. There is no fastmath: results
# are the same on every CPU.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy"}


def inline(function: Function) -> Function:
    """A part of a kernel."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def kernel(function: Function) -> Function:
    """An entry point that Python calls, always with the same argument types."""
    compiled = numba.njit(**_OPTIONS)(function)
    default = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder(default))
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled.enable_caching()
    numba.config.CACHE_DIR = default
    return cast(Function, compiled)


@functools.cache
def _cache_folder(chosen: str) -> Path:
    """One folder for each version of the kernels and each kind of CPU.

    Numba notices edits to an entry point's own file only, and its index is not safe when
    different machines of a cluster fill it at once.
    """
    hasher = hashlib.sha256(repr(cpu_target.target_context.codegen().magic_tuple()).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        hasher.update(source.read_bytes())
    return Path(chosen or platformdirs.user_cache_dir("gbench"), "kernels", hasher.hexdigest()[:16])
