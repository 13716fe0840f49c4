"""Times pieces of work on request, with whichever gbench is first on the path.

`benchmarks.released` runs this file twice, once for each version. A line of input names a piece of
work, and the answer is its seconds a frame and a digest of its results.
"""

import hashlib
import importlib
import importlib.util
import itertools
import sys
from functools import cache, partial

import torch
from timing import timer

from gbench.decoding.channels.gaussian import Awgn
from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.frames import FrameStream
from gbench.decoding.settings import Training
from gbench.decoding.training import Trainer

_HAS_CURVES = importlib.util.find_spec("gbench.decoding.curves") is not None
simulate = importlib.import_module(
    "gbench.decoding." + ("curves.simulation" if _HAS_CURVES else "curve")
).simulate


def _as_if_trained(decoder):
    """Weights near tuned min-sum's, and all different, so that no shortcut for equal ones helps."""
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for name, weight in sorted(decoder.weights.items()):
            weight.uniform_(*((0.8, 1.0) if name == "scale" else (0.1, 0.5)), generator=generator)
    return decoder


def decoding(bits=None, early_stop=False, trained=False, schedule="layered"):
    code = CodeSpec.named("wimax", n=576, rate="1/2").code
    settings = {"T": 10, "schedule": schedule, "bits": bits}
    if trained:
        decoder = _as_if_trained(DecoderSpec.named("nnoms", **settings).build(code))
    else:
        decoder = DecoderSpec.named("minsum", offset=0.5, **settings).build(code)
    llr = FrameStream(code, Awgn(ebn0_db=2.5), 0, "benchmark").take(2048).llr
    return len(llr), torch.no_grad()(lambda: decoder(llr, early_stop=early_stop))


def curve_point(frames=2**17):
    code = CodeSpec.named("nr", k=256, n=512).code
    spec = DecoderSpec.named("nnoms", T=5, schedule="layered", bits=5, share="protograph")
    decoders = {"trained": _as_if_trained(spec.build(code))}
    stream = FrameStream(code, Awgn(ebn0_db=5.0), 0, "benchmark")

    def work():
        *_, last = simulate(decoders, stream, 100, frames, True)
        return torch.tensor([last["trained"].frames, last["trained"].half_bits])

    return frames, work


def training_step(kind="nnms", batch=128):
    code = CodeSpec.named("tanner").code
    decoder = DecoderSpec.named(kind).build(code)
    frames = FrameStream(code, Awgn(ebn0_db=2.0), 0, "benchmark").take(4096)
    trainer = Trainer(decoder, code, frames, Training(steps=0, lr=0.01, batch_size=batch), 0)
    steps = itertools.count()
    for step in itertools.islice(steps, 50):  # so that the digest shows any change in a gradient
        trainer.step(step)
    weights = decoder.weights["output_edge"].detach()

    def work():
        trainer.step(next(steps))
        return weights

    return batch, work


WORK = {
    "5 bits": partial(decoding, 5),
    "5 bits, early stop": partial(decoding, 5, early_stop=True),
    "5 bits, trained": partial(decoding, 5, trained=True),
    "6 bits": partial(decoding, 6),
    "float": decoding,
    "float, early stop": partial(decoding, early_stop=True),
    "float, trained": partial(decoding, trained=True),
    "float, flooding": partial(decoding, schedule="flooding"),
    "curve point": curve_point,
    "training step": training_step,
    "NBP training step": partial(training_step, "nbp"),
}


@cache
def _prepared(name):
    frames, work = WORK[name]()
    return frames, hashlib.sha256(work().numpy().tobytes()).hexdigest(), timer(work)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for line in sys.stdin:
        frames, digest, timed = _prepared(line.strip())
        print(timed() / frames, digest, flush=True)
