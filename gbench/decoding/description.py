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
from gbench.decoding.code import Code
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


def _sharings(spec: MessagePassing) -> list[dict[str, Any]]:
    """The changes to the decoder's settings among which a description chooses."""
    if not isinstance(spec, LearnedMessagePassing):
        return [{}]
    if spec.share in _BY_EDGE:
        return [{"share": share, "recurrent": False} for share in _BY_EDGE]
    return [
        {"share": share.replace("own", spec.share), "recurrent": recurrent}
        for share, recurrent in _BY_LABEL
    ]


def encode(decoder: Decoder, job: MessagePassing, fineness: int) -> bytes:
    """The description of `decoder`, which has one of the sharings that the `job`'s allows."""
    writer, initial = Writer(), decoder.config.build(decoder.code)
    if decoder.weights:
        sharings = [job.changed(**changes).dump() for changes in _sharings(job)]
        writer.choice(sharings.index(decoder.config.dump()), len(sharings))
        writer.choice(fineness, _FINENESSES)
    for name, weight in decoder.weights.items():
        if weight.numel():
            levels = (weight - initial.weights[name]).detach() * 2**fineness
            writer.integers(levels.round().long().numpy())
    return writer.finish()


@torch.no_grad()
def decode(description: bytes, code: Code, job: MessagePassing) -> Decoder:
    """The decoder that a description gives."""
    reader, fineness, spec = Reader(description), 0, job
    if job.weights():
        spec = job.changed(**_sharings(job)[reader.choice(len(_sharings(job)))])
        fineness = reader.choice(_FINENESSES)
    decoder = spec.build(code)
    for weight in decoder.weights.values():
        if weight.numel():
            weight += torch.from_numpy(reader.integers(tuple(weight.shape))) / 2**fineness
    reader.finish()
    decoder.clamp_weights()
    return decoder


def candidates(decoder: Decoder, training: FrameStream, m: int) -> Iterator[bytes]:
    """The trained weights, and fine-tuned copies that share more of them, at each fineness."""
    spec, code = decoder.config, decoder.code
    tuning = Training(steps=600, lr=0.02, batch_size=256, milestones=(400,))
    frames = None
    for index, changes in enumerate(_sharings(spec)):
        variant = spec.changed(**changes).build(code)
        if not _averaged_into(variant, decoder):
            continue
        if (
            spec.sharing != variant.config.sharing
            or spec.iterations_apart != variant.config.iterations_apart
        ):
            frames = frames or training.take(min(m, _TUNING_FRAMES, _TUNING_VALUES // code.n))
            # The means are kept too: tuning on the cross-entropy can undo a better loss.
            yield from (encode(variant, spec, fineness) for fineness in range(_FINENESSES))
            with progress.portion(index / 8, (index + 1) / 8):
                Trainer(variant, code, frames, tuning, training.seed).run(Checkpointer())
        yield from (encode(variant, spec, fineness) for fineness in range(_FINENESSES))


@torch.no_grad()
def _averaged_into(variant: Decoder, decoder: Decoder) -> bool:
    """Gives `variant` the means of the weights that it joins. False if it would split any."""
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
    """The `DescriptionCode` of a built-in decoder that was trained on m frames of a stream."""

    spec: MessagePassing
    trained: Callable[[], Any]
    training: FrameStream
    m: int
    with_post: Callable[[nn.Module], nn.Module] = lambda decoder: decoder

    def candidates(self) -> Iterator[bytes]:
        """See `candidates`."""
        return candidates(self.trained().core(), self.training, self.m)

    def decode(self, description: bytes) -> nn.Module:
        """See `decode`."""
        return self.with_post(decode(description, self.training.code, self.spec))

    def bits(self, description: bytes) -> int:
        """A decoder with no weights is the code's only model, and needs none."""
        return super().bits(description) if self.spec.weights() else 0
