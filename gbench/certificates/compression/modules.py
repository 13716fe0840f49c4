"""Describes any module by its weights alone. Its structure is fixed before the data.

Each tensor of parameters gets a step and whole numbers of that step. Every other number that
training may have changed, such as a running statistic, is written out in 32 bits.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from gbench.certificates.compression.description import Reader, Writer
from gbench.certificates.problem import DescriptionCode

_STEPS = (4.0, 2.0, 1.0, 0.5, 0.25, 0.1, 0.03)  # in units of a tensor's root mean square
_MOST_LEVELS = 2**15


@dataclass
class ModuleCode(DescriptionCode):
    """The `DescriptionCode` of any module. `trained` and `initial` each return a fresh copy."""

    trained: Callable[[], nn.Module]
    initial: Callable[[], nn.Module]

    def candidates(self) -> Iterator[bytes]:
        """Yields two descriptions of the rounded trained module for each of several step sizes.

        One rounds the weights, and the other their changes since initialisation.
        """
        pairs = list(zip(_state(self.trained()), _state(self.initial()), strict=True))
        for step, relative in itertools.product(_STEPS, (False, True)):
            writer = Writer()
            writer.choice(relative, 2)
            for (value, is_learned), (start, _) in pairs:
                if is_learned:
                    _write_rounded(writer, (value - relative * start).double().numpy(), step)
                    continue
                is_changed = not torch.equal(value, start)
                writer.choice(is_changed, 2)
                for number in value.flatten().tolist() if is_changed else ():
                    writer.real(number)
            yield writer.finish()

    def decode(self, description: bytes) -> nn.Module:
        """Returns a copy of the initial module with the described numbers, in eval mode."""
        module, reader = self.initial(), Reader(description)
        relative = reader.choice(2)
        for value, is_learned in _state(module):
            if is_learned:
                step, levels = reader.real(), reader.integers(value.shape)
                value.copy_(relative * value + step * torch.from_numpy(levels))
            elif reader.choice(2):
                numbers = [reader.real() for _ in range(value.numel())]
                value.copy_(torch.tensor(numbers).view_as(value))
        reader.finish()
        return module.eval()

    def bits(self, description: bytes) -> int:
        """The description's length in bits, or 0 if the module has no numbers to describe."""
        return super().bits(description) if _state(self.initial()) else 0


def _state(module: nn.Module) -> list[tuple[torch.Tensor, bool]]:
    """Views of the tensors that a description covers, each with whether it is learned."""
    tensors = [(weight.detach(), weight.requires_grad) for weight in module.parameters()]
    stored = module.state_dict().keys()
    preparing = (part for part in module.modules() if getattr(part, "prepares_inputs", False))
    inputs = {id(buffer) for part in preparing for buffer in part.buffers()}
    tensors += [
        (b, False) for name, b in module.named_buffers() if name in stored or id(b) in inputs
    ]
    return [(tensor.detach(), is_learned) for tensor, is_learned in tensors if tensor.numel()]


def _write_rounded(
    writer: Writer, values: np.typing.NDArray[np.float64], relative_step: float
) -> None:
    size = relative_step * np.sqrt(np.square(values).mean())
    step = float(np.float32(max(size, np.abs(values).max() / _MOST_LEVELS, 1e-30)))
    writer.real(step)
    writer.integers(np.rint(np.atleast_1d(values) / step).astype(np.int64))
