"""Runs a decoder's weights through the numba kernels."""

import itertools
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gbench.decoding.code import Code, Indices
from gbench.decoding.decoders.algorithm import CHANNEL_WEIGHT, OUTPUT_LAYER, Algorithm
from gbench.decoding.kernels import passes, schedules
from gbench.decoding.kernels.integers import ShortMinSum, narrowest
from gbench.decoding.kernels.layout import LONGEST_RUN, RULE_ROWS, Graph, Scratch, Weights
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.kernels.refilling import decode_refilling
from gbench.decoding.kernels.transposing import regroup
from gbench.decoding.kernels.uniform import uniform
from gbench.simd.compiler import variant
from gbench.simd.memory import native, tiles
from gbench.simd.threads import spread
from gbench.simd.vector import LANES, NATIVE_LANES, Array

# Gradients are summed in groups of this many frames, and the groups in order, so that the
# result does not depend on the number of threads.
GROUP = 256

_Shapes = dict[str, tuple[int, ...]]


class CpuKernels:
    """Decodes, counts errors and takes gradients for one decoder and one code, with numba."""

    def __init__(self, code: Code, spec: Algorithm) -> None:
        self.code, self.spec = code, spec
        learned, sizes = spec.weight_kinds(), spec.quantiser
        weighted, layered = "pair" in learned, spec.schedule == "layered"
        pair_edge, pair_source = code.pairs if weighted else np.zeros((2, 0), np.int64)
        schedule: Any = (schedules.Layered if layered else schedules.Flooding)(bool(sizes.bits))
        rule = spec.kernel_rule()
        self.training = Graph(
            rule=rule,
            long_rule=rule,
            schedule=schedules.Weighted(layered) if weighted else schedule,
            T=spec.T,
            n=code.n,
            weighted_output=weighted or "output_edge" in learned,
            check_start=np.append(0, np.cumsum(code.row_weights)).astype(np.int32),
            run_start=_run_starts(code.row_weights),
            waits=_shares_a_bit(code).astype(np.int32) * layered,
            variable=code.variable.astype(np.int32),
            place=(code.variable * 4 * LANES).astype(np.int32),
            pair_start=np.searchsorted(pair_edge, np.arange(code.edges + 1)).astype(np.int32),
            pair_source=pair_source.astype(np.int32),
            counted=code.counted.astype(np.int32),
        )
        if sizes.bits:
            terms = 0 if layered else code.d_v + 1  # flooding adds them all before it saturates
            rule = narrowest(rule, terms)
        long_rule = uniform(rule) if spec.sharing in ("edges", "all") else rule
        place = (code.variable * 4 * NATIVE_LANES).astype(np.int32)
        self.decoding = self.training._replace(rule=rule, long_rule=long_rule, place=place)

        first, second = ("multiplier", "bias") if sizes.bits else ("scale", "offset")
        # The shape of each field of Weights, by the name of what fills it.
        self.shapes: _Shapes = {
            "channel" if weighted else first: (spec.T, code.edges),
            "pair" if weighted else second: (spec.T, len(pair_edge) if weighted else code.edges),
            "output_edge": (code.edges,),
            "output_channel": (code.n,),
            CHANNEL_WEIGHT: (spec.T * (CHANNEL_WEIGHT in learned), code.n),
        }
        given = (first, second, *learned.keys() & {CHANNEL_WEIGHT}) if sizes.bits else (*learned,)
        self._index = {name: spec.grouping(code, name).index for name in given}
        narrow = dict.fromkeys((first, second), (spec.T, 1)) if long_rule.is_uniform() else {}
        self._decoding_shapes = self.shapes | narrow
        self._constants = spec.constants()
        ends = np.cumsum(
            [np.prod(shape) if name in given else 0 for name, shape in self.shapes.items()]
        )
        self._spans = dict(zip(self.shapes, map(slice, [0, *ends], ends), strict=False))
        self._n_sums = int(ends[-1])
        # The plain layered schedule reads the LLRs only once, so they go straight to the totals.
        self._keeps_llr = not layered or self.training.weighted_output or CHANNEL_WEIGHT in learned
        self._learns = bool(learned)
        self._constant_weights: Weights | None = None
        self._local = threading.local()
        self._decode = _compiled(passes.decode, self.decoding)
        self._decode_refilling = _compiled(decode_refilling, self.decoding)
        self._count_errors = _compiled(passes.count_errors, self.decoding)
        self._gradients = _compiled(passes.gradients, self.training)

    def for_decoding(self, weights: dict[str, Tensor]) -> Weights:
        """Returns the effective weights as the flat arrays that `count_errors` takes.

        Shared weights are repeated as the kernel needs them, and missing ones are filled in.
        """
        flat = self._constant_weights or self._flat(weights)
        self._constant_weights = None if self._learns else flat
        return flat

    def _flat(self, weights: dict[str, Tensor]) -> Weights:
        shapes = self._decoding_shapes
        if not isinstance(rule := self.decoding.rule, ShortMinSum):
            return self._at_places(weights, shapes)
        multiplier, bias = (weights[name].numpy(force=True) for name in ("multiplier", "bias"))
        first, second = rule.prepare(multiplier, bias, partial(self._spread, shapes, "bias"))
        channel = first[:0]
        if CHANNEL_WEIGHT in weights:
            given = weights[CHANNEL_WEIGHT].numpy(force=True)
            spread_out = partial(self._spread, shapes, CHANNEL_WEIGHT)
            channel, _ = rule.prepare(given, 0 * given, spread_out)
        output_edge, output_channel = (_filled(shapes[name], 1) for name in OUTPUT_LAYER)
        return Weights(first, second, output_edge, output_channel, channel)

    def decode(self, weights: dict[str, Tensor], llr: Tensor, early_stop: bool) -> Tensor:
        """Decodes float32 channel LLRs [frames, n] into output LLRs of the same shape.

        With `early_stop`, lanes are refilled if the decoder allows it. Otherwise slow frames are
        left behind, and decoded again together in as many passes as pay.
        """
        flat, frames = self.for_decoding(weights), native(_array(llr))
        # Aligned, so that no vector is stored across two cache lines.
        output = tiles(-(-frames.size // LANES)).ravel()[: frames.size].reshape(frames.shape)
        tile = NATIVE_LANES * self.decoding.rule.parts()
        can_refill = not self._keeps_llr and all(len(each) == 1 for each in weights.values())

        def run(starts: Sequence[int]) -> None:
            first, end = starts[0], min(starts[-1] + GROUP, len(frames))
            given = self.decoding, flat, self._scratch()
            if early_stop and can_refill:
                places = np.empty((3, tile), np.intp)
                self._decode_refilling(*given, places, frames[first:end], output[first:end])
                return
            rows = np.arange(first, end)
            while len(rows):
                left = np.empty_like(rows if len(rows) > 2 * tile else rows[:0])
                rows = rows[left[: self._decode(*given, frames, rows, early_stop, output, left)]]

        if len(frames):
            spread(run, range(0, len(frames), GROUP))
        return torch.from_numpy(output.reshape(llr.shape))

    def count_errors(
        self, flat: Weights, block: tuple[Any, Any], frames: int, early_stop: bool, soft: bool
    ) -> Array:
        """Decodes a block's first `frames` frames, and returns their errors [1 + soft, frames].

        Row 0 counts the wrong bits, with a tie as a half, and with `soft` row 1 has Σ |P(1) - bit|.
        `flat` comes from `for_decoding`, and `block` is the LLRs and bits that `noise.draw_block`
        fills.

        Frames that early stopping left behind are decoded again, as a small block of their own.
        """

        def count(llr: Array, bits: Array, frames: int, left: Indices) -> tuple[Array, Indices]:
            rows = -(-frames // NATIVE_LANES)
            counts = native(np.empty(((1 + soft) * rows, NATIVE_LANES), np.float32))
            slow = self._count_errors(
                self.decoding, flat, self._scratch(), native(llr), native(bits), early_stop,
                counts[:rows], counts[rows:], left,
            )  # fmt: skip
            return counts.reshape(1 + soft, -1), left[:slow]

        counts, slow = count(*block, min(frames, BLOCK), np.empty(BLOCK, np.int64))
        if len(slow):
            n, parts = self.code.n, self.decoding.rule.parts()
            together = tiles(-(-len(slow) // (LANES * parts)) * parts * n), tiles(n, np.uint32)
            regroup(*block, slow, *together)
            counts[:, slow] = count(*together, len(slow), slow[:0])[0][:, : len(slow)]
        return counts[:, :frames]

    def gradients(
        self,
        weights: dict[str, Tensor],
        llr: Tensor,
        upstream: Tensor,
        rows: Indices | None = None,
        loss_scale: float = 0.0,
        limit: float = 0.0,
    ) -> dict[str, Tensor]:
        """Returns each effective weight's gradient by name, summed over `rows` of `llr`, or all.

        `upstream` [frames, n] is the output's gradient. With a `loss_scale`, it holds the sent
        symbols ±1 instead, and the loss is that multiple of the summed cross-entropy. A `limit`
        other than 0 clips the gradient at each edge, pair or bit, before shared ones are added up,
        and turns NaN into 0.
        """
        flat, frames, given = self._at_places(weights, self.shapes), _array(llr), _array(upstream)
        chosen = np.arange(len(frames)) if rows is None else rows
        by_group = np.empty((-(-len(chosen) // GROUP), self._n_sums), np.float32)

        def run(groups: Sequence[int]) -> None:
            work, sums, all_sums = self._training_scratch()
            for group in groups:
                own, out = chosen[group * GROUP :][:GROUP], by_group[group]
                self._gradients(
                    self.training, flat, work, frames, own, given, loss_scale, sums, all_sums, out
                )

        spread(run, range(len(by_group)))
        total, gradients = np.empty(self._n_sums, np.float32), {}
        passes.add_groups(by_group, limit, total)
        for name, weight in weights.items():
            gradient = torch.from_numpy(total[self._spans[name]].reshape(self.shapes[name]))
            if self._is_grouped(weight):
                grouped = gradient.new_zeros(*gradient.shape[:-1], weight.shape[-1])
                gradient = grouped.index_add_(-1, torch.from_numpy(self._index[name]), gradient)
            is_shared = weight.shape != gradient.shape
            gradients[name] = gradient.sum_to_size(weight.shape) if is_shared else gradient
        return gradients

    def _is_grouped(self, weight: Tensor | Array) -> bool:
        """Whether it takes an index, and not just broadcasting, to spread the weight."""
        return weight.shape[-1] > 1 and self.spec.sharing not in ("none", "iterations")

    def _spread(self, shapes: _Shapes, name: str, array: Array) -> Array:
        if self._is_grouped(array):
            array = array.take(self._index[name], axis=-1)
        if array.shape != shapes[name]:
            array = np.full(shapes[name], array)
        return array.ravel()

    def _at_places(self, weights: dict[str, Tensor], shapes: _Shapes) -> Weights:
        return Weights._make(
            self._spread(shapes, name, weights[name].numpy(force=True))
            if name in weights
            else _filled(shape, self._constants.get(name, 1))
            for name, shape in shapes.items()
        )

    def _scratch(self) -> Scratch:
        if not hasattr(self._local, "decoding"):
            work = self._allocate(self.decoding, kept_iterations=1)
            self._local.decoding = Scratch._make(native(x) if x.ndim == 2 else x for x in work)
        scratch: Scratch = self._local.decoding
        return scratch

    def _training_scratch(self) -> tuple[Scratch, Weights, Any]:
        if not hasattr(self._local, "training"):
            all_sums = tiles(self._n_sums)
            sums = Weights(*(all_sums[span] for span in self._spans.values()))
            self._local.training = (self._allocate(self.training, self.spec.T), sums, all_sums)
        scratch: tuple[Scratch, Weights, Any] = self._local.training
        return scratch

    def _allocate(self, graph: Graph, kept_iterations: int) -> Scratch:
        n, edges = self.code.n, self.code.edges
        inner = {1: np.float32, 2: np.int16, 4: np.int8}[graph.rule.parts()]
        sent = kept_iterations * edges if "pair" in self.shapes else edges
        (messages := tiles(sent + self.code.d_c, inner)).fill(0)
        totals = tiles(2 * n + LANES, inner)
        return Scratch(
            llr=tiles(n + LANES, inner) if self._keeps_llr else totals,
            output=tiles(n + LANES, inner),
            totals=totals,
            inputs=tiles(kept_iterations * edges, inner),
            messages=messages,
            gradient=tiles(max(2 * edges, n + LANES), inner),
            rule=tiles(RULE_ROWS * self.code.d_c, inner),
            check=tiles(2 * self.code.d_c, inner),
            signs=np.empty(n, np.int64),
            ahead=np.zeros(5, np.intp),
        )


@lru_cache(maxsize=16)
def _filled(shape: tuple[int, ...], value: float) -> NDArray[np.float32]:
    return np.full(shape, value, np.float32).ravel()


def _run_starts(degrees: Indices) -> NDArray[np.int32]:
    """Splits the checks into runs of one degree, and returns each one's start and the last end."""
    changes = np.flatnonzero(np.diff(degrees, prepend=-1, append=-1))
    starts = [np.arange(*ends, LONGEST_RUN) for ends in itertools.pairwise(changes)]
    return np.concatenate([*starts, [len(degrees)]]).astype(np.int32)


def _shares_a_bit(code: Code) -> NDArray[np.bool_]:
    """Returns whether each check has a bit in common with the one before it."""
    places = code.check * code.n + code.variable
    return np.isin(np.arange(code.n_checks), np.intersect1d(places, places + code.n) // code.n)


def _compiled(function: Callable[..., Any], graph: Graph) -> Callable[..., Any]:
    parts: list[Any] = [type(graph.long_rule), type(graph.schedule)]
    return variant(function, *parts)


def _array(tensor: Tensor) -> NDArray[np.float32]:
    return np.ascontiguousarray(tensor.numpy(force=True))
