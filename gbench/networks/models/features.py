"""A linear model on fixed features, which is what certificates can say most about."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field
from typing_extensions import override

from gbench.networks.datasets.dataset import Shape
from gbench.networks.models.spec import NetworkSize, NetworkSpec

if TYPE_CHECKING:
    from torch import nn


class Features(NetworkSpec):
    """Histograms of `orientations` directions on a `grid` × `grid` lattice, then a linear layer.

    >>> Features().outline((1, 28, 28), 10).n_params
    5880
    """

    orientations: Annotated[int, Field(ge=2, le=64)] = 12
    grid: Annotated[int, Field(ge=1, le=32)] = 7
    deskew: bool = True

    @override
    def build(self, shape: Shape, classes: int) -> "nn.Module":
        from torch import nn

        from gbench.networks.models.histograms import GradientHistograms

        head = nn.Linear(self.orientations * self.grid**2, classes, bias=False)
        nn.init.zeros_(head.weight)
        return nn.Sequential(GradientHistograms(self.orientations, self.grid, self.deskew), head)

    @override
    def outline(self, shape: Shape, classes: int) -> NetworkSize:
        self.require_images(shape)
        if self.is_altered:
            return super().outline(shape, classes)
        n_params = classes * self.orientations * self.grid**2
        return NetworkSize(n_params, 2 * n_params, self.orientations * shape[1] * shape[2], 4)
