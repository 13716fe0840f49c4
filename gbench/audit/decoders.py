"""Decoders that are given few frames, so that their gap is as large as training makes it."""

from collections.abc import Iterator, Sequence

from gbench.audit.trial import DELTA, Trial
from gbench.bounds import DecoderFacts
from gbench.bounds.catalogue import Bound
from gbench.checkpoint import Checkpointer
from gbench.decoding.code import build_code
from gbench.decoding.config import ChannelConfig, CodeConfig, DecoderConfig
from gbench.decoding.decoder import Decoder
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import measure
from gbench.decoding.training import Schedule, Trainer

_M = 32


def decoder_trials(bounds: Sequence[Bound], seed: int) -> Iterator[Trial]:
    code, channel = build_code(CodeConfig("tanner")), ChannelConfig("awgn", 0.0)
    train, test = (FrameStream(code, channel, seed, name) for name in ("train", "test"))
    for config in (DecoderConfig("nnms"), DecoderConfig("nbp"), DecoderConfig("minsum")):
        decoder, w = Decoder(code, config), config.w if config.trained else None
        if config.trained:
            Trainer(decoder, train.take(_M), Schedule(300, 0.03, _M), seed).run(Checkpointer())
        true = measure(decoder, test, 20_000).ber
        gap = true.mean - measure(decoder, train, _M).ber.mean
        facts = DecoderFacts(config.kind, code.n, code.d_v, config.T, _M, w, channel.llr_max, DELTA)
        case = f"Test less train BER: {config.kind} on {_M} frames of the Tanner code at 0 dB"
        for bound in bounds:
            if (claimed := bound.score(facts).value) is not None:
                yield Trial(case, bound, claimed, gap, (true.variance / true.count) ** 0.5)
