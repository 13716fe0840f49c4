"""What every channel component is, and how a user's function becomes one."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field
from typing_extensions import override

from gbench.core.files import Json
from gbench.core.limits import MAX_LLR
from gbench.decoding.code import Code
from gbench.errors import require
from gbench.plugins.components import Adapter, Findings, input_cache
from gbench.plugins.models import TorchComponent
from gbench.plugins.reads import watching
from gbench.plugins.sources import blamed

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from gbench.decoding.kernels.noise import Noise
    from gbench.decoding.kernels.symbols import Link

# Bits [frames, bits sent], as floats, to their LLRs.
Transmit = Callable[["Tensor", "Generator"], "Tensor"]


class ChannelSpec(TorchComponent):
    """A channel's settings. Its LLRs are clipped to ±`llr_max`, which is the theorem's b_λ."""

    config_group = "channel"

    llr_max: Annotated[float, Field(ge=1e-3, le=MAX_LLR)] = 20.0

    @abstractmethod
    def build(self, rate: float) -> Transmit:
        """Returns a function from bits [frames, bits sent] and a generator to LLRs of that shape.

        `rate` is the code's message bits per bit sent.
        """

    def kernel_noise(self, rate: float) -> "Noise | Link | None":
        """Returns the channel's parameters for the CPU kernel, or None if that cannot draw it."""
        return None

    @property
    def is_plain_awgn(self) -> bool:
        """Whether it is BPSK in white Gaussian noise at one Eb/N0, and nothing else."""
        return False

    def symbol_bits(self) -> int:
        """Returns the bits in a symbol. For a user's channel, that is `bits_per_symbol` or 1."""
        return max(1, int(self.number("bits_per_symbol") or 1))

    def esn0_over_ebn0_db(self, rate: float) -> float | None:
        """Returns Es/N0 less Eb/N0 in dB for a code of this rate, or None if it has no Es/N0."""
        return None

    def for_rate(self, rate: float) -> Self:
        """Returns the channel with any Es/N0 turned into the Eb/N0 for a code of this rate."""
        return self

    def columns(self, rate: float) -> Json:
        """Returns the channel's columns in a row of results, for a code of this rate.

        They are `channel`, `ebn0_db` and `p`, with None for one that it lacks. A channel with an
        Es/N0 adds `esn0_db` and any `modulation` and `coherence`.
        """
        ebn0_db, step = self.number("ebn0_db"), self.esn0_over_ebn0_db(rate)
        columns = {"channel": self.name, "ebn0_db": ebn0_db, "p": self.number("p")}
        if ebn0_db is None or step is None:
            return columns
        own = {key: x for key, x in self.dump().items() if key in ("modulation", "coherence")}
        return columns | own | {"esn0_db": round(ebn0_db + step, 9) + 0.0}

    def new(self, rate: float) -> Transmit:
        """Returns the function from bits to LLRs, built with the global generators seeded."""
        from gbench.core.generators import seeded

        with seeded(0, "channel"):
            return self.build(rate)

    def check(self, code: Code) -> None:
        """Raises InputError if the channel is faulty, or its symbols do not fit the interleaver.

        A user's channel is run to see that its LLRs have the right shape and sign, and can be drawn
        again.
        """
        code.in_symbols(self.symbol_bits())
        self.findings(code)

    def findings(self, code: Code) -> Findings:
        """Runs a user's channel, and returns the files it read and any sign of dependent frames.

        A faulty one raises InputError. A built-in channel is not run, and gives empty findings.
        """
        return Findings() if self.origin.source is None else _findings(self.untried(), code)

    def number(self, key: str) -> float | None:
        """Returns the numeric setting of this name, such as `ebn0_db`, or None if there is none."""
        value = self.dump().get(key)
        return float(value) if isinstance(value, int | float) else None

    @classmethod
    @override
    def adapter(cls) -> type[Adapter]:
        return UsersChannel


class UsersChannel(Adapter, ChannelSpec):
    """Wraps a user's function of `rate` that returns a callable `(bits, generator) -> LLRs`."""

    given = ("rate",)

    @override
    def build(self, rate: float) -> Transmit:
        transmit, function = self.call(rate=rate), self.function

        def checked(bits: "Tensor", generator: "Generator") -> Any:
            with blamed(function):
                require(callable(transmit), "it must return a callable (bits, generator) -> LLRs.")
                llr = transmit(bits, generator)
                require(
                    hasattr(llr, "is_floating_point") and llr.is_floating_point(),
                    f"the channel must give a tensor of real LLRs, not {type(llr).__name__}.",
                )
                require(
                    llr.shape == bits.shape,
                    f"the channel gave LLRs of shape {list(llr.shape)} for bits of shape "
                    f"{list(bits.shape)}.",
                )
                require(not llr.isnan().any(), "the channel gave an LLR of NaN.")
            return llr

        return checked


@input_cache
def _findings(channel: ChannelSpec, code: Code) -> Findings:
    from gbench.decoding.channels.independence import dependence
    from gbench.decoding.kernels.noise import BLOCK

    with watching() as seen:
        transmit = channel.new(code.rate)
        _check_contract(channel, transmit, (max(8, 4096 // code.n), len(code.sent)))
        cause = dependence(transmit, len(code.sent), BLOCK, channel.llr_max)
    doubt = cause and (
        f"the frames of channel={channel.name} are not independent: {cause}. Draw every random "
        "number afresh for each frame, which is each row of `bits`"
    )
    return Findings(channel.hashes(seen), doubt)


def _check_contract(channel: ChannelSpec, transmit: Transmit, shape: tuple[int, int]) -> None:
    import torch

    bits = torch.randint(2, shape, generator=torch.Generator().manual_seed(0)).float()
    first, again = (transmit(bits.clone(), torch.Generator().manual_seed(1)) for _ in range(2))
    agreement = first.sign() * (1 - 2 * bits)
    with blamed(channel.function):
        require(
            torch.equal(first, again),
            "the channel gives other LLRs for the same generator. Pass generator=generator to "
            "each random draw, so that a job's frames can be drawn again.",
        )
        require(
            agreement.mean() > -5 / agreement.numel() ** 0.5,
            "the channel's LLRs have the wrong sign. They must be positive for bit 0.",
        )
