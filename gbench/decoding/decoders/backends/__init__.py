"""Compiled backends. `Algorithm.compiled_on` says which decoders they take."""

from typing import Protocol

from torch import Tensor

from gbench.decoding.code import Code
from gbench.decoding.decoders.algorithm import Algorithm
from gbench.decoding.decoders.backends.cpu import CpuKernels
from gbench.decoding.decoders.backends.gpu import GpuKernels, require_triton


class Kernels(Protocol):
    """Decodes in float32 with effective weights, in their shared shapes."""

    def decode(self, weights: dict[str, Tensor], llr: Tensor, early_stop: bool) -> Tensor:
        """The output LLRs [frames, n]."""

    def gradients(
        self, weights: dict[str, Tensor], llr: Tensor, upstream: Tensor
    ) -> dict[str, Tensor]:
        """The weights' gradients, given the output's."""


def kernels_for(code: Code, spec: Algorithm, backend: str, device: str) -> Kernels | None:
    """The kernels for this backend on a type of device, or None if the decoder runs in torch."""
    if device not in spec.compiled_on(backend):
        return None
    if device == "cpu":
        return CpuKernels(code, spec)
    require_triton()
    return GpuKernels(code, spec)
