"""The 8-bit and 16-bit kernels, and early stopping that does not wait for slow frames."""

import numpy as np
import pytest
import torch
from support import channel_of, code_of, decoder_of, randomise

from gbench.decoding.code import Code
from gbench.decoding.frames import FrameStream
from gbench.decoding.kernels.integers import ByteMinSum, ShortMinSum
from gbench.decoding.measure import errors_on, frame_errors
from gbench.simd.tables import can_look_up

BYTES = ByteMinSum if can_look_up() else ShortMinSum


def random_code(rng):
    """Checks of degree 1 to 12, so that some are written out and some are not."""
    n = int(rng.integers(13, 70))
    matrix = np.zeros((int(rng.integers(3, n // 2)), n), int)
    for row in matrix:
        row[rng.choice(n, rng.integers(1, 13), replace=False)] = 1
    matrix[rng.integers(len(matrix), size=n), np.arange(n)] |= ~matrix.any(axis=0)
    return Code.from_matrix(matrix)


def with_random_weights(decoder, rng):
    """From 0 to beyond the largest multiplier and the largest bias that leaves any message."""
    limit = decoder.config.quantiser.limit * decoder.config.step
    with torch.no_grad():
        for name, usual, extreme in (("scale", 1.3, 9), ("offset", 0.2 * limit, 1.5 * limit)):
            weight = decoder.weights[name]
            tops = rng.choice([0, usual, extreme], weight.shape, p=[0.05, 0.8, 0.15])
            weight.copy_(torch.from_numpy(tops * rng.random(weight.shape)))
    return decoder


@pytest.mark.parametrize("schedule", ["flooding", "layered"])
@pytest.mark.parametrize("seed", range(28))
def test_outputs_are_the_references_for_random_codes_weights_and_widths(seed, schedule):
    rng, bits = np.random.default_rng(seed), [2, 3, 4, 5, 5, 6, 8][seed % 7]
    code, step = random_code(rng), float(rng.choice([0.25, 0.3, 1.0]))
    settings = {"bits": bits, "step": step, "share": str(rng.choice(["none", "degree", "all"]))}
    decoder = decoder_of(code, "nnoms", int(rng.integers(1, 12)), schedule=schedule, **settings)
    with_random_weights(decoder, rng)
    # Each frame has its own loudness: some are nearly all 0, and some saturate everywhere.
    frames, limit = int(rng.integers(1, 200)), decoder.config.quantiser.limit * step
    llr = rng.normal(1, 0.7, (frames, code.n)) * limit * rng.choice([0.05, 0.5, 50], (frames, 1))
    llr = torch.from_numpy(llr * rng.choice([-1, 1, 1], (frames, 1))).float()
    for early_stop in (False, True):
        with torch.no_grad():
            assert torch.equal(decoder(llr, early_stop), decoder.reference(llr, early_stop))


@pytest.mark.parametrize(
    ("schedule", "bits", "checks", "rule"),
    [
        ("layered", 5, 12, BYTES),
        ("layered", 6, 12, ShortMinSum),
        ("flooding", 5, 7, BYTES),
        ("flooding", 5, 8, ShortMinSum),
        ("flooding", 4, 17, BYTES),
        ("flooding", 4, 18, ShortMinSum),
    ],
)
def test_the_largest_sums_fit_the_numbers_chosen(schedule, bits, checks, rule):
    """Bit 0 is in every check, and every message to it is at the limit."""
    code = Code.from_matrix(np.hstack([np.ones((checks, 1), int), np.eye(checks, dtype=int)]))
    decoder = decoder_of(code, "minsum", 4, schedule=schedule, bits=bits, scale=7.0)
    signs = np.random.default_rng(0).choice([-1, 1], (100, code.n), p=[0.2, 0.8])
    llr = 100 * torch.from_numpy(np.vstack([signs, -signs, 1 + 0 * signs, -1 + 0 * signs])).float()
    expected, sizes = decoder.reference(llr), decoder.config.quantiser
    assert decoder.kernels.decoding.rule.parts() == rule(1, 1, 1, 1).parts()
    assert expected.max() == -expected.min() == sizes.sum_limit * sizes.step
    assert torch.equal(decoder(llr), expected)


@pytest.mark.parametrize("bits", [None, 5, 7])
def test_slow_frames_that_are_left_behind_are_counted_as_if_waited_for(bits):
    code = code_of("wimax", 576, rate="1/2")
    decoder = randomise(decoder_of(code, "nnoms", 12, schedule="layered", bits=bits), eighths=True)
    with torch.no_grad():
        decoder.weights["scale"].fill_(0.75)
        decoder.weights["offset"].fill_(0)
    stream = FrameStream(code, channel_of("awgn", 2.2), 0, "test")
    frames, kernels, calls = stream.take(700), decoder.kernels, []
    counting = kernels._count_errors
    kernels._count_errors = lambda *given: calls.append(counting(*given)) or calls[-1]
    found = frame_errors([decoder], stream, 0, 700, early_stop=True)[0]
    with torch.no_grad():
        alone = torch.cat([decoder(llr, early_stop=True) for llr in frames.llr.split(1)])
        assert torch.equal(decoder(frames.llr, early_stop=True), alone)
    expected = errors_on(decoder, code, frames, early_stop=True)
    assert sum(calls) > 10 and found[0].any()
    assert (found[0] == expected[0]).all() and found[1] == pytest.approx(expected[1], abs=1e-6)


def test_weights_that_are_not_numbers_give_no_messages():
    decoder = decoder_of(code_of("tanner"), "nnoms", 2, schedule="layered", bits=5)
    llr = torch.full((3, 155), 2.0)
    with torch.no_grad():
        decoder.weights["scale"].fill_(torch.nan)
        assert not can_look_up() or torch.equal(decoder(llr), llr)


@pytest.mark.parametrize("bits", [None, 5, 7])
@pytest.mark.parametrize("frames", [1, 63, 700])
@pytest.mark.parametrize("channel", [{"ebn0_db": 2.5}, {"p": 0.35}], ids=["awgn", "bec"])
def test_refilled_lanes_give_each_frame_what_it_gets_alone(channel, frames, bits):
    """Erasures leave totals of 0 in words that meet every check. Some frames never end."""
    code = code_of("tanner")
    decoder = decoder_of(code, "minsum", 7, schedule="layered", bits=bits, offset=0.5)
    llr = FrameStream(code, channel_of("bec" if "p" in channel else "awgn", **channel), 0, "x")
    llr, kernels, calls = llr.take(frames).llr, decoder.kernels, []
    refilling = kernels._decode_refilling
    kernels._decode_refilling = lambda *given: calls.append(refilling(*given))
    assert torch.equal(decoder(llr, early_stop=True), decoder.reference(llr, early_stop=True))
    assert calls


@pytest.mark.parametrize("early_stop", [False, True])
@pytest.mark.parametrize("n", [96, 104, 100])
def test_an_output_too_large_for_the_cache_is_that_of_small_batches(n, early_stop):
    code = code_of("regular", n, d_v=2, d_c=4)
    decoder = decoder_of(code, "minsum", 3, schedule="layered", bits=5, offset=0.5)
    llr = 2 + 2 * torch.randn(11_001, n)
    in_parts = torch.cat([decoder(part, early_stop) for part in llr.split(1000)])
    assert llr.numel() > 2**20 and torch.equal(decoder(llr, early_stop), in_parts)
