"""The schedules in plain torch: the reference that every kernel is tested against.

Frames are the last axis. A schedule is a list of layers, each of which updates some checks at
once: flooding has one layer, and the layered schedule one for each run of checks with no bit in
common.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gbench.decoding.code import Code
from gbench.decoding.decoders.algorithm import CHANNEL_WEIGHT, Algorithm


@dataclass(frozen=True)
class _Layer:
    edges: slice
    by_check: Tensor  # [checks, degree]: edges counted from the layer's first, and padding
    slots: Tensor  # where each edge is in `by_check`


class Reference:
    """Runs one decoder on one code and one device, in plain torch."""

    def __init__(self, code: Code, spec: Algorithm, device: torch.device) -> None:
        self.code, self.spec, self.device = code, spec, device
        self.variable = self._table(code.variable)
        self.edges_of_check = self._table(code.edges_of_check)
        self.edges_of_variable = self._table(code.edges_of_variable)
        if "pair" in spec.weight_kinds():
            self.pair_source = self._table(code.pairs[1])
            self.pairs_of_edge = self._table(code.pairs_of_edge)
        runs = code.layers if spec.schedule == "layered" else [slice(0, code.n_checks)]
        self.layers = [self._layer(checks) for checks in runs if code.row_weights[checks].any()]

    def _table(self, values: np.typing.ArrayLike) -> Tensor:
        return torch.tensor(values, device=self.device)

    def _layer(self, checks: slice) -> _Layer:
        first, end = np.searchsorted(self.code.check, [checks.start, checks.stop]).tolist()
        table = self.code.edges_of_check[checks, : self.code.row_weights[checks].max()]
        by_check = np.minimum(table, end) - first
        return _Layer(
            slice(first, end), self._table(by_check), self._table(np.flatnonzero(table < end))
        )

    def decode(self, weights: dict[str, Tensor], llr: Tensor, early_stop: bool) -> Tensor:
        """Decodes channel LLRs [frames, n] into output LLRs of the same shape.

        `weights` are the effective ones, with a value for each edge, pair or bit. With
        `early_stop`, a frame keeps the output of the first iteration that gives a codeword.
        """
        quantiser = self.spec.quantiser
        channel = output = quantiser.enter(llr.T)
        for t, (messages, totals) in enumerate(self.iterations(weights, channel)):
            if early_stop or t == self.spec.T - 1:
                latest = self._output_layer(weights, channel, messages, totals)
                stops = early_stop and t > 0
                output = output.where(self._is_codeword(output), latest) if stops else latest
        return quantiser.leave(output).T

    def iterations(
        self, weights: dict[str, Tensor], channel: Tensor
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yields the checks' messages [edges, frames] and the bits' totals after each iteration.

        `channel` and the totals are [n, frames]. All are LLRs, or whole steps in fixed point.
        """
        messages, totals = channel.new_zeros(self.code.edges, channel.shape[1]), channel
        quantiser, received = self.spec.quantiser, channel
        for t in range(self.spec.T):
            now = {name: w[t % len(w), :, None] for name, w in weights.items() if w.ndim == 2}
            if CHANNEL_WEIGHT in now:
                earlier, channel = channel, quantiser.weigh(now.pop(CHANNEL_WEIGHT), received)
                totals = quantiser.saturate(totals + (channel - earlier)) if t else channel
            for layer in self.layers:
                edges, bits = layer.edges, self.variable[layer.edges]
                if "pair" in now:
                    others = now["pair"] * messages[self.pair_source]
                    inputs = now["channel"][edges] * channel[bits]
                    inputs = inputs + _pick(others, self.pairs_of_edge[edges], 0).sum(dim=1)
                else:
                    inputs = totals[bits] - messages[edges]
                sent = self._send(layer, inputs, now)
                messages = torch.cat([messages[: edges.start], sent, messages[edges.stop :]])
                if self.spec.schedule == "layered" and "pair" not in now:
                    totals = totals.index_copy(0, bits, quantiser.saturate(inputs + sent))
            if self.spec.schedule == "flooding" or "pair" in now:
                totals = quantiser.saturate(channel + self._by_bit(messages))
            yield messages, totals

    def _send(self, layer: _Layer, inputs: Tensor, now: dict[str, Tensor]) -> Tensor:
        own = {
            name: _pick(weight[layer.edges], layer.by_check, 0)
            for name, weight in now.items()
            if name not in ("channel", "pair")
        }
        sent = self.spec.check_rule(_pick(inputs, layer.by_check, torch.inf), own)
        return sent.flatten(0, 1)[layer.slots]

    def _output_layer(
        self, weights: dict[str, Tensor], channel: Tensor, messages: Tensor, totals: Tensor
    ) -> Tensor:
        if "output_edge" not in weights:
            return totals
        from_checks = self._by_bit(weights["output_edge"][:, None] * messages)
        return weights["output_channel"][:, None] * channel + from_checks

    def _by_bit(self, messages: Tensor) -> Tensor:
        return _pick(messages, self.edges_of_variable, 0).sum(dim=1)

    def _is_codeword(self, output: Tensor) -> Tensor:
        ones = _pick((output < 0)[self.variable], self.edges_of_check, 0).sum(dim=1)
        return (ones % 2 == 0).all(dim=0) & (output != 0).all(dim=0)


def _pick(rows: Tensor, table: Tensor, padding: float) -> Tensor:
    """rows[table], where an index one past the last row stands for `padding`."""
    return torch.cat([rows, rows.new_full((1, rows.shape[1]), padding)])[table]
