"""The min-sum rule, and the decoders that use it."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field
from typing_extensions import override

from gbench.core.limits import MAX_LLR
from gbench.core.settings import Neutral
from gbench.decoding.decoders.algorithm import CHANNEL_WEIGHT, Weight
from gbench.decoding.decoders.message_passing import LearnedMessagePassing, MessagePassing
from gbench.decoding.decoders.quantiser import Quantiser, straight_through
from gbench.decoding.kernels.saturation import FRACTION, MIN_SUM_LIMIT

if TYPE_CHECKING:
    from torch import Tensor

Scale = Annotated[float, Field(ge=0, le=1e3)]
Offset = Annotated[float, Field(ge=0, le=MAX_LLR)]

_SCALE = {"scale": Weight()}
# A negative offset would make the rule discontinuous.
_OFFSET = {"offset": Weight(start=0.0, signed=False)}
_CHANNEL = {CHANNEL_WEIGHT: Weight("bits", signed=False)}


def least_of_others(inputs: "Tensor", limit: float = MIN_SUM_LIMIT) -> tuple["Tensor", "Tensor"]:
    """Returns, for each input of a check, the least magnitude and the sign product of the others.

    `inputs` and both results are [checks, degree, frames]. The magnitude is at most `limit`, and
    the sign is ±1, with an input of 0 taken as positive.

    >>> import torch
    >>> size, sign = least_of_others(torch.tensor([[[2.0], [-3.0], [5.0]]]))
    >>> (size * sign).flatten().tolist()
    [-3.0, 2.0, -2.0]
    """
    own = inputs.new_ones(inputs.shape[1]).diag().bool()
    others = inputs.abs()[:, None].masked_fill(own[:, :, None], float("inf"))
    signs = 1 - 2 * (inputs < 0).to(inputs.dtype)
    return others.amin(dim=2).clamp(max=limit), signs * signs.prod(dim=1, keepdim=True)


class MinSumRule(MessagePassing):
    """The base of min-sum decoders, whose checks send scale · Π sign · max(min |x| - offset, 0).

    Here x runs over the check's other inputs (the decoder paper's equations 2 to 4). With `bits`,
    messages are in fixed point, as whole numbers of the LLR `step`.
    """

    bits: Annotated[int | None, Field(ge=2, le=8), Neutral(None)] = None
    step: Annotated[float, Field(ge=1e-3, le=1e3), Neutral(0.5)] = 0.5

    @property
    @override
    def quantiser(self) -> Quantiser:
        return Quantiser(self.bits, self.step) if self.bits else Quantiser()

    @override
    def constants(self) -> dict[str, float]:
        fixed = {"scale": getattr(self, "scale", 1.0), "offset": getattr(self, "offset", 0.0)}
        return {name: value for name, value in fixed.items() if name not in self.weight_kinds()}

    @override
    def effective(self, learned: dict[str, "Tensor"], like: "Tensor") -> dict[str, "Tensor"]:
        if self.bits is None:
            return learned
        shaped = next(iter(learned.values()), like)
        fixed = {name: shaped.new_full(shaped.shape, x) for name, x in self.constants().items()}
        return self.quantiser.integers(**learned, **fixed)

    @override
    def check_rule(self, inputs: "Tensor", weights: dict[str, "Tensor"]) -> "Tensor":
        if self.bits is None:
            least, sign = least_of_others(inputs)
            given: dict[str, Any] = self.constants() | weights
            messages: Tensor = given["scale"] * sign * (least - given["offset"]).relu()
            return messages
        limit = self.quantiser.limit
        least, sign = least_of_others(inputs, limit)
        exact = (weights["multiplier"] * least - weights["bias"]) / FRACTION
        inside = exact * ((exact > 0) & (exact < limit))
        return sign * straight_through(inside, (exact + 0.5).floor().clamp(0, limit))

    @override
    def kernel_rule(self) -> Any:
        from gbench.decoding.kernels import min_sum

        if self.bits is None:
            return min_sum.MinSum()
        sizes = self.quantiser
        limits = float(sizes.limit), float(sizes.sum_limit)
        return min_sum.FixedMinSum(self.step, sizes.per_step, *limits)


class MinSum(MinSumRule):
    """Plain, normalised or offset min-sum. It is not trained."""

    family = "minsum"

    scale: Scale = 1.0
    offset: Offset = 0.0


class TunedMinSum(MinSumRule):
    """Min-sum with the one scale and one offset that do best on the training frames."""

    family = "tuned_minsum"
    is_tuned = True

    @override
    def weight_kinds(self) -> dict[str, Weight]:
        return _SCALE | _OFFSET


class LearnedMinSum(LearnedMessagePassing, MinSumRule):
    """Min-sum with learned weights. `channel_weights` adds one on each LLR in each iteration."""

    channel_weights: Annotated[bool, Neutral(False)] = False

    @override
    def weight_kinds(self) -> dict[str, Weight]:
        return super().weight_kinds() | (_CHANNEL if self.channel_weights else {})


class Nnms(LearnedMinSum):
    """Neural normalised min-sum: it learns the scales."""

    family = "nnms"
    learns: ClassVar[dict[str, Weight]] = _SCALE

    offset: Offset = 0.0


class Noms(LearnedMinSum):
    """Neural offset min-sum: it learns the offsets."""

    family = "noms"
    learns: ClassVar[dict[str, Weight]] = _OFFSET

    scale: Scale = 1.0


class Nnoms(LearnedMinSum):
    """Neural normalised and offset min-sum: it learns both."""

    family = "nnoms"
    learns: ClassVar[dict[str, Weight]] = _SCALE | _OFFSET
