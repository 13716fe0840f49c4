"""Frames with known answers, against which to check another implementation of a decoder."""

import dataclasses

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gbench.decoding.decoders.module import Core
from gbench.decoding.decoders.schedules import Reference
from gbench.decoding.frames import Frames, FrameStream
from gbench.decoding.kernels.noise import BLOCK
from gbench.decoding.measure import errors_on

_OF_EACH_KIND = 8
_MOST_STEPS = 24  # of 1 dB


def _passing_and_failing(decoder: Core, stream: FrameStream) -> tuple[Frames, Frames]:
    """Returns up to eight frames that the decoder gets right, and up to eight that it gets wrong.

    Where the stream gives too few of a kind, any Eb/N0 is moved in steps of 1 dB to find more.
    """

    def some(fails: bool) -> Frames:
        parts, ebn0_db, channel = list[Frames](), stream.channel.number("ebn0_db"), stream.channel
        for step in range(_MOST_STEPS):
            if ebn0_db is not None:
                moved = np.clip(ebn0_db + (-step if fails else step), -100, 100)
                channel = channel.changed(ebn0_db=float(moved))
            frames = dataclasses.replace(stream, channel=channel).take(BLOCK // 4, step)
            rows = np.flatnonzero((errors_on(decoder, stream.code, frames)[0] > 0) == fails)
            rows = rows[: _OF_EACH_KIND - sum(map(len, parts))]
            parts.append(Frames(frames.llr[rows], frames.symbols[rows]))
            if sum(map(len, parts)) == _OF_EACH_KIND:
                break
        return Frames.joined(parts)

    return some(False), some(True)


@torch.no_grad()
def testbench(decoder: Core, stream: FrameStream) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the tables of test_vectors.csv and trace.csv, for checking another implementation.

    The first has each bit's input and output for up to eight frames that decode and eight that
    fail. The second has each edge's message and its bit's total at each iteration, for the first
    frame of each kind. In fixed point, the values are whole numbers of steps.
    """
    passing, failing = _passing_and_failing(decoder, stream)
    frames, code, sizes = Frames.joined([passing, failing]), decoder.code, decoder.config.quantiser

    def flat(values: Tensor) -> np.ndarray:
        return (values.round().int() if sizes.bits else values).numpy().ravel()

    frame, bit = np.indices(frames.llr.shape).reshape(2, -1) + 1
    vectors = {"frame": frame, "variable": bit, "sent": frames.bits.int().numpy().ravel()}
    vectors["input"] = flat(sizes.enter(frames.llr))
    vectors["output"] = flat(decoder(frames.llr) / sizes.step)
    vectors["fails"] = (frame > len(passing)).astype(int)

    traced = np.unique([0, len(passing) % len(frames)])
    reference = Reference(code, decoder.config, decoder.device)
    weights = decoder.at_places(decoder.effective_weights())
    steps = reference.iterations(weights, sizes.enter(frames.llr[traced].T))
    messages, totals = (torch.stack(x).permute(2, 0, 1) for x in zip(*steps, strict=True))
    place, t, edge = np.indices(messages.shape).reshape(3, -1)
    trace = {"frame": traced[place] + 1, "iteration": t + 1}
    trace |= {"check": code.check[edge] + 1, "variable": code.variable[edge] + 1}
    trace |= {"message": flat(messages), "total": flat(totals[:, :, code.variable])}
    return pd.DataFrame(vectors), pd.DataFrame(trace)
