"""Decoders that memorise frames of noise alone, so that their true BER is ½.

More iterations give each output more weights to overfit with, and so does a larger code. More
frames leave a smaller gap, but catch a claim that falls faster than 1/√m.
"""

import numpy as np
import torch

from gbench.audit.attempt import Fit, signs
from gbench.audit.decoders import noise_fit
from gbench.audit.least_squares import PASSES, least_squares
from gbench.audit.search import Search
from gbench.decoding.channels.gaussian import Awgn
from gbench.decoding.code import Code
from gbench.decoding.codes.tanner import Tanner
from gbench.decoding.decoders.min_sum import Nnms
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.frames import Frames, FrameStream
from gbench.decoding.settings import Training
from gbench.decoding.training import Trainer
from gbench.training.checkpoint import Checkpointer

_LLR_MAX = 20.0
_STEPS = 400
_BATCH = 1024
_BRANCHES = 8
_DEPTH = 5  # of the largest tree. A message goes up it and down again.


def _trained(m: int, iterations: int, generator: torch.Generator) -> Fit:
    """Trains NNMS on m frames of the Tanner code whose LLRs are noise alone.

    The `Fit` has the decoder's facts, and the gap from its train BER to its true BER of ½.
    """
    code, spec = Tanner().code, DecoderSpec.named("nnms", T=iterations)
    seed = int(torch.randint(2**31, (), generator=generator))
    sent = FrameStream(code, Awgn(ebn0_db=0.0), seed, "train").take(m)
    frames, decoder = Frames(_noise(m, code.n, generator), sent.symbols), spec.build(code)
    training = Training(steps=_STEPS, lr=0.03, batch_size=_BATCH, milestones=(_STEPS * 3 // 4,))
    Trainer(decoder, code, frames, training, seed).run(Checkpointer())
    return noise_fit(spec, decoder, code, frames, _LLR_MAX, f"T = {iterations}")


def longer_code(m: int, generator: torch.Generator) -> Fit:
    """Returns the `Fit` of NNMS to m frames of noise alone, on a repetition code of m bits.

    The checks join the bits into a tree. A check on two bits passes its message on, so every output
    can be the same weighted sum of the leaves' LLRs. Least squares fits that sum to the bit that
    was sent.
    """
    n, checks = m, np.arange(m - 1)
    children, parents = checks + 1, checks // _BRANCHES
    code = Code.from_edges("tree", (n - 1, n), np.r_[checks, checks], np.r_[children, parents])
    first_leaf = int(parents[-1]) + 1
    llr, sent = _noise(m, n, generator), signs(generator, m)
    llr[:, :first_leaf] = 0  # erased, since no weight acts on an inner bit's LLR alone
    fitted = least_squares(llr, sent)
    weights = fitted / fitted.abs().max()
    weights[:first_leaf] = 1

    spec = Nnms.named("nnms", T=2 * _DEPTH)
    decoder, upwards = spec.build(code), code.variable == parents[code.check]
    with torch.no_grad():
        decoder.weights["scale"][:, upwards] = weights[children[code.check[upwards]]]
        decoder.weights["output_channel"][:] = weights
    frames = Frames(llr, sent[:, None].expand(m, n))
    return noise_fit(spec, decoder, code, frames, _LLR_MAX, f"n = {n:,}")


def _noise(m: int, n: int, generator: torch.Generator) -> torch.Tensor:
    return torch.randn(m, n, generator=generator).clamp_(-_LLR_MAX, _LLR_MAX)


DECODER_SEARCHES = (
    Search(
        "nnms on noise alone, with ever more iterations",
        sizes=(32, 64, 128, 256),
        limits=f"T = 16, {_STEPS} steps",
        fit=lambda m, generator: _trained(m, m // 16, generator),
    ),
    Search(
        "nnms on noise alone, with ever more frames",
        sizes=(64, 256, 1024, 4096, 16384, 65536),
        limits=f"T = 5, {_STEPS} steps of {_BATCH:,} frames",
        fit=lambda m, generator: _trained(m, 5, generator),
    ),
    Search(
        "nnms on noise alone, with an ever longer repetition code",
        sizes=(128, 256, 512, 1024, 2048, 4096, 8192),
        limits=f"n = 8,192, {PASSES} steps",
        fit=longer_code,
    ),
)
