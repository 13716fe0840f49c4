"""Chooses min-sum's one scale and one offset on training frames: the honest baseline."""

import functools
import itertools
from typing import Any

import torch

from gbench.core import progress
from gbench.decoding.decoders.min_sum import TunedMinSum
from gbench.decoding.decoders.module import Decoder
from gbench.decoding.frames import FrameStream
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.measure import measure

_Point = tuple[float, float]

# Where the frames cannot tell two points apart, the earlier wins: first the usual scale of ¾.
_SCALES = (0.75, 0.875, 1.0, 0.625, 0.5, 0.375)
_SMALL_SCALES = (0.25, 0.125, 0.0625)  # for a bit with many checks, which repeat each other
_OFFSETS = (0.0, 0.25, 0.5, 1.0)
_STEPS = ((1 / 16, 1 / 8), (1 / 32, 1 / 16))
# Trading scale for offset changes little, so the search also moves along that valley.
_MOVES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1))
_MOST_MESSAGES = 4e8  # for one trial
_MOST_BYTES = 2**27  # of the frames, which are kept between trials


def tuned_min_sum(stream: FrameStream, m: int, like: dict[str, Any]) -> Decoder:
    """Returns a min-sum decoder with one scale and one offset, tuned on the stream's frames.

    It uses at most the first m, and `like` gives its other settings, such as T. It seeks the least
    FER if errors are counted on the information bits, and otherwise the least BER. A grid on some
    of the frames gives the start of a local search on all of them.
    """
    code = stream.code
    decoder = TunedMinSum.named("tuned_minsum", **like).build(code)
    most = min(_MOST_MESSAGES / (code.edges * decoder.config.T), _MOST_BYTES / (4 * code.n))
    frames = min(m, max(BLOCK, int(most)))
    blocks = [stream.block(index) for index in range(-(-frames // BLOCK))]

    @torch.no_grad()
    def move_to(point: _Point) -> None:
        for name, value in zip(("scale", "offset"), point, strict=True):
            decoder.weights[name].fill_(value)

    @functools.cache
    def errors(point: _Point, count: int = frames) -> tuple[float, float]:
        move_to(point)
        with progress.portion(0, 0):
            found = measure(decoder, stream, count, blocks=blocks)
        return found.fer.mean if code.information_only else 0.0, found.ber.mean

    few = min(frames, max(2 * BLOCK, frames // 8))
    scales = [*_SCALES, *(x for x in _SMALL_SCALES if x * code.d_v >= 4)]
    best = min(itertools.product(scales, _OFFSETS), key=lambda point: errors(point, few))
    for done, (across, up) in enumerate(_STEPS, start=1):
        while True:
            near = [(best[0] + i * across, best[1] + j * up) for i, j in _MOVES]
            allowed = [point for point in near if 0 < point[0] <= 1.25 and 0 <= point[1] <= 4]
            if (better := min([best, *allowed], key=errors)) == best:
                break
            best = better
        progress.advance(done / len(_STEPS))
    move_to(best)
    return decoder.eval()
