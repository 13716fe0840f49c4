"""Streams frames through decoders and counts each frame's errors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from gbench.decoding.decoder import Decoder
from gbench.decoding.frames import Frames, FrameStream
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.threads import spread
from gbench.stats import Moments

# [decoders, 2, frames]: each frame's share of wrong bits, and its mean |output - bit|.
Errors = NDArray[np.float64]

_CHUNK_EDGE_ITERATIONS = 2**27  # about a tenth of a second
_REFERENCE_VALUES = {"cpu": 2**23, "cuda": 2**28}  # in the reference's largest tensor


def chunk_frames(decoder: Decoder) -> int:
    """How many frames are counted at a time: whole blocks, whatever the thread count."""
    work = decoder.code.edges * decoder.config.T * BLOCK
    return BLOCK * int(np.clip(_CHUNK_EDGE_ITERATIONS // work, 16, 128))


def frame_errors(
    decoders: Sequence[Decoder],
    stream: FrameStream,
    start: int,
    count: int,
    *,
    early_stop: bool = False,
    device_noise: bool = False,
) -> Errors:
    """The errors of `count` frames from frame `start`, a multiple of the block size.

    With `device_noise`, decoders on a GPU get frames that were drawn there.
    """
    first, device = start // BLOCK, decoders[0].device
    if device.type == "cpu" and all(decoder.is_fused for decoder in decoders):
        weights = [d.cpu_kernels.unshared(d.named_weights()) for d in decoders]
        errors, n = np.empty((len(decoders), 2, count)), stream.code.n

        def run(offsets: Sequence[int]) -> None:
            for offset in offsets:
                block = stream.block(first + offset // BLOCK)
                for row, decoder, flat in zip(errors, decoders, weights, strict=True):
                    counts = decoder.cpu_kernels.count_errors(
                        flat, block, count - offset, early_stop
                    )
                    np.divide(counts, n, out=row[:, offset : offset + BLOCK], dtype=np.float64)

        spread(run, range(0, count, BLOCK))
        return errors

    if device_noise and device.type != "cpu":
        frames = stream.draw_on(device, count, first)
    else:
        frames = stream.take(count, first).to(device)
    return np.stack([errors_on(decoder, frames, early_stop) for decoder in decoders])


@torch.no_grad()
def errors_on(decoder: Decoder, frames: Frames, early_stop: bool = False) -> NDArray[np.float64]:
    """[2, frames]. An output of exactly 0 is half an error, whichever bit was sent."""
    code = decoder.code
    values = code.n_checks * code.d_c**2 + code.edges * code.d_v
    size = max(1, _REFERENCE_VALUES[decoder.device.type] // values)
    parts = []
    for llr, symbols in zip(frames.llr.split(size), frames.symbols.split(size), strict=True):
        agreement = decoder(llr, early_stop) * symbols
        hard = ((1 - agreement.sign()) / 2).sum(dim=1)
        parts.append(torch.stack([hard, torch.sigmoid(-agreement).sum(dim=1)]))
    return (torch.cat(parts, dim=1).cpu().double() / code.n).numpy()


def stream_errors(
    decoders: Sequence[Decoder], stream: FrameStream, frames: int, *, device_noise: bool = False
) -> Iterator[Errors]:
    size = chunk_frames(decoders[0])
    for start in range(0, frames, size):
        count = min(size, frames - start)
        yield frame_errors(decoders, stream, start, count, device_noise=device_noise)


@dataclass
class Measurement:
    """Per-frame statistics of a decoder, and of a baseline on the same frames."""

    ber: Moments
    fer: Moments
    soft: Moments
    baseline: Moments
    paired: Moments  # the decoder's BER less the baseline's


def measure(
    decoder: Decoder,
    stream: FrameStream,
    frames: int,
    baseline: Decoder | None = None,
    *,
    device_noise: bool = False,
    between_chunks: Callable[[], None] = lambda: None,
) -> Measurement:
    """Without a `baseline`, the decoder is its own."""
    decoders = [decoder] if baseline is None else [decoder, baseline]
    totals = [Moments()] * 5
    for errors in stream_errors(decoders, stream, frames, device_noise=device_noise):
        (ber, soft), base = errors[0], errors[-1, 0]
        series = (ber, ber > 0, soft, base, ber - base)
        totals = [total + Moments.of(new) for total, new in zip(totals, series, strict=True)]
        between_chunks()
    return Measurement(*totals)
