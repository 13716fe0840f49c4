"""A built-in decoder as a torch module."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Generic, cast

import numpy as np
import torch
from torch import Tensor, nn
from typing_extensions import TypeVar

from gbench.core.files import Json
from gbench.decoding.code import Code
from gbench.decoding.decoders.algorithm import Algorithm
from gbench.decoding.decoders.backends import Kernels, kernels_for
from gbench.decoding.decoders.schedules import Reference
from gbench.errors import require

# The settings' own class builds this module, so it cannot be imported here.
Spec_co = TypeVar("Spec_co", bound=Algorithm, covariant=True, default=Any)


class Decoder(nn.Module, Generic[Spec_co]):
    """Maps channel LLRs [..., n] to output LLRs [..., n]; sigmoid(-output) is P(bit = 1).

    `weights` holds what is learned, in the shapes of `config.weight_shapes`. `backend` is "torch"
    for the reference, "fused" for compiled kernels, or "auto" for the fastest that is tested.
    It meets the protocol `Decodes`, as its own core.
    """

    anchor: Tensor
    # A subclass may compute anything, so the kernels never stand in for its `forward`.
    is_extended: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.is_extended = True

    def __init__(self, code: Code, config: Spec_co, backend: str = "auto") -> None:
        super().__init__()
        self.code, self.config, self.backend = code, config, backend
        self._kinds = config.weight_kinds()
        self.weights = nn.ParameterDict()
        for name, shape in config.weight_shapes(code).items():
            self.weights[name] = nn.Parameter(torch.full(shape, self._kinds[name].start))
        # A decoder with no weights still has a device and a type.
        self.register_buffer("anchor", torch.zeros(1, 1), persistent=False)
        self._cache: dict[Any, Any] = {}
        self.clamp_weights()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}

    def core(self) -> "Core":
        """Returns this module itself, since it passes the messages."""
        return self

    def around(self, core: "Core") -> "Core":
        """Returns `core` itself, since nothing surrounds the message passing.

        gbench calls this to rebuild a decoder around a core with another code or T. A subclass that
        `config` does not build must override it, or it raises InputError.
        """
        require(
            core.is_extended or not self.is_extended,
            f"{type(self).__name__} needs a method around(core) to change its code or T.",
        )
        return core

    def steps_after(self) -> list[Json]:
        """Returns no steps, since nothing follows the message passing."""
        return []

    @torch.no_grad()
    def clamp_weights(self) -> None:
        """Clamps each weight in place to within ±w, or to [0, w] if it is not signed."""
        w = self._weight_limit
        for name, weight in self.named_weights().items():
            weight.clamp_(-w if self._kinds[name].signed else 0, w)

    @cached_property
    def _weight_limit(self) -> float:
        """The largest float32 that is at most w. The nearest one may lie above w."""
        w = self.config.weight_limit or np.inf
        limit = np.float32(w)
        return float(limit if float(limit) <= w else np.nextafter(limit, np.float32(0)))

    def named_weights(self) -> dict[str, Tensor]:
        """Returns the learned weights by name."""
        # Going through ParameterDict would take a tenth as long as decoding a batch.
        return cast(dict[str, Tensor], self._modules["weights"]._parameters)  # type: ignore[union-attr]

    def effective_weights(self) -> dict[str, Tensor]:
        """Returns the weights as the rule uses them, which in fixed point are whole numbers.

        The tensors may be the decoder's own, so do not change them.
        """
        if self._kinds:
            return self.config.effective(self.named_weights(), self.anchor)
        if (key := (self.anchor.device, self.anchor.dtype)) not in self._cache:
            self._cache[key] = self.config.effective({}, self.anchor)
        return dict(self._cache[key])

    def at_places(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Returns the weights with one value for each edge, pair or bit along their last axis.

        Each shared parameter is repeated wherever it acts.
        """
        if self.config.sharing in ("none", "iterations"):
            return dict(weights)
        spread = {}
        for name, weight in weights.items():
            key = (name, weight.device)
            if key not in self._cache:
                index = self.config.grouping(self.code, name).index
                self._cache[key] = torch.tensor(index, device=weight.device)
            spread[name] = weight[..., self._cache[key]]
        return spread

    @property
    def device(self) -> torch.device:
        return self.anchor.device

    @property
    def kernels(self) -> Kernels | None:
        """The compiled kernels for its backend and device, or None if it runs in torch."""
        key = (self.backend, self.device.type)
        if key not in self._cache:
            self._cache[key] = kernels_for(self.code, self.config, *key)
        kernels: Kernels | None = self._cache[key]
        return kernels

    def forward(self, llr: Tensor, early_stop: bool = False) -> Tensor:
        """Decodes channel LLRs [..., n] into output LLRs of that shape, positive for 0.

        With `early_stop`, a frame keeps the output of the first iteration that gives a codeword. It
        raises ValueError if the last axis is not n.
        """
        llr = torch.as_tensor(llr)
        if llr.shape[-1] != self.code.n:
            raise ValueError(f"expected LLRs of shape [..., {self.code.n}], not {list(llr.shape)}")
        if llr.ndim != 2:
            return self.forward(llr.reshape(-1, self.code.n), early_stop).reshape(llr.shape)
        weights, kernels = self.effective_weights(), self.kernels
        learning = bool(self._kinds) and torch.is_grad_enabled()
        # Kernels work in float32, and differentiate whole runs by the weights only.
        fits = all(tensor.dtype == torch.float32 for tensor in (llr, *weights.values()))
        fits = fits and not llr.requires_grad and not (early_stop and (learning or llr.is_cuda))
        if kernels is None or not fits:
            return self.reference(llr, early_stop)
        if learning:
            return _fused_pass(kernels, list(weights), llr, *weights.values())
        return kernels.decode(weights, llr, early_stop)

    def reference(self, llr: Tensor, early_stop: bool = False) -> Tensor:
        """Computes `forward` in plain torch, for LLRs [frames, n] of any float type."""
        if llr.device not in self._cache:
            self._cache[llr.device] = Reference(self.code, self.config, llr.device)
        reference: Reference = self._cache[llr.device]
        return reference.decode(self.at_places(self.effective_weights()), llr, early_stop)


Core = Decoder[Algorithm]


class _FusedPass(torch.autograd.Function):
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


_fused_pass: Callable[..., Tensor] = _FusedPass.apply
