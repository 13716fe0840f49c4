"""Runs a decoder's weights through the numba kernels."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gbench.decoding.code import Code, Indices
from gbench.decoding.config import DecoderConfig
from gbench.decoding.kernels import flooding, passes
from gbench.decoding.kernels.flooding import Graph, Scratch, Weights
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.kernels.rules import BP_SCRATCH_ROWS
from gbench.decoding.kernels.vector import LANES, tiles
from gbench.decoding.threads import spread

# Gradients are summed in groups of this many frames, and the groups in order, so that the
# result does not depend on the number of threads.
GROUP = 256
_RULES = {"noms": flooding.OFFSET, "bp": flooding.BP, "nbp": flooding.WEIGHTED_BP}


class CpuKernels:
    def __init__(self, code: Code, config: DecoderConfig) -> None:
        self.code, self.config = code, config
        weighted = config.kind == "nbp"
        pair_edge, pair_source = code.pairs if weighted else np.zeros((2, 0), np.int64)
        tables = (
            np.append(0, np.cumsum(code.row_weights)),
            code.variable,
            np.searchsorted(pair_edge, np.arange(code.edges + 1)),
            pair_source,
        )
        rule = _RULES.get(config.kind, flooding.SCALED)
        self.graph = Graph(rule, config.T, code.n, *(table.astype(np.int32) for table in tables))
        # The unshared shape of each field of Weights, by the name of what fills it.
        self.shapes = {
            "channel" if weighted else "scale": (config.T, code.edges),
            "pair" if weighted else "offset": (
                config.T,
                len(pair_edge) if weighted else code.edges,
            ),
            "output_edge": (code.edges,),
            "output_channel": (code.n,),
        }
        learned = code.weight_shapes(config)
        fixed = {"scale": config.scale, "offset": config.offset}
        self.constants = {
            name: np.full(shape, fixed.get(name, 1), np.float32).ravel()
            for name, shape in self.shapes.items()
            if name not in learned
        }
        sizes = [np.prod(shape) * (name in learned) for name, shape in self.shapes.items()]
        ends = np.cumsum(sizes).tolist()
        self.spans = dict(zip(self.shapes, map(slice, [0, *ends], ends), strict=False))
        self.n_sums = ends[-1]
        self._local = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return CpuKernels, (self.code, self.config)

    def unshared(self, weights: dict[str, Tensor]) -> Weights:
        arrays = dict(self.constants)
        for name, weight in weights.items():
            array = weight.numpy(force=True)
            if array.shape != self.shapes[name]:
                array = np.broadcast_to(array, self.shapes[name]).copy()
            arrays[name] = array.ravel()
        return Weights(*(arrays[name] for name in self.shapes))

    def decode(self, weights: dict[str, Tensor], llr: Tensor, early_stop: bool) -> Tensor:
        flat, frames = self.unshared(weights), _array(llr)
        output = np.empty_like(frames)

        def run(starts: Sequence[int]) -> None:
            rows = np.arange(starts[0], min(starts[-1] + GROUP, len(frames)))
            passes.decode(self.graph, flat, self._scratch(), frames, rows, early_stop, output)

        if len(frames):
            spread(run, range(0, len(frames), GROUP))
        return torch.from_numpy(output)

    def count_errors(
        self, flat: Weights, block: tuple[Any, Any], frames: int, early_stop: bool
    ) -> NDArray[np.float32]:
        """[2, frames]: the hard and soft errors of a block's first frames."""
        counts = np.empty((2, -(-min(frames, BLOCK) // LANES), LANES), np.float32)
        passes.count_errors(self.graph, flat, self._scratch(), *block, early_stop, *counts)
        return counts.reshape(2, -1)[:, :frames]

    def gradients(
        self,
        weights: dict[str, Tensor],
        llr: Tensor,
        upstream: Tensor,
        rows: Indices | None = None,
        loss_scale: float = 0.0,
        limit: float | None = None,
    ) -> dict[str, Tensor]:
        """See `passes.gradients`. All rows count unless some are chosen; `limit` clips."""
        flat, frames, given = self.unshared(weights), _array(llr), _array(upstream)
        chosen = np.arange(len(frames)) if rows is None else rows
        by_group = np.empty((-(-len(chosen) // GROUP), self.n_sums), np.float32)

        def run(groups: Sequence[int]) -> None:
            work, sums, all_sums = self._training_scratch()
            for group in groups:
                passes.gradients(
                    self.graph, flat, work, frames, chosen[group * GROUP :][:GROUP], given,
                    loss_scale, sums, all_sums, by_group[group],
                )  # fmt: skip

        spread(run, range(len(by_group)))
        total, gradients = by_group.sum(axis=0), {}
        if limit and not np.abs(total).max() <= limit:
            total = np.nan_to_num(total).clip(-limit, limit)
        for name, weight in weights.items():
            gradient = torch.from_numpy(total[self.spans[name]].reshape(self.shapes[name]))
            is_shared = weight.shape != self.shapes[name]
            gradients[name] = gradient.sum_to_size(weight.shape) if is_shared else gradient
        return gradients

    def _scratch(self) -> Scratch:
        if not hasattr(self._local, "decoding"):
            self._local.decoding = self._allocate(kept_iterations=1)
        scratch: Scratch = self._local.decoding
        return scratch

    def _training_scratch(self) -> tuple[Scratch, Weights, Any]:
        if not hasattr(self._local, "training"):
            all_sums = tiles(self.n_sums)
            sums = Weights(*(all_sums[span] for span in self.spans.values()))
            self._local.training = (self._allocate(self.config.T), sums, all_sums)
        scratch: tuple[Scratch, Weights, Any] = self._local.training
        return scratch

    def _allocate(self, kept_iterations: int) -> Scratch:
        n, edges = self.code.n, self.code.edges
        return Scratch(
            llr=tiles(n),
            output=tiles(n),
            totals=tiles(2 * n),
            inputs=tiles(kept_iterations * edges),
            messages=tiles(kept_iterations * edges if self.config.kind == "nbp" else edges),
            gradient=tiles(max(2 * edges, n + 1)),
            rule=tiles(BP_SCRATCH_ROWS * self.code.d_c),
        )


def _array(tensor: Tensor) -> NDArray[np.float32]:
    return np.ascontiguousarray(tensor.numpy(force=True))
