"""Describes a built-in decoder in few bits.

A description holds how weights are shared, the step between levels, and each weight's level
above its initial value. The code and the decoder's other settings are fixed before any data is
drawn. In fixed point, the exported integers follow from the described weights.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from gbench.certificates.compression.description import Reader, Writer
from gbench.certificates.problem import DescriptionCode
from gbench.core import progress
from gbench.decoding.decoders.message_passing import LearnedMessagePassing, MessagePassing
from gbench.decoding.decoders.module import Decoder
from gbench.decoding.frames import FrameStream
from gbench.decoding.settings import Training
from gbench.decoding.training import Trainer
from gbench.training.checkpoint import Checkpointer

# A description names a sharing by its place in one of these lists, so neither may change.
_BY_EDGE = ("none", "iterations", "edges", "all")
_BY_LABEL = (("own", False), ("own", True), ("edges", False), ("all", False))
_FINENESSES = 8  # the step is 2^-fineness
_TUNING_FRAMES = 50_000
_TUNING_VALUES = 2**26


def _sharings(spec: MessagePassing) -> list[MessagePassing]:
    """Returns a copy of `spec` for each way of sharing weights that a description can name.

    A decoder with no learned weights gives just `spec`.
    """
    if not isinstance(spec, LearnedMessagePassing):
        return [spec]
    if spec.share in _BY_EDGE:
        return [spec.changed(share=share, recurrent=False) for share in _BY_EDGE]
    return [
        spec.changed(share=share.replace("own", spec.share), recurrent=recurrent)
        for share, recurrent in _BY_LABEL
    ]


def encode(decoder: Decoder, spec: MessagePassing, fineness: int) -> bytes:
    """Returns the decoder's description: its way of sharing weights, `fineness`, and its weights.

    Each weight is written as its change from the initial value, rounded to steps of 2^-fineness.
    The decoder's settings must be among `_sharings(spec)`.
    """
    writer, initial = Writer(), decoder.config.build(decoder.code)
    if decoder.weights:
        sharings = [sharing.dump() for sharing in _sharings(spec)]
        writer.choice(sharings.index(decoder.config.dump()), len(sharings))
        writer.choice(fineness, _FINENESSES)
    for name, weight in decoder.weights.items():
        if weight.numel():
            levels = (weight - initial.weights[name]).detach() * 2**fineness
            writer.integers(levels.round().long().numpy())
    return writer.finish()


@torch.no_grad()
def _averaged_into(variant: Decoder, decoder: Decoder) -> bool:
    """Sets each weight of `variant` to the mean of the weights of `decoder` that it stands for.

    Returns True, or False if `variant` has separate weights where `decoder` shares one. Some of its
    weights may then have been set already.
    """
    for name, weight in variant.weights.items():
        source = decoder.weights[name]
        if any(
            own not in (1, other) for own, other in zip(weight.shape, source.shape, strict=True)
        ):
            return False
        if source.numel():
            weight.copy_(source.sum_to_size(weight.shape) * (weight.numel() / source.numel()))
    return True


@dataclass
class MessagePassingCode(DescriptionCode):
    """The prefix code that writes a message-passing decoder's weights in few bits, and reads them.

    `trained()` gives the decoder, which was trained on the first m frames of `training`.
    """

    spec: MessagePassing
    trained: Callable[[], Any]
    training: FrameStream
    m: int
    with_post: Callable[[nn.Module], nn.Module] = lambda decoder: decoder

    def candidates(self) -> Iterator[bytes]:
        """Yields descriptions of the trained decoder, and of copies that share more weights.

        Each comes at eight steps of rounding. A copy is described with the averaged weights, and
        again after some more training on the training frames.
        """
        decoder, stream = self.trained().core(), self.training
        spec, code = decoder.config, decoder.code
        tuning = Training(steps=600, lr=0.02, batch_size=256, milestones=(400,))
        frames = None
        for index, shared in enumerate(_sharings(spec)):
            variant = shared.build(code)
            if not _averaged_into(variant, decoder):
                continue
            own = variant.config
            if spec.sharing != own.sharing or spec.iterations_apart != own.iterations_apart:
                count = min(self.m, _TUNING_FRAMES, _TUNING_VALUES // code.n)
                frames = frames or stream.take(count)
                # The means are kept too: tuning on the cross-entropy can undo a better loss.
                yield from (encode(variant, spec, fineness) for fineness in range(_FINENESSES))
                with progress.portion(index / 8, (index + 1) / 8):
                    Trainer(variant, code, frames, tuning, stream.seed).run(Checkpointer())
            yield from (encode(variant, spec, fineness) for fineness in range(_FINENESSES))

    @torch.no_grad()
    def decode(self, description: bytes) -> nn.Module:
        """Builds the described decoder, followed by the job's post-processing step."""
        reader, fineness, spec = Reader(description), 0, self.spec
        if spec.weight_kinds():
            sharings = _sharings(spec)
            spec = sharings[reader.choice(len(sharings))]
            fineness = reader.choice(_FINENESSES)
        decoder = spec.build(self.training.code)
        for weight in decoder.weights.values():
            if weight.numel():
                weight += torch.from_numpy(reader.integers(tuple(weight.shape))) / 2**fineness
        reader.finish()
        decoder.clamp_weights()
        return self.with_post(decoder)

    def bits(self, description: bytes) -> int:
        """Returns the description's length in bits, or 0 for a decoder with no weights."""
        return super().bits(description) if self.spec.weight_kinds() else 0
