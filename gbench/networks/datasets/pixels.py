"""Reads image files into one array, and keeps what their depth and their transparency show."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageOps

from gbench.core.limits import check_memory, memory_bytes
from gbench.errors import InputError, require
from gbench.networks.datasets.labels import Array

# What may lie behind transparent images. The first that hides the fewest of them is used.
_BACKGROUNDS = ("white", "black", "gray", "magenta")
_VISIBLE = 32  # the least contrast, out of 255, at which a shape shows


@dataclass
class _Survey:
    """What must be known of all the images, so that each is read in the same way."""

    hidden: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_BACKGROUNDS, 0))
    # Of the gray images with more than 8 bits: their range, and whether their top byte says all.
    least: int = 0
    most: int = 0
    are_bytes: bool = True
    stacks: list[Path] = field(default_factory=list)  # files with several frames

    @property
    def background(self) -> str:
        return min(_BACKGROUNDS, key=self.hidden.__getitem__)

    @property
    def full_scale(self) -> int:
        """The value that becomes 1. Cameras store 10, 12 or 14 bits in files of 16."""
        return 1 if self.least < 0 else (1 << max(8, self.most.bit_length())) - 1

    def add(self, path: Path) -> None:
        with _opened(path) as image:
            require(image.mode != "F", f"{path} holds floats. Save such images in a .npz file.")
            # A camera's MPO file is one photograph, with previews.
            if getattr(image, "is_animated", False) and image.format != "MPO":
                self.stacks.append(path)
            if image.mode.startswith("I"):
                values = np.asarray(image).astype(np.int64)
                self.least = min(self.least, int(values.min()))
                self.most = max(self.most, int(values.max()))
                is_widened = not (values % 257).any() or not (values % 256).any()
                self.are_bytes &= is_widened and self.least >= 0 and self.most < 2**16
                return
            require(
                not _has_deep_colour(image),
                f"{path} has 16 bits for each colour, of which only the top 8 can be read. Save "
                "such images with 8 bits, in gray, or in a .npz file.",
            )
            if image.has_transparency_data:
                self._add_transparent(np.asarray(image.convert("RGBA")))

    def _add_transparent(self, pixels: Array) -> None:
        opacity = pixels[..., 3:] / np.float32(255)
        if opacity.min() < 1:
            for name in _BACKGROUNDS:
                background = np.array(ImageColor.getrgb(name), np.float32)
                if (opacity * np.abs(pixels[..., :3] - background)).max() < _VISIBLE:
                    self.hidden[name] += 1

    def notes(self) -> list[str]:
        notes = []
        if not self.are_bytes and self.full_scale > 1:
            notes.append(f"Images with more than 8 bits are divided by {self.full_scale:,}.")
        if self.stacks:
            notes.append(f"Only the first frame is used of files such as {self.stacks[0]}.")
        return notes


def read_images(paths: Sequence[Path], size: int | None) -> tuple[Array, list[str]]:
    """Returns the images in these files as [count, channels, height, width], and notes on them.

    They have one channel if all are gray, and else three. They are bytes, or float32 if some have
    more levels than a byte holds. Each is resized to `size` by `size` pixels. With None, images
    that differ in size are refused.
    """
    survey = _Survey()
    for path in paths:
        survey.add(path)
    first = _pixels(paths[0], size, survey)
    needed = (8 + 4 * first.itemsize) * first.size * len(paths)  # with the copies that jobs make
    check_memory(needed, memory_bytes(), "it", "Set dataset.size to shrink the images.")
    images = np.empty((len(paths), *first.shape), first.dtype)
    for index, path in enumerate(paths):
        pixels = _pixels(path, size, survey)
        require(
            pixels.shape == first.shape,
            f"{path} is {pixels.shape[2]}×{pixels.shape[1]}, but {paths[0].name} is "
            f"{first.shape[2]}×{first.shape[1]}. Set dataset.size=32, say, to resize them all.",
        )
        images[index] = pixels
    is_gray = (images == images[:, :1]).all()
    return images[:, :1] if is_gray else images, survey.notes()


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as an image. Mend or remove it.") from error


def _has_deep_colour(image: Image.Image) -> bool:
    """Whether a colour has 16 bits, which only Pillow's plan for decoding the image shows."""
    layouts = (str(tile[3]) for tile in getattr(image, "tile", ()))
    return image.format in ("PNG", "TIFF") and any(";16" in layout for layout in layouts)


def _pixels(path: Path, size: int | None, survey: _Survey) -> Array:
    """Reads one image as [3, height, width], upright and on the survey's background."""
    with _opened(path) as opened:
        image = ImageOps.exif_transpose(opened)
        is_deep = image.mode.startswith("I")
        if is_deep and not survey.are_bytes:
            gray = _resized(Image.fromarray(np.asarray(image).astype(np.float32)), size)
            return np.stack([gray / np.float32(survey.full_scale)] * 3)
        if is_deep:  # `convert` would clip it
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        canvas = Image.new("RGBA", image.size, survey.background)
        image = Image.alpha_composite(canvas, image.convert("RGBA")).convert("RGB")
    pixels = _resized(image, size).transpose(2, 0, 1)
    return pixels if survey.are_bytes else pixels / np.float32(255)


def _resized(image: Image.Image, size: int | None) -> Array:
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR) if size else image)
