"""Refuses a curve that a decoder cannot give, before any frame is drawn."""

from gbench.decoding.code import Code
from gbench.decoding.curves.settings import Curve
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.errors import require


def check_curve(spec: DecoderSpec, trained_on: Code, curve: Curve) -> None:
    """Raises InputError unless the decoder can change its code or T, or stop early, as asked."""
    require(
        curve.estimator != "rare" or curve.channel.is_plain_awgn,
        "estimator=rare needs channel=awgn with no channel.spread_db.",
    )
    if not (curve.code or curve.T or curve.early_stop):
        return
    # These import torch, which planning a plain curve does not need.
    from gbench.decoding.decoders.protocol import as_decoder
    from gbench.decoding.transfer import transferred

    decoder = spec.new(trained_on)
    require(
        as_decoder(decoder).core() is not None,
        f"decoder={spec.name} is a module of your own, so its curve cannot change "
        "the code or T, or stop early.",
    )
    transferred(decoder, curve.code.code if curve.code else trained_on, curve.T)
