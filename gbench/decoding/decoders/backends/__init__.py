"""Compiled backends. `Algorithm.compiled_on` says which decoders they take."""

from gbench.decoding.code import Code
from gbench.decoding.decoders.algorithm import Algorithm
from gbench.decoding.decoders.backends.cpu import CpuKernels
from gbench.decoding.decoders.backends.gpu import GpuKernels, require_triton

# Both have `decode` and `gradients`, which take float32 effective weights in their shared shapes.
Kernels = CpuKernels | GpuKernels


def kernels_for(code: Code, spec: Algorithm, backend: str, device: str) -> Kernels | None:
    """Builds the kernels for a backend and a type of device, or returns None to run in torch."""
    if device not in spec.compiled_on(backend):
        return None
    if device == "cpu":
        return CpuKernels(code, spec)
    require_triton()
    return GpuKernels(code, spec)
