"""Refuses a curve that a decoder or a baseline cannot give, before any frame is drawn."""

from gbench.decoding.code import Code
from gbench.decoding.curves.formulas import CHANNELS, FORMULAS
from gbench.decoding.curves.settings import Curve
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.osd.settings import OsdSpec
from gbench.errors import require


def check_curve(spec: DecoderSpec, trained_on: Code, curve: Curve) -> None:
    """Raises InputError unless the decoder `spec` and the baselines can give this curve.

    It checks that the channel suits the estimator and the baselines, that any OSD suits the code,
    and that a decoder for the code `trained_on` can take the curve's code, T and early stopping.
    """
    code = curve.code.code if curve.code else trained_on
    _check_channel(curve)
    code.in_symbols(curve.channel.symbol_bits())
    if curve.post:
        curve.post.check(code)
    if {"osd", "ml_lower"} & set(curve.baselines):
        OsdSpec(order=curve.osd_order).check(code)
    if not (curve.code or curve.T or curve.early_stop):
        return
    # These import torch, which planning a plain curve does not need.
    from gbench.decoding.decoders.ensemble_module import EnsembleDecoder
    from gbench.decoding.decoders.protocol import as_decoder
    from gbench.decoding.transfer import transferred

    decoder = spec.new(trained_on)
    stops_early = isinstance(decoder, EnsembleDecoder)
    require(
        as_decoder(decoder).core() is not None or (stops_early and not (curve.code or curve.T)),
        f"decoder={spec.name} is {'an ensemble' if stops_early else 'a module of your own'}, so "
        f"its curve cannot change the code or T{'' if stops_early else ', or stop early'}.",
    )
    require(
        not (curve.code and spec.replaces_h),
        "decoder.checks are those of one code, so this decoder's curve cannot change the code.",
    )
    transferred(decoder, code, curve.T)


def _check_channel(curve: Curve) -> None:
    channel = curve.channel
    require(
        curve.estimator != "rare" or channel.is_plain_awgn,
        "estimator=rare needs BPSK on channel=awgn, with no channel.spread_db.",
    )
    # A user's LLRs need not be true likelihoods, and the formulas know four channels only.
    is_known = channel.origin.source is None and channel.name in CHANNELS
    for name in curve.baselines:
        require(
            is_known or name not in ("ml_lower", *FORMULAS),
            f"baselines={name} is for channel={', '.join(CHANNELS)}, and not for one of your own.",
        )
        require(
            channel.symbol_bits() == 1 or name not in ("ml_lower", "normal_approximation"),
            f"baselines={name} is for BPSK. The bits of a larger symbol are not independent.",
        )
        require(
            name not in FORMULAS or channel.dump().get("coherence", 1) == 1,
            f"baselines={name} needs channel.coherence=1.",
        )
        require(
            name not in FORMULAS or not channel.number("spread_db"),
            f"baselines={name} needs one Eb/N0 at each point. Add channel.spread_db=0.",
        )
