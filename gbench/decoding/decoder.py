"""Message-passing decoders as torch modules."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np
import torch
from torch import Tensor, nn

from gbench.decoding import rules
from gbench.decoding.code import Code
from gbench.decoding.config import DecoderConfig
from gbench.decoding.fused import CpuKernels


class Kernels(Protocol):
    def decode(self, weights: dict[str, Tensor], llr: Tensor, early_stop: bool) -> Tensor: ...

    def gradients(
        self, weights: dict[str, Tensor], llr: Tensor, upstream: Tensor
    ) -> dict[str, Tensor]: ...


class Decoder(nn.Module):
    """NNMS, NOMS, NBP, min-sum or BP, flooding for T iterations.

    It maps channel LLRs [..., n] to output LLRs [..., n]; sigmoid(-output) is P(bit = 1).
    `weights` holds what is learned: see `Code.weight_shapes`. `backend` is "torch" for the
    reference below, "fused" for compiled kernels, or "auto" for kernels on the CPU only.
    """

    variable: Tensor
    edges_of_check: Tensor
    edges_of_variable: Tensor
    slot_of_edge: Tensor
    pair_source: Tensor
    pairs_of_edge: Tensor

    def __init__(self, code: Code, config: DecoderConfig, backend: str = "auto") -> None:
        super().__init__()
        self.code, self.config, self.backend = code, config, backend
        self.weights = nn.ParameterDict()
        for name, shape in code.weight_shapes(config).items():
            self.weights[name] = nn.Parameter(torch.full(shape, float(name != "offset")))
        self.clamp_weights()
        tables = {
            "variable": code.variable,
            "edges_of_check": code.edges_of_check,
            "edges_of_variable": code.edges_of_variable,
            "slot_of_edge": np.flatnonzero(code.edges_of_check < code.edges),
        }
        if config.kind == "nbp":
            tables |= {"pair_source": code.pairs[1], "pairs_of_edge": code.pairs_of_edge}
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table), persistent=False)

    @torch.no_grad()
    def clamp_weights(self) -> None:
        """Enforces the theorem's limit w. A negative offset would make the rule discontinuous."""
        w = self._weight_limit
        for name, weight in self.named_weights().items():
            weight.clamp_(0 if name == "offset" else -w, w)

    @cached_property
    def _weight_limit(self) -> float:
        """The float32 nearest to w may lie above it."""
        limit = np.float32(self.config.w)
        return float(limit if float(limit) <= self.config.w else np.nextafter(limit, np.float32(0)))

    def named_weights(self) -> dict[str, Tensor]:
        # Going through ParameterDict would take a tenth as long as decoding a batch.
        return cast(dict[str, Tensor], self.weights._parameters)

    @property
    def device(self) -> torch.device:
        return self.variable.device

    @property
    def is_fused(self) -> bool:
        if self.variable.is_cpu:
            return self.backend != "torch"
        return self.backend == "fused" and self.config.kind not in ("bp", "nbp")

    @cached_property
    def cpu_kernels(self) -> CpuKernels:
        return CpuKernels(self.code, self.config)

    @cached_property
    def gpu_kernels(self) -> Kernels:
        from gbench.decoding.fused_gpu import GpuKernels

        return GpuKernels(self.code, self.config)

    def forward(self, llr: Tensor, early_stop: bool = False) -> Tensor:
        """With `early_stop`, each frame keeps its first output that is a codeword."""
        llr = torch.as_tensor(llr)
        if llr.shape[-1] != self.code.n:
            raise ValueError(f"expected LLRs of shape [..., {self.code.n}], not {list(llr.shape)}")
        if llr.ndim != 2:
            return self.forward(llr.reshape(-1, self.code.n), early_stop).reshape(llr.shape)
        weights = self.named_weights()
        learning = bool(weights) and torch.is_grad_enabled()
        # Kernels work in float32, and differentiate whole runs by the weights only.
        fits = all(tensor.dtype == torch.float32 for tensor in (llr, *weights.values()))
        fits = fits and not llr.requires_grad and not (early_stop and (learning or llr.is_cuda))
        if not (fits and self.is_fused):
            return self.reference(llr, early_stop)
        kernels = self.gpu_kernels if llr.is_cuda else self.cpu_kernels
        if learning:
            return _fused_pass(kernels, list(weights), llr, *weights.values())
        return kernels.decode(weights, llr, early_stop)

    def reference(self, llr: Tensor, early_stop: bool = False) -> Tensor:
        """The paper's equations 1 to 5 on LLRs [frames, n]. Inside, frames are the last axis."""
        channel = llr.T
        messages = channel.new_zeros(self.code.edges, len(llr))
        output = channel
        for t in range(self.config.T):
            messages = self._check_layer(self._variable_layer(channel, messages, t), t)
            if early_stop and t > 0:
                finished = self._is_codeword(output)
                output = torch.where(finished, output, self._output_layer(channel, messages))
            elif early_stop or t == self.config.T - 1:
                output = self._output_layer(channel, messages)
        return output.T

    def _variable_layer(self, channel: Tensor, messages: Tensor, t: int) -> Tensor:
        if self.config.kind != "nbp":
            totals = channel + _pick(messages, self.edges_of_variable, 0).sum(dim=1)
            return totals[self.variable] - messages
        weighted = self._weight("pair", t) * messages[self.pair_source]
        from_checks = _pick(weighted, self.pairs_of_edge, 0).sum(dim=1)
        return self._weight("channel", t) * channel[self.variable] + from_checks

    def _check_layer(self, inputs: Tensor, t: int) -> Tensor:
        by_check = _pick(inputs, self.edges_of_check, torch.inf)
        if self.config.kind in ("bp", "nbp"):
            messages = rules.sum_product(by_check)
        else:
            scale, offset = (
                _pick(self._weight(name, t).expand(len(inputs), 1), self.edges_of_check, 0)
                if name in self.weights
                else getattr(self.config, name)
                for name in ("scale", "offset")
            )
            messages = rules.min_sum(by_check, scale, offset)
        return messages.flatten(0, 1)[self.slot_of_edge]

    def _output_layer(self, channel: Tensor, messages: Tensor) -> Tensor:
        if self.config.trained:
            channel = self.weights["output_channel"][:, None] * channel
            messages = self.weights["output_edge"][:, None] * messages
        return channel + _pick(messages, self.edges_of_variable, 0).sum(dim=1)

    def _is_codeword(self, output: Tensor) -> Tensor:
        ones = _pick((output < 0)[self.variable], self.edges_of_check, 0).sum(dim=1)
        return (ones % 2 == 0).all(dim=0) & (output != 0).all(dim=0)

    def _weight(self, name: str, t: int) -> Tensor:
        weight: Tensor = self.weights[name]
        return weight[t % len(weight), :, None]


def _pick(rows: Tensor, table: Tensor, padding: float) -> Tensor:
    """rows[table], where an index one past the last row stands for `padding`."""
    return torch.cat([rows, rows.new_full((1, rows.shape[1]), padding)])[table]


class FusedPass(torch.autograd.Function):
    """Lets autograd run through a kernel. The backward pass decodes again and stores nothing."""

    @staticmethod
    def forward(ctx: Any, kernels: Kernels, names: list[str], llr: Tensor, *values: Tensor) -> Any:
        ctx.kernels, ctx.names = kernels, names
        ctx.save_for_backward(llr, *values)
        return kernels.decode(dict(zip(names, values, strict=True)), llr, False)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Any:
        llr, *values = ctx.saved_tensors
        gradients = ctx.kernels.gradients(dict(zip(ctx.names, values, strict=True)), llr, upstream)
        return None, None, None, *(gradients[name] for name in ctx.names)


_fused_pass: Callable[..., Tensor] = FusedPass.apply
