"""Streams frames through decoders and counts each frame's errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gbench.core import progress
from gbench.core.modules import evaluating
from gbench.core.stats import Histogram, Moments
from gbench.decoding.code import Code
from gbench.decoding.counting import counted
from gbench.decoding.decoders.backends.cpu import CpuKernels
from gbench.decoding.decoders.protocol import as_decoder, bare_core, iterations
from gbench.decoding.frames import Block, Frames, FrameStream
from gbench.decoding.kernels.noise import BLOCK
from gbench.simd.threads import spread

# [decoders, 2, frames]: each frame's share of wrong bits, and its mean |output - bit|.
Errors = NDArray[np.float64]

CPU = torch.device("cpu")
_CHUNK_EDGE_ITERATIONS = 2**27  # about a tenth of a second
_PLAIN_ITERATIONS = 1000  # a module with no core is taken to be as slow as this many
_VALUES_AT_ONCE = {"cpu": 2**23, "cuda": 2**28}  # in a decoder's largest tensor
_MIN_BLOCKS = 2**18  # in bits of a frame: long codes take fewer blocks at a time


def cpu_kernels(decoder: nn.Module) -> CpuKernels | None:
    """Returns the decoder's compiled CPU kernels, if running them is the same as calling it.

    It returns None for a decoder that has none, is wrapped or extended, or whose code has a
    `readout`.
    """
    core = bare_core(decoder)
    kernels = None if core is None or len(core.code.readout) else core.kernels
    return kernels if isinstance(kernels, CpuKernels) else None


def chunk_frames(decoder: nn.Module, code: Code) -> int:
    """Returns how many frames to count at a time: whole blocks, whatever the thread count."""
    work = code.edges * (iterations(decoder) or _PLAIN_ITERATIONS) * BLOCK
    fewest = int(np.clip(_MIN_BLOCKS // code.n, 4, 16))
    return BLOCK * int(np.clip(_CHUNK_EDGE_ITERATIONS // work, fewest, 128))


@torch.no_grad()
def frame_errors(
    decoders: Sequence[nn.Module],
    stream: FrameStream,
    start: int,
    count: int,
    *,
    early_stop: bool = False,
    soft: bool = True,
    device: torch.device = CPU,
    blocks: Sequence[Block] = (),
) -> Errors:
    """Returns each decoder's errors [decoders, 2, count] on `count` frames from number `start`.

    The middle axis has a frame's share of wrong bits, and its soft error as in `errors_on`. Without
    `soft`, it has the first alone. `start` must be a multiple of 512, and the decoders on `device`.
    `blocks` are the stream's first ones, for a caller that goes over them many times.
    """
    first, code = start // BLOCK, stream.code
    errors = np.zeros((len(decoders), 1 + soft, count))
    fused = {
        row: (kernels, kernels.for_decoding(core.effective_weights()))
        for row, decoder in enumerate(decoders)
        if (core := bare_core(decoder)) is not None and (kernels := cpu_kernels(core))
    }

    def run(offsets: Sequence[int]) -> None:
        drawn = None
        for offset in offsets:
            if (index := first + offset // BLOCK) < len(blocks):
                block = blocks[index]
            else:
                block = drawn = stream.block(index, drawn)
            for row, (kernels, flat) in fused.items():
                counts = kernels.count_errors(flat, block, count - offset, early_stop, soft)
                errors[row, :, offset : offset + BLOCK] = counts

    if fused:
        spread(run, range(0, count, BLOCK))
        np.divide(errors, len(code.counted), out=errors)
    if len(fused) < len(decoders):
        frames = stream.take(count, first).to(device)
        for row in set(range(len(decoders))) - fused.keys():
            errors[row] = errors_on(decoders[row], code, frames, early_stop)[: 1 + soft]
    return errors


@torch.no_grad()
def errors_on(decoder: nn.Module, code: Code, frames: Frames, early_stop: bool = False) -> Errors:
    """Decodes the frames, and returns [2, frames]: each one's share of wrong bits and soft error.

    The soft error is the mean probability that the output LLRs give to the wrong value of a bit.
    Both are over `code.counted`. The decoder runs in eval mode, on the frames' device, and with
    `early_stop` it stops at a codeword. An output of exactly 0 is half an error, and NaN a whole
    one.
    """
    output = outputs_on(decoder, code, frames.llr, early_stop)
    agreement = counted(code, output * frames.symbols).nan_to_num(-torch.inf)
    hard = ((1 - agreement.sign()) / 2).sum(dim=1)
    both = torch.stack([hard, torch.sigmoid(-agreement).sum(dim=1)])
    return (both.cpu().double() / len(code.counted)).numpy()


@torch.no_grad()
def outputs_on(decoder: nn.Module, code: Code, llr: Tensor, early_stop: bool = False) -> Tensor:
    """Decodes `llr` [frames, n] to LLRs of that shape, in eval mode and in batches that fit."""
    decodes, parts = as_decoder(decoder), []
    with evaluating(decoder):
        for batch in llr.split(_frames_at_once(decoder, code, llr.device, early_stop)):
            # A subclass's own `forward` need not take `early_stop` until it is asked for.
            parts.append(decodes(batch, early_stop=True) if early_stop else decodes(batch))
            progress.advance()
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def _frames_at_once(decoder: nn.Module, code: Code, device: torch.device, early_stop: bool) -> int:
    """Returns how many frames to decode in one call, so that the decoder's tensors stay small.

    Kernels hold less of each frame than torch does, so they get more.
    """
    core = bare_core(decoder)
    values = code.n_checks * code.d_c**2 + code.edges * code.d_v
    if all(map(_is_compiled, decoder.modules())):
        values = 8 * code.n
    elif core is not None and core.kernels is not None and not early_stop:
        values = 2 * code.edges
    return max(1, _VALUES_AT_ONCE[device.type] // values)


def _is_compiled(part: nn.Module) -> bool:
    """Whether a module, apart from those within it, holds only a few values for each bit."""
    if (core := bare_core(part)) is not None:
        return isinstance(core.kernels, CpuKernels)
    return getattr(
        part, "is_compiled", type(part) in (nn.Identity, nn.ModuleList, nn.ParameterDict)
    )


@dataclass(frozen=True)
class Measurement:
    """Per-frame statistics of a decoder, and of a baseline on the same frames."""

    ber: Histogram  # a frame's share of wrong bits
    fer: Moments  # 1 for a frame with any wrong bit
    soft: Moments  # a frame's mean |output - bit|
    baseline: Moments  # the baseline's BER
    paired: Moments  # the decoder's BER less the baseline's
    baseline_fer: Moments
    paired_fer: Moments

    @classmethod
    def of(cls, own: Errors, baseline: Errors) -> "Measurement":
        """Returns the statistics of two decoders' errors on the same frames.

        Each is [2, frames], as from `errors_on`: the share of wrong bits, and the soft error.
        """
        (ber, soft), baseline_ber = own, baseline[0]
        return cls(
            ber=Histogram.of(ber),
            fer=Moments.of(ber > 0),
            soft=Moments.of(soft),
            baseline=Moments.of(baseline_ber),
            paired=Moments.of(ber - baseline_ber),
            baseline_fer=Moments.of(baseline_ber > 0),
            paired_fer=Moments.of(np.sign(ber) - np.sign(baseline_ber)),
        )

    def __add__(self, other: "Measurement") -> "Measurement":
        return Measurement(**{name: own + vars(other)[name] for name, own in vars(self).items()})


_NO_FRAMES = Measurement.of(np.empty((2, 0)), np.empty((2, 0)))


def measure(decoder: nn.Module, stream: FrameStream, frames: int, **options: Any) -> Measurement:
    """Measures a decoder's error rates on a stream's first `frames`. The BER is `.ber.mean`.

    The `options` are those of `measure_together`.
    """
    return measure_together([decoder], stream, frames, **options)[0]


def measure_together(
    decoders: Sequence[nn.Module],
    stream: FrameStream,
    frames: int,
    *,
    skip: int = 0,
    device: torch.device = CPU,
    blocks: Sequence[Block] = (),
) -> list[Measurement]:
    """Measures the first decoder beside each of the `decoders` as its baseline, in one pass.

    Args:
        decoders: Each maps LLRs [frames, n] to LLRs [frames, n].
        stream: The source of the frames.
        frames: How many of its frames to go through.
        skip: How many of the first frames to leave out.
        device: Where the decoders are.
        blocks: The stream's first blocks, if the caller has drawn them already.

    Returns:
        A measurement for each decoder, so the first has the first decoder as its own baseline.
    """
    totals, size = [_NO_FRAMES] * len(decoders), chunk_frames(decoders[0], stream.code)
    for start in range(skip - skip % BLOCK, frames, size):
        count = min(size, frames - start)
        errors = frame_errors(decoders, stream, start, count, device=device, blocks=blocks)
        kept = errors[:, :, max(0, skip - start) :]
        totals = [x + Measurement.of(kept[0], each) for x, each in zip(totals, kept, strict=True)]
        progress.advance((start + count) / frames)
    return totals
