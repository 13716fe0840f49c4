"""gbench's own values of `train.augment`.

Each returns a function of a batch of images [batch, channels, height, width], which changes each
image by a draw of its own from torch's global generator. What comes into view is 0.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from gbench.errors import require

Augmentation = Callable[[Tensor], Tensor]


def shift(pixels: int) -> Augmentation:
    """Returns a function that moves each image of a batch by a random whole number of pixels.

    It moves up to `pixels` either way along each axis, and what comes into view is 0.
    """
    require(0 <= pixels <= 1024, f"augment.pixels must lie between 0 and 1,024, not {pixels}.")

    def shifted(images: Tensor) -> Tensor:
        count, _, height, width = _shape(images)
        top, left = torch.randint(2 * pixels + 1, (2, count)).to(images.device)
        windows = functional.pad(images, [pixels] * 4).unfold(2, height, 1).unfold(3, width, 1)
        return windows[torch.arange(count, device=images.device), :, top, left]

    return shifted


def crop_flip(pixels: int) -> Augmentation:
    """Returns a function that moves each image as `shift` does, and mirrors it half of the time.

    The mirror swaps left and right.
    """
    shifted = shift(pixels)

    def flipped(images: Tensor) -> Tensor:
        moved, mirrors = shifted(images), torch.rand(len(images), 1, 1, 1).to(images.device) < 0.5
        return torch.where(mirrors, moved.flip(3), moved)

    return flipped


def affine(degrees: float, scale: float, pixels: float) -> Augmentation:
    """Returns a function that turns, scales and moves each image of a batch at random.

    The draws are uniform, up to these limits either way. `scale` is a share of the image's size,
    below 1, which applies to its height and its width separately.
    """
    require(0 <= scale < 1, f"augment.scale must be at least 0 and below 1, not {scale}.")

    def warped(images: Tensor) -> Tensor:
        count, _, height, width = _shape(images)
        angle, wider, taller, right, down = 2 * torch.rand(5, count) - 1
        cos, sin = (f(angle * math.radians(degrees)) for f in (torch.cos, torch.sin))
        # torch's coordinates run from -1 to 1 along each side, whatever its length.
        first = [cos, -sin * height / width, right * 2 * pixels / width]
        second = [sin * width / height, cos, down * 2 * pixels / height]
        rows = torch.stack(first) * (1 + scale * wider), torch.stack(second) * (1 + scale * taller)
        matrices = torch.stack(rows).permute(2, 0, 1).to(images)
        grid = functional.affine_grid(matrices, list(images.shape), align_corners=False)
        return functional.grid_sample(images, grid, align_corners=False)

    return warped


def _shape(images: Tensor) -> torch.Size:
    require(images.ndim == 4, "gbench's own augmentations need images, and these inputs are not.")
    return images.shape
