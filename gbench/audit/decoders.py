"""Decoders that are given few frames, so that their gap is as large as training makes it."""

import math
from collections.abc import Iterator

from torch import nn

from gbench.audit.attempt import DELTA, Fit, generator_for, signs
from gbench.bounds import DecoderFacts
from gbench.core.modules import largest_weight
from gbench.decoding.channels.gaussian import Awgn
from gbench.decoding.code import Code
from gbench.decoding.codes.tanner import Tanner
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.facts import decoder_facts
from gbench.decoding.frames import Frames, FrameStream
from gbench.decoding.measure import errors_on, measure
from gbench.decoding.settings import Training
from gbench.decoding.training import Trainer
from gbench.training.checkpoint import Checkpointer

# A decoder, its settings and m. Few weights bring the light-cone bound within the gap's reach.
_CASES: tuple[tuple[str, dict[str, object], int], ...] = (
    ("nnms", {}, 32),
    ("nbp", {}, 32),
    ("minsum", {}, 32),
    ("minsum", {}, 1000),
    ("nnms", {"share": "edges"}, 4000),
    ("nnms", {"T": 1}, 4000),
    ("nnoms", {"share": "all", "schedule": "layered", "bits": 5}, 4000),
)


def decoder_fits(seed: int) -> Iterator[tuple[str, Fit]]:
    """Trains several decoders of the Tanner code, and yields each one's case title and `Fit`."""
    code, channel = Tanner().code, Awgn(ebn0_db=0.0)
    train, test = (FrameStream(code, channel, seed, name) for name in ("train", "test"))
    for name, settings, m in _CASES:
        spec = DecoderSpec.named(name, **settings)
        decoder = spec.build(code)
        if spec.outline(code).descends:
            training = Training(steps=300, lr=0.03, batch_size=32)
            Trainer(decoder, code, train.take(m), training, seed).run(Checkpointer())
        true, seen = measure(decoder, test, 20_000).ber, measure(decoder, train, m).ber.mean
        which = " ".join([name, *(f"{key}={value}" for key, value in settings.items())])
        case = f"Test less train BER: {which} on {m:,} frames of the Tanner code at 0 dB"
        facts = trained_facts(spec, decoder, code, m, channel.llr_max, seen)
        error = math.sqrt(true.variance / true.count)
        yield case, Fit({"": facts}, true.mean - seen, true.mean, standard_error=error)
    case = "True less train BER: nnms, T = 10, 100 frames of pure noise with LLRs of ±2^-16"
    yield case, _tiny_llrs(code, seed)


def trained_facts(
    spec: DecoderSpec, decoder: nn.Module, code: Code, m: int, llr_max: float, train_error: float
) -> DecoderFacts:
    """Returns the facts that a job would give its bounds for this trained decoder."""
    return decoder_facts(
        spec,
        code,
        m=m,
        llr_max=llr_max,
        delta=DELTA,
        train_error=train_error,
        largest_weight=largest_weight(decoder),
    )


def noise_fit(
    spec: DecoderSpec, decoder: nn.Module, code: Code, frames: Frames, llr_max: float, size: str
) -> Fit:
    """Returns the `Fit` of a decoder that was trained on `frames` of noise alone.

    Those say nothing of the codeword, so its true BER is ½.
    """
    seen = float(errors_on(decoder, code, frames)[0].mean())
    facts = trained_facts(spec, decoder, code, len(frames), llr_max, seen)
    return Fit({"": facts}, 0.5 - seen, 0.5, size)


def _tiny_llrs(code: Code, seed: int) -> Fit:
    """Returns the `Fit` of NNMS that has memorised noise, with tiny LLRs.

    Adiga et al.'s logarithm vanishes with w b_λ, but min-sum's decisions ignore the LLRs' scale.
    """
    m, llr_max = 100, 2.0**-16
    w = (1 + 1e-12) / (8 * math.sqrt(m) * code.edges * llr_max)
    spec = DecoderSpec.named("nnms", T=10, w=w)
    decoder, sent = spec.build(code), FrameStream(code, Awgn(ebn0_db=0.0), seed, "train").take(m)
    frames = Frames(signs(generator_for(seed, "tiny LLRs"), m, code.n), sent.symbols)
    training = Training(steps=2500, lr=0.02, batch_size=m)
    Trainer(decoder, code, frames, training, seed).run(Checkpointer())
    return noise_fit(spec, decoder, code, Frames(llr_max * frames.llr, frames.symbols), llr_max, "")
