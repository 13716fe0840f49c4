"""Describes a decoder in few bits, so that it can be certified.

A description holds how weights are shared, the step between levels, and each weight's level
above its initial value. The code, the kind of decoder and T are fixed before any data is drawn.
"""

import dataclasses
import typing
from collections.abc import Callable

import torch

from gbench.bounds.occam import frame_certificate
from gbench.checkpoint import Checkpointer
from gbench.decoding.code import Code
from gbench.decoding.config import DecoderConfig, Share
from gbench.decoding.decoder import Decoder
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import measure
from gbench.decoding.training import Schedule, Trainer
from gbench.description import Reader, Writer
from gbench.stats import Moments

_SHARES: tuple[Share, ...] = typing.get_args(Share)
_FINENESSES = 8  # the step is 2^-fineness
_TUNING = Schedule(steps=600, lr=0.02, batch_size=256, milestones=(400,))
_TUNING_FRAMES = 50_000
_CHOICE_DELTA = 0.05


def encode(decoder: Decoder, fineness: int) -> bytes:
    writer, initial = Writer(), Decoder(decoder.code, decoder.config)
    if decoder.config.trained:
        writer.choice(_SHARES.index(decoder.config.share), len(_SHARES))
        writer.choice(fineness, _FINENESSES)
    for name, weight in decoder.weights.items():
        if weight.numel():
            levels = (weight - initial.weights[name]).detach() * 2**fineness
            writer.integers(levels.round().long().numpy())
    return writer.finish()


@torch.no_grad()
def decode(description: bytes, code: Code, config: DecoderConfig) -> Decoder:
    reader, fineness = Reader(description), 0
    if config.trained:
        config = dataclasses.replace(config, share=_SHARES[reader.choice(len(_SHARES))])
        fineness = reader.choice(_FINENESSES)
    decoder = Decoder(code, config)
    for weight in decoder.weights.values():
        if weight.numel():
            weight += torch.from_numpy(reader.integers(tuple(weight.shape))) / 2**fineness
    reader.finish()
    decoder.clamp_weights()
    return decoder


def compress(
    decoder: Decoder, training: FrameStream, m: int, between: Callable[[], None] = lambda: None
) -> bytes:
    """The description with the best certificate on the first m frames of `training`."""
    candidates = {
        encode(variant, fineness)
        for variant in [decoder, *_more_shared(decoder, training, m, between)]
        for fineness in range(_FINENESSES)
    }
    best, best_value = b"", float("inf")
    for description in sorted(candidates, key=lambda content: (len(content), content)):
        bits = 8 * len(description)
        if frame_certificate(Moments(m), bits, _CHOICE_DELTA) >= best_value:
            break  # this and all longer ones would lose even without an error
        candidate = decode(description, decoder.code, decoder.config)
        errors = measure(candidate, training, m, between_chunks=between).ber
        if (value := frame_certificate(errors, bits, _CHOICE_DELTA)) < best_value:
            best, best_value = description, value
    return best


def _more_shared(
    decoder: Decoder, training: FrameStream, m: int, between: Callable[[], None]
) -> list[Decoder]:
    """Copies that share more weights, each started at the means and fine-tuned."""
    own = decoder.config.share
    shares = [share for share in _SHARES[1:] if share != own and (own == "none" or share == "all")]
    if not decoder.config.trained:
        return []
    frames = training.take(min(m, _TUNING_FRAMES))
    variants = []
    for share in shares:
        variant = Decoder(decoder.code, dataclasses.replace(decoder.config, share=share))
        for name, weight in variant.weights.items():
            source = decoder.weights[name].detach()
            if source.numel():
                weight.data = source.sum_to_size(weight.shape) * (weight.numel() / source.numel())
        Trainer(variant, frames, _TUNING, training.seed).run(Checkpointer(), lambda _: between())
        variants.append(variant)
    return variants
