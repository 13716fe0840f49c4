"""The settings of `decoder=ensemble`."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field
from typing_extensions import override

from gbench.core.limits import MAX_ITERATIONS
from gbench.core.settings import Role
from gbench.decoding.code import Code
from gbench.decoding.decoders.min_sum import Nnoms
from gbench.decoding.decoders.spec import DecoderOutline, DecoderSpec
from gbench.decoding.light_checks import check_length

if TYPE_CHECKING:
    from gbench.decoding.decoders.ensemble_module import EnsembleDecoder

_MESSAGES_AN_EDGE = 40  # of H, for one frame. Most frames end early in the first member
_BYTES_A_MEMBER = 2**26
_CHOOSING_S = 6e-4  # for each member, iteration and bit


class Ensemble(DecoderSpec):
    """The settings of several layered neural min-sum decoders, whose likeliest codeword wins.

    Each member has its own parity checks, and a scale and an offset for each of its T iterations.
    """

    members: Annotated[int, Field(ge=1, le=256)] = 8
    T: Annotated[int, Field(ge=1, le=MAX_ITERATIONS)] = 50
    bits: Annotated[int | None, Field(ge=2, le=8)] = None
    step: Annotated[float, Field(ge=1e-3, le=1e3)] = 0.5
    weights: Annotated[str | None, Role.CONTENT] = None  # a path

    @property
    @override
    def weights_file(self) -> str | None:
        return self.weights

    @property
    def member(self) -> Nnoms:
        """The settings that all members share."""
        return Nnoms.named("nnoms", share="edges", w=4, **self.like_for_like())

    @override
    def build(self, code: Code, backend: str = "auto") -> "EnsembleDecoder":
        from gbench.decoding.decoders.ensemble_module import EnsembleDecoder  # it needs torch

        return EnsembleDecoder(code, self.member, self.members, backend)

    @override
    def outline(self, code: Code, backend: str = "auto") -> DecoderOutline:
        check_length(code, "decoder=ensemble")
        one = self.member.outline(code, backend)
        return DecoderOutline(
            n_params=self.members * one.n_params + 1,
            descends=False,
            family="ensemble",
            T=self.T,
            schedule=one.schedule,
            bits=self.bits,
            held_bytes=self.members * _BYTES_A_MEMBER,
            frame_work=one.frame_work * _MESSAGES_AN_EDGE / self.T,
            choosing_s=self.members * self.T * code.n * _CHOOSING_S,
            kernels=one.kernels,
        )

    @override
    def state_bits(self, code: Code) -> float:
        return float("inf")  # training also chooses the checks, so no count of weights covers it

    @override
    def like_for_like(self) -> dict[str, object]:
        bits: dict[str, object] = {"bits": self.bits, "step": self.step} if self.bits else {}
        return {"T": self.T, "schedule": "layered", **bits}
