"""What gbench may ask of a decoder, and the one place where a plain module is adapted.

A step after a decoder, such as OSD, is a torch module that holds the decoder, has the methods of
`Decodes`, and passes each call on. It inherits nothing. The decoder inside still runs on its
kernels, stops early, keeps its weights within w, moves to other codes and is exported.
"""

import functools
from dataclasses import dataclass
from typing import Protocol, cast, runtime_checkable

from torch import Tensor, nn

from gbench.core.files import Json
from gbench.decoding.decoders.module import Core


@runtime_checkable
class Decodes(Protocol):
    """A module from channel LLRs to output LLRs, which may have message passing at its core."""

    def __call__(self, llr: Tensor, early_stop: bool = False) -> Tensor:
        """Decodes LLRs [frames, n]. With `early_stop`, a frame stops at its first codeword."""

    def core(self) -> Core | None:
        """Returns the message-passing module inside, if there is one."""

    def around(self, core: Core) -> nn.Module:
        """Returns this decoder with another core, which may have another code or T."""

    def steps_after(self) -> list[Json]:
        """Lists the name and settings of each step after the core, as export writes them."""

    def clamp_weights(self) -> None:
        """Brings the weights back within their limits, after a training step."""


@dataclass(frozen=True)
class _Plain:
    """A view of a module that only maps LLRs to LLRs. It is never stored or trained itself."""

    module: nn.Module

    def __call__(self, llr: Tensor, early_stop: bool = False) -> Tensor:
        output: Tensor = self.module(llr)
        return output

    def core(self) -> None:
        return None

    def around(self, core: Core) -> nn.Module:
        return self.module

    def steps_after(self) -> list[Json]:
        return []

    def clamp_weights(self) -> None:
        pass


def as_decoder(module: nn.Module) -> Decodes:
    """Lets a caller ask any module what it can do as a decoder.

    Args:
        module: Maps LLRs [frames, n] to LLRs [frames, n].

    Returns:
        The module itself if it has every method of `Decodes`. Otherwise a view of it that has no
        core, never stops early and clamps nothing. Weights and state stay with `module`.

    >>> as_decoder(nn.Identity()).core() is None
    True
    """
    kind: type = type(module)
    return cast(Decodes, module) if _decodes(kind) else _Plain(module)


@functools.lru_cache(maxsize=64)  # training asks for each block of frames
def _decodes(kind: type) -> bool:
    return issubclass(kind, Decodes)


def iterations(module: nn.Module) -> int | None:
    """Returns the number of iterations T of the module's message passing, or None without any."""
    core = as_decoder(module).core()
    return None if core is None else core.config.T


def bare_core(module: nn.Module) -> Core | None:
    """Returns the module itself if it is a built-in message-passing `Decoder`, or else None.

    A subclass, or a module around one, gives None, since it may not compute what the settings say.
    """
    core = as_decoder(module).core()
    return core if core is module and not core.is_extended else None
