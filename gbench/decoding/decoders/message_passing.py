"""The settings that all built-in decoders share. A subclass adds a check rule and its weights."""

import functools
import math
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field
from typing_extensions import override

from gbench.core.files import digest_arrays
from gbench.core.settings import Count, Neutral, Role
from gbench.decoding.code import Code
from gbench.decoding.decoders.algorithm import CHANNEL_WEIGHT, OUTPUT_LAYER, Algorithm, Weight
from gbench.decoding.decoders.light_cone import weights_in_view
from gbench.decoding.decoders.sharing import SCHEMES, Sharing
from gbench.decoding.decoders.spec import DecoderOutline

if TYPE_CHECKING:
    from gbench.decoding.decoders.module import Decoder

# Rough costs, by which planning estimates memory and time. A place is an edge or a pair of edges
# in one iteration. The kernels keep vectors of inputs and gradients for each place that learns.
_LEARNED_PLACE_BYTES = 240
_FIXED_PLACE_BYTES = 16
_PLACES_A_FRAME_BYTE = 64  # the kernels' sums of gradients take 4 bytes a place for 256 frames
_PAIRS_A_MESSAGE = 2.5  # this many weighted pairs take as long as one min-sum message
# The torch reference keeps its tensors for the backward pass. Those of a check have d_c values for
# each edge, or the values of about 30 elementwise operations if that is more.
_TORCH_VALUES_AN_EDGE = 30
_TORCH_VALUE_BYTES = 8  # a float32 and its gradient
_TORCH_BIT_BYTES = 2**17  # a chunk of test frames, for each bit of the code
_TORCH_SLOWDOWN = 240  # compared with the kernels


class MessagePassing(Algorithm):
    """The settings of a message-passing decoder, which build its module and estimate its cost."""

    work_a_message: ClassVar[float] = 1.0  # compared with min-sum

    # The job puts these in place of H, so they identify it as H does.
    checks: Annotated[Count | Literal["auto"] | None, Role.CONTENT] = None
    weights: Annotated[str | None, Role.CONTENT] = None  # a path

    @property
    @override
    def weights_file(self) -> str | None:
        return self.weights

    @property
    @override
    def replaces_h(self) -> bool:
        return self.checks is not None

    @override
    def build(self, code: Code, backend: str = "auto") -> "Decoder[Self]":
        from gbench.decoding.decoders.module import Decoder  # planning needs no torch

        return Decoder(code, self, backend)

    @override
    @functools.lru_cache(maxsize=64)  # noqa: B019 (settings are small, and never change)
    def outline(self, code: Code, backend: str = "auto") -> DecoderOutline:
        weights = self.weight_kinds()
        pairs = int((code.column_weights**2).sum()) if "pair" in weights else 0
        places = self.T * (code.edges + pairs)
        held_bytes = places * (_LEARNED_PLACE_BYTES if weights else _FIXED_PLACE_BYTES)
        frame_bytes = places / _PLACES_A_FRAME_BYTE
        frame_work = self.T * code.edges * self.work_a_message + self.T * pairs / _PAIRS_A_MESSAGE
        kernels = self.compiled_on(backend)
        if not kernels:
            by_checks = code.n_checks * code.d_c * max(code.d_c, _TORCH_VALUES_AN_EDGE)
            held_bytes += _TORCH_BIT_BYTES * code.n
            frame_bytes = _TORCH_VALUE_BYTES * self.T * (pairs + by_checks)
            frame_work *= _TORCH_SLOWDOWN
        return DecoderOutline(
            n_params=sum(map(math.prod, self.weight_shapes(code).values())),
            descends=self.weight_limit is not None,
            family=self.own_family if self.is_altered else self.family,
            T=self.T,
            schedule=self.schedule,
            bits=self.quantiser.bits,
            w=self.weight_limit,
            share=self.sharing if self.weight_limit else None,
            channel_weights=CHANNEL_WEIGHT in weights,
            held_bytes=held_bytes,
            frame_bytes=frame_bytes,
            frame_work=frame_work,
            kernels=kernels,
        )

    @override
    @functools.lru_cache(maxsize=64)  # noqa: B019
    def bits_in_view(self, code: Code) -> float:
        if self.is_altered:  # its rule need not keep to the graph
            return super().bits_in_view(code)
        return 32 * float(weights_in_view(self, code).mean())

    @override
    def state_bits(self, code: Code) -> float:
        return super().state_bits(code) if self.is_altered else 32 * self.outline(code).n_params

    @override
    def like_for_like(self) -> dict[str, object]:
        bits: dict[str, object] = {"bits": self.quantiser.bits, "step": self.quantiser.step}
        return {"T": self.T, "schedule": self.schedule, **(bits if self.quantiser.bits else {})}

    @override
    def placement(self, code: Code) -> str | None:
        if self.sharing != "protograph":
            return None
        return digest_arrays(*SCHEMES[self.sharing].label(code))


class LearnedMessagePassing(MessagePassing):
    """The settings of a message-passing decoder with learned weights, each within ±w.

    `share` says which edges and iterations have the same weight. With `recurrent`, all iterations
    have one set.
    """

    learns: ClassVar[dict[str, Weight]]

    w: Annotated[float, Field(ge=1e-3, le=1e3)] = 2.0
    share: Sharing = "none"
    recurrent: Annotated[bool, Neutral(False)] = False

    @override
    def weight_kinds(self) -> dict[str, Weight]:
        # Layered and fixed-point decoders decide on their running totals, as hardware does.
        has_output_layer = self.schedule == "flooding" and self.quantiser.bits is None
        return self.learns | (OUTPUT_LAYER if has_output_layer else {})

    @property
    @override
    def sharing(self) -> str:
        return self.share

    @property
    @override
    def weight_limit(self) -> float:
        return self.w

    @property
    @override
    def iterations_apart(self) -> int:
        return 1 if self.recurrent or SCHEMES[self.share].across_iterations else self.T
