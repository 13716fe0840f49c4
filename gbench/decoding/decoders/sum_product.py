"""The sum-product rule of belief propagation, and the decoders that use it."""

from typing import TYPE_CHECKING, Any, ClassVar

from typing_extensions import override

from gbench.decoding.decoders.algorithm import Weight
from gbench.decoding.decoders.message_passing import LearnedMessagePassing, MessagePassing
from gbench.decoding.kernels.saturation import BP_FLOOR, BP_LIMIT

if TYPE_CHECKING:
    from torch import Tensor

_Bit = tuple["Tensor", "Tensor"]  # P(0) and P(1)


def sum_product(inputs: "Tensor") -> "Tensor":
    """Returns BP's check messages, 2 atanh Π tanh(input / 2) over each check's other inputs.

    `inputs` and the result are LLRs [checks, degree, frames], and finite inputs are clipped to ±40.
    It computes ln P(even) / P(odd) for the others' parity, which is the same but keeps its
    precision where tanh would round to 1.

    >>> import torch
    >>> round(sum_product(torch.tensor([[[1.0], [2.0], [9.0]]]))[0, 2].item(), 6)
    0.735326
    """
    import torch

    clipped = torch.where(inputs.isinf(), inputs, inputs.clamp(-BP_LIMIT, BP_LIMIT))
    # logsigmoid, because sigmoid's own gradient rounds to 0 long before its value does.
    zero, one = (torch.nn.functional.logsigmoid(side).exp() for side in (clipped, -clipped))
    bits = list(zip(zero.unbind(1), one.unbind(1), strict=True))
    certain = torch.ones_like(inputs[:, 0])
    before, after = [(certain, certain * BP_FLOOR)], [(certain, certain * 0)]
    for first, last in zip(bits[:-1], bits[:0:-1], strict=True):
        before.append(_xor(before[-1], first))
        after.append(_xor(after[-1], last))
    even, odd = zip(*map(_xor, before, after[::-1]), strict=True)
    return torch.stack(even, dim=1).log() - torch.stack(odd, dim=1).log()


def _xor(a: _Bit, b: _Bit) -> _Bit:
    return a[0] * b[0] + a[1] * b[1], a[0] * b[1] + a[1] * b[0]


class Bp(MessagePassing):
    """Plain belief propagation. It is not trained."""

    family = "bp"
    work_a_message = 3.8

    @override
    def check_rule(self, inputs: "Tensor", weights: dict[str, "Tensor"]) -> "Tensor":
        return sum_product(inputs)

    @override
    def kernel_rule(self) -> Any:
        from gbench.decoding.kernels.sum_product import SumProduct

        return SumProduct()


class Nbp(LearnedMessagePassing, Bp):
    """Neural belief propagation: each input of a check weighs the channel and each other check."""

    family = "nbp"
    learns: ClassVar[dict[str, Weight]] = {"channel": Weight(), "pair": Weight("pairs")}
