"""A curve's speed, with its noise and its counting, against the bare decoder's and under QAM."""

import torch

from benchmarks.decoders import code_of
from benchmarks.timing import ratio, report, timer
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.curves.simulation import simulate
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.frames import FrameStream

_FRAMES = 8192  # in each call of the bare decoder, which is then at its fastest
_CALLS = 16  # a point starts with small batches, so it needs more frames to reach its speed
_CODES = {
    "CCSDS (128,64)": ("ccsds", {"n": 128}),
    "WiMAX (576,288)": ("wimax", {"n": 576}),
    "5G (2064,1024)": ("nr", {"n": 2064, "k": 1024}),
}


def _stream(code, **settings):
    return FrameStream(code, ChannelSpec.named("awgn", ebn0_db=6, **settings), 0, "benchmark")


def _bare(decoder, llr):
    return timer(lambda: all(len(decoder(llr)) for _ in range(_CALLS)))


def _point(decoder, stream):
    return timer(lambda: list(simulate({"": decoder}, stream, _CALLS * _FRAMES, _CALLS * _FRAMES)))


@torch.no_grad()
def points() -> None:
    for title, (name, sizes) in _CODES.items():
        for bits in (None, 5):
            code, settings = code_of(name, **sizes), {"T": 10, "offset": 0.5, "bits": bits}
            decoder = DecoderSpec.named("minsum", schedule="layered", **settings).build(code)
            bare = _bare(decoder, _stream(code).take(_FRAMES).llr)
            bpsk, qam = (_point(decoder, _stream(code, modulation=x)) for x in ("bpsk", "qam64"))
            what = f"{title}, {'5 bits' if bits else 'floating point'}, T = 10"
            report(f"A curve's speed / the bare decoder's, {what}", ratio(bare, bpsk), at_least=0.7)
            report(f"A curve's speed in 64-QAM / BPSK, {what}", ratio(bpsk, qam), at_least=0.5)
