"""Builds the facts that bounds get about a decoder."""

import math
from collections.abc import Mapping
from typing import Any

from gbench.bounds import DecoderFacts
from gbench.decoding.code import Code
from gbench.decoding.decoders.spec import DecoderSpec


def decoder_facts(
    spec: DecoderSpec,
    code: Code,
    *,
    m: int,
    llr_max: float,
    delta: float,
    train_error: float | None = None,
    largest_weight: float = 0.0,
    post: str | None = None,
) -> DecoderFacts:
    """Returns what the bounds need to know about a decoder on a code.

    Args:
        m: The number of training frames.
        llr_max: The size at which the channel's LLRs are clipped, which is the theorem's b_λ.
        delta: The probability with which a bound may fail.
        train_error: The BER on the training frames, or None before training.
        largest_weight: The largest absolute value of a trained weight.
        post: The name of the step that follows the decoder, if there is one.
    """
    outline = spec.outline(code)
    return DecoderFacts(
        decoder=outline.family,
        n=code.n,
        d_v=code.d_v,
        T=outline.T or 0,
        m=m,
        w=outline.w,
        b_lambda=llr_max,
        delta=delta,
        largest_weight=largest_weight,
        schedule=outline.schedule,
        bits=outline.bits,
        counted_bits=len(code.counted),
        bits_in_view=spec.state_bits(code)
        if post or len(code.readout)
        else spec.bits_in_view(code),
        post=post,
        train_error=train_error,
        channel_weights=outline.channel_weights,
    )


def facts_of_row(row: Mapping[str, Any]) -> DecoderFacts:
    """Returns the facts for a closed-form bound from a row of results, whose empty cells are NaN.

    A report has only the row, since the decoder's code and H may be gone. The other facts, such as
    the training error, keep their defaults.
    """
    return DecoderFacts(
        decoder=row["family"] if isinstance(row["family"], str) else row["decoder"],
        n=int(row["n"]),
        d_v=int(row["d_v"]),
        T=int(row["T"]),
        m=int(row["m"]),
        w=None if math.isnan(row["w"]) else row["w"],
        b_lambda=row["b_lambda"],
        delta=row["delta"],
        channel_weights=bool(row.get("channel_weights") == 1),
        post="osd" if row.get("post") == "osd" else None,
    )
