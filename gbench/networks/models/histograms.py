"""Fixed features of an image: histograms of its gradients' directions, once it stands upright."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from typing_extensions import override


class GradientHistograms(nn.Module):
    """Maps images to histograms of their gradients' directions, as vectors of norm 1.

    Each cell of a `grid` × `grid` lattice has `orientations` bins. With `deskew`, an image is first
    centred and its slant is sheared away. It has no weights, and each image's features depend on
    that image alone.
    """

    def __init__(self, orientations: int, grid: int, deskew: bool) -> None:
        super().__init__()
        self.orientations, self.grid, self.deskew = orientations, grid, deskew

    @override
    def forward(self, images: Tensor) -> Tensor:
        grey = images.mean(dim=1)
        grey = grey - grey.amin(dim=(1, 2), keepdim=True)
        strengths = self._by_direction(_upright(grey) if self.deskew else grey)
        down, across = (self._pooling(side, grey) for side in grey.shape[1:])
        features = (down @ (strengths @ across.T)).flatten(1).clamp(min=1e-30).sqrt()
        return functional.normalize(features - features.mean(dim=1, keepdim=True))

    def _by_direction(self, grey: Tensor) -> Tensor:
        """Returns the Sobel gradients' sizes by direction: [images, orientations, height, width].

        Each pixel's is split between the two bins nearest to its direction.
        """
        padded = functional.pad(grey, (1, 1, 1, 1))
        rows, columns = padded[:, 2:] - padded[:, :-2], padded[:, :, 2:] - padded[:, :, :-2]
        down = rows[:, :, :-2] + 2 * rows[:, :, 1:-1] + rows[:, :, 2:]
        across = columns[:, :-2] + 2 * columns[:, 1:-1] + columns[:, 2:]
        size = torch.hypot(down, across)[:, None]
        place = (torch.atan2(down, across)[:, None] / (2 * math.pi) + 1) * self.orientations
        lower, share = place.long(), place.frac()
        bins = grey.new_zeros(len(grey), self.orientations, *grey.shape[1:])
        bins.scatter_(1, lower % self.orientations, size * (1 - share))
        return bins.scatter_(1, (lower + 1) % self.orientations, size * share)

    def _pooling(self, side: int, like: Tensor) -> Tensor:
        """Returns the weights [grid, side] that pool `side` pixels into the lattice's cells.

        Each row is a Gaussian about a cell's middle, with a deviation of half the cell.
        """
        cell = side / self.grid
        pixels, cells = (torch.arange(n).to(like) + 0.5 for n in (side, self.grid))
        return (-2 * (pixels / cell - cells[:, None]) ** 2).exp()


def _upright(grey: Tensor) -> Tensor:
    """Returns images [count, height, width] centred on their mass, with the slant sheared away."""
    height, width = grey.shape[1:]
    y = torch.linspace(-1, 1, height, dtype=grey.dtype, device=grey.device)[:, None]
    x = torch.linspace(-1, 1, width, dtype=grey.dtype, device=grey.device)
    mass = grey / grey.sum(dim=(1, 2), keepdim=True).clamp(min=1e-12)

    def mean(values: Tensor) -> Tensor:
        return (mass * values).sum(dim=(1, 2), keepdim=True)

    centre_y, centre_x = mean(y), mean(x)
    slant = mean((y - centre_y) * (x - centre_x)) / mean((y - centre_y) ** 2).clamp(min=1e-6)
    sources = torch.stack(torch.broadcast_tensors(x + slant * y + centre_x, y + centre_y), dim=-1)
    return functional.grid_sample(grey[:, None], sources, align_corners=True)[:, 0]
