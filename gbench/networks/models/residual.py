"""A block with a shortcut."""

from torch import Tensor, nn
from typing_extensions import override


class Residual(nn.Module):
    """A residual block, which maps x to branch(x) + shortcut(x)."""

    def __init__(self, branch: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.branch, self.shortcut = branch, shortcut

    @override
    def forward(self, x: Tensor) -> Tensor:
        total: Tensor = self.branch(x) + self.shortcut(x)
        return total
