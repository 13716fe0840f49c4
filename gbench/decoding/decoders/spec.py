"""What every decoder component is, and how a user's module becomes one."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from typing_extensions import override

from gbench.core.limits import MAX_ITERATIONS
from gbench.decoding.code import Code
from gbench.errors import require
from gbench.plugins.components import Adapter
from gbench.plugins.models import ModelSpec

if TYPE_CHECKING:
    from torch import Tensor, nn

_PARAMETER_BYTES = 20  # five float32: the weight, its gradient, Adam's two moments and a copy
_MESSAGES_A_VALUE = 13  # torch computes one value in the time of this many min-sum messages


@dataclass(frozen=True)
class DecoderOutline:
    """A decoder's size and form, and its estimated memory and work on one code, for planning."""

    n_params: int
    descends: bool  # whether gradient descent trains it
    family: str  # as bounds know it, such as nnms
    T: int | None = None
    schedule: str | None = None
    bits: int | None = None
    w: float | None = None  # the enforced limit on its weights
    share: str | None = None
    channel_weights: bool = False
    held_bytes: float = 0.0  # of memory, whatever the batch
    frame_bytes: float = 0.0  # for each frame of a training batch
    frame_work: float = 0.0  # to decode one frame, in min-sum messages of the CPU kernel
    choosing_s: float = 0.0  # of any training that is no descent
    kernels: tuple[str, ...] = ()  # the types of device on which it runs compiled

    @property
    def trained(self) -> bool:
        return self.n_params > 0


class DecoderSpec(ModelSpec):
    """The base of every decoder's settings, which build its module and estimate its cost."""

    config_group = "decoder"
    practical_loss: ClassVar[str | None] = None  # under recipe=practical, if not the recipe's own

    @abstractmethod
    @override
    def build(self, code: Code, backend: str = "auto") -> "nn.Module":
        """Builds the untrained module, which maps LLRs [batch, n] to LLRs, positive for 0.

        `backend` is "torch", "fused" for compiled kernels, or "auto" for the fastest that is
        tested.
        """

    @override
    def made_up(self, code: Code, backend: str = "auto") -> tuple["Tensor", tuple[int, ...], str]:
        import torch

        llr = 2 + 2 * torch.randn(8, code.n, generator=torch.Generator().manual_seed(0))
        return llr, (code.n,), "LLRs"

    @abstractmethod
    def outline(self, code: Code, backend: str = "auto") -> DecoderOutline:
        """Estimates the decoder's size on this code, and the memory and time that it needs.

        It raises InputError for a code that it cannot decode.
        """

    def bits_in_view(self, code: Code) -> float:
        """Returns an upper limit on the bits of learned state on which one output bit depends.

        It is a mean over the outputs. By default it is all of `state_bits`.
        """
        return self.state_bits(code)

    def state_bits(self, code: Code) -> float:
        """Returns the size in bits of all that the decoder learns, or 0 if it has no parameters.

        It is infinite for a decoder whose training chooses more than weights.
        """
        size = self.examination(code).size
        return size.state_bits if size.n_params else 0

    @abstractmethod
    def like_for_like(self) -> dict[str, object]:
        """Returns the settings that a min-sum baseline needs to be comparable with this decoder.

        They are "T" and, where the decoder has them, "schedule", "bits" and "step".
        """

    @property
    def own_family(self) -> str:
        """The family that rows show for a user's decoder. No theorem applies to it."""
        return f"{self.name} (a user's)"

    @property
    def weights_file(self) -> str | None:
        """The path of the file or folder whose weights the decoder starts from, or None."""
        return None

    @property
    def replaces_h(self) -> bool:
        """Whether its job decodes with another parity-check matrix of the code than the given H."""
        return False

    def placement(self, code: Code) -> str | None:
        """Returns a hash of what the decoder reads from the code besides H, or None if nothing.

        With weights shared by protograph, that is each check's and bit's place in the base matrix.
        """
        return None

    @classmethod
    @override
    def adapter(cls) -> type[Adapter]:
        return UsersDecoder


class UsersDecoder(Adapter, DecoderSpec):
    """The settings of a user's decoder: a function or class that takes `H` and gives a module."""

    given = ("H",)
    # A smooth count of errors is least at hard decisions, and has no gradient once it is there.
    practical_loss = "cross_entropy"

    @override
    def build(self, code: Code, backend: str = "auto") -> "nn.Module":
        module: nn.Module = self.call(H=code.sparse())
        return module

    @override
    def outline(self, code: Code, backend: str = "auto") -> DecoderOutline:
        require(backend != "fused", f"decoder={self.name} has no fused kernel. Use backend=auto.")
        size = self.examination(code).size
        return DecoderOutline(
            size.n_params,
            descends=size.n_params > 0,
            family=self.own_family,
            T=self.iterations,
            held_bytes=_PARAMETER_BYTES * size.n_params,
            frame_bytes=size.saved_bytes,
            frame_work=code.edges + _MESSAGES_A_VALUE * size.values,
        )

    @override
    def like_for_like(self) -> dict[str, object]:
        return {"T": self.iterations or 5}

    @property
    def iterations(self) -> int | None:
        """The user's argument T, or None if it is missing or no valid number of iterations."""
        value = self.arguments.get("T")
        return value if type(value) is int and 1 <= value <= MAX_ITERATIONS else None
