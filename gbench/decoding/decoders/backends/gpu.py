"""Runs a min-sum decoder's weights through the Triton kernels."""

import importlib.util
import os
import shutil
import sysconfig
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gbench.decoding.code import Code, Indices
from gbench.decoding.decoders.algorithm import Algorithm
from gbench.errors import require

_CELLS_AT_ONCE = 1024


def require_triton() -> None:
    """Raises InputError unless Triton is there, with what it needs to build its C launcher."""
    needs = {
        "Triton": importlib.util.find_spec("triton"),
        "a C compiler": os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang"),
        "Python's headers": Path(sysconfig.get_path("include"), "Python.h").exists(),
    }
    missing = " and ".join(name for name, found in needs.items() if not found)
    require(not missing, f"backend=fused on a GPU needs {missing} on this node. Use backend=auto.")


def _power_of_two(size: int) -> int:
    return max(2, 1 << (size - 1).bit_length())


class GpuKernels:
    """Decodes and takes gradients for one flooding min-sum decoder and one code, with Triton."""

    def __init__(self, code: Code, config: Algorithm) -> None:
        from gbench.decoding.kernels import gpu  # it needs Triton

        self._compiled = gpu
        self.code, self.config = code, config
        d_c, d_v = _power_of_two(code.d_c), _power_of_two(code.d_v)
        self.sizes = {"N": code.n, "C": code.n_checks, "E": code.edges, "T": config.T}
        self.sizes |= {
            "CHECKS": min(_power_of_two(code.n_checks), max(1, _CELLS_AT_ONCE // d_c)),
            "DC": d_c,
            "BITS": min(_power_of_two(code.n), max(1, _CELLS_AT_ONCE // d_v)),
            "DV": d_v,
        }
        self._tables: dict[torch.device, list[Tensor]] = {}

    def decode(self, weights: dict[str, Tensor], llr: Tensor, early_stop: bool) -> Tensor:
        """Decodes float32 channel LLRs [frames, n] into output LLRs of the same shape.

        It raises ValueError if `early_stop` is set, since the kernel has none.
        """
        if early_stop:
            raise ValueError("the GPU kernel has no early stop")
        return self._forward(self._unshared(weights, llr), llr.contiguous(), keep=False)[0]

    def gradients(
        self, weights: dict[str, Tensor], llr: Tensor, upstream: Tensor
    ) -> dict[str, Tensor]:
        """Decodes `llr` again, and returns each weight's gradient by name, summed over the frames.

        `upstream` [frames, n] is the output's gradient.
        """
        flat, tables = self._unshared(weights, llr), self._tables_on(llr.device)
        _, messages, inputs = self._forward(flat, llr.contiguous(), keep=True)
        by_edge = upstream.index_select(1, tables[0])
        flow, learned = torch.empty_like(messages), torch.empty_like(inputs)
        flow[:, 0] = -by_edge * flat[2]
        self._compiled.backward[(len(llr),)](
            llr.new_zeros(llr.shape), flow, inputs, learned, *flat[:2], *tables,
            **self.sizes, OFFSETS="offset" in weights, num_stages=1,
        )  # fmt: skip
        by_frame = {
            "output_edge": by_edge * messages[:, self.config.T % 2],
            "output_channel": upstream * llr,
        }
        return {
            name: by_frame.get(name, learned).sum(dim=0).sum_to_size(weight.shape)
            for name, weight in weights.items()
        }

    def _forward(
        self, flat: list[Tensor], llr: Tensor, keep: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        frames, edges = len(llr), self.code.edges
        output, messages = torch.empty_like(llr), llr.new_zeros(frames, 2, edges)
        inputs = llr.new_empty(frames, self.config.T, edges) if keep else messages
        # One stage: a pipelined load could be moved ahead of the store that it must follow.
        self._compiled.forward[(frames,)](
            llr, output, torch.empty_like(llr), messages, inputs, *flat,
            *self._tables_on(llr.device), **self.sizes, KEEP=keep, num_stages=1,
        )  # fmt: skip
        return output, messages, inputs

    def _unshared(self, weights: dict[str, Tensor], like: Tensor) -> list[Tensor]:
        inner = (self.config.T, self.code.edges)
        layout = {
            "scale": (inner, self.config.constants().get("scale", 1.0)),
            "offset": (inner, self.config.constants().get("offset", 0.0)),
            "output_edge": ((self.code.edges,), 1.0),
            "output_channel": ((self.code.n,), 1.0),
        }
        return [
            weights[name].detach().expand(shape).contiguous()
            if name in weights
            else like.new_full(shape, fixed)
            for name, (shape, fixed) in layout.items()
        ]

    def _tables_on(self, device: torch.device) -> list[Tensor]:
        def padded(table: Indices, width: int) -> Indices:
            return np.pad(table, ((0, 0), (0, width - table.shape[1])), constant_values=code.edges)

        if device not in self._tables:
            code = self.code
            tables = (
                code.variable,
                padded(code.edges_of_check, self.sizes["DC"]),
                padded(code.edges_of_variable, self.sizes["DV"]),
            )
            self._tables[device] = [
                torch.tensor(t, dtype=torch.int32, device=device) for t in tables
            ]
        return self._tables[device]
