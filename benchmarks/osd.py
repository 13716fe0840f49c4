"""Ordered-statistics decoding of order 2, against belief propagation on the same frames."""

from torch import nn

from benchmarks.decoders import code_of, decoder_of, decoding, rate_of
from benchmarks.timing import ratio, report
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.frames import FrameStream
from gbench.decoding.osd.settings import OsdSpec

_FRAMES = 4096


def against_bp() -> None:
    for n, k, ebn0_db in ((63, 45, 3.0), (63, 45, 4.0), (127, 64, 2.0)):
        code = code_of("bch", n=n, k=k)
        channel = ChannelSpec.named("awgn", ebn0_db=ebn0_db)
        frames = FrameStream(code, channel, 0, "bench").take(_FRAMES)
        osd = OsdSpec(order=2).after(nn.Identity(), code)
        found = ratio(decoding(decoder_of(code, "bp", T=5), frames), decoding(osd, frames))
        rates = f"{rate_of(_FRAMES, found.second_s)} against {rate_of(_FRAMES, found.first_s)}"
        report(f"OSD-2 / BP at T = 5, BCH({n},{k}), {ebn0_db:g} dB", found, f"{rates} frames/s")
