import math

import numpy as np
import pytest
import torch
from scipy import stats
from support import channel_of, dense, tanner

from gbench.decoding.channels.gaussian import noise_sigma
from gbench.decoding.code import Code
from gbench.decoding.frames import FrameStream


@pytest.fixture(params=["kernel", "torch"])
def draw(request):
    def frames(config, code=None, count=4000):
        stream = FrameStream(code or tanner(), config, 0, "test")
        if request.param == "torch":  # as a user's subclass of the channel draws them
            vars(stream)["_noise"] = None
        return stream.take(count)

    return frames


def agreement(frames):
    return (frames.llr * frames.symbols).double().numpy().ravel()


def assert_share(events, expected):
    assert abs(events.mean() - expected) < 4 * math.sqrt(expected * (1 - expected) / events.size)


def test_sigma():
    assert noise_sigma(0, 1 / 2) == 1
    assert noise_sigma(0, 1 / 3) == pytest.approx(1.224745, abs=1e-6)


def test_uncoded_error_rate_at_0_db(draw):
    uncoded = Code("uncoded", 100, 1, *np.zeros((3, 0), np.int64))
    assert_share(agreement(draw(channel_of("awgn", 0.0), uncoded)) < 0, 0.078650)


def test_awgn_llrs_are_independent_gaussians(draw):
    sigma = noise_sigma(2, 64 / 155)
    values = agreement(draw(channel_of("awgn", 2.0, llr_max=1e4), count=20_000))
    noise = (values * sigma**2 / 2 - 1) / sigma
    assert stats.kstest(noise, "norm").pvalue > 1e-3
    assert_share(np.abs(noise) > 4, 2 * stats.norm.sf(4))
    for lag in (1, 2, 155, 155 * 16, 155 * 512):
        for series in (noise, noise**2):
            assert abs(np.corrcoef(series[lag:], series[:-lag])[0, 1]) < 4 / math.sqrt(noise.size)


def test_rayleigh_matches_the_closed_form_and_its_llrs_are_calibrated(draw):
    values = agreement(draw(channel_of("rayleigh", 5.0)))
    snr = 64 / 155 * 10**0.5
    assert_share(values < 0, (1 - math.sqrt(snr / (1 + snr))) / 2)
    assert_share(values < 0, np.mean(1 / (1 + np.exp(np.abs(values)))))


def test_bsc_and_bec(draw):
    flipped = agreement(draw(channel_of("bsc", p=0.1)))
    assert_share(flipped < 0, 0.1)
    assert np.unique(np.abs(flipped)) == pytest.approx(math.log(9), rel=2e-4)
    erased = agreement(draw(channel_of("bec", p=0.3)))
    assert_share(erased == 0, 0.3)
    assert set(erased) == {0, 20}
    assert set(agreement(draw(channel_of("bsc", p=0.0)))) == {20}
    assert set(agreement(draw(channel_of("bec", p=1.0)))) == {0}


def test_frames_are_random_codewords_with_clipped_llrs(draw):
    frames = draw(channel_of("awgn", 8.0, llr_max=6.0))
    bits = (frames.symbols < 0).numpy().astype(int)
    assert not (bits @ dense(tanner()).T % 2).any()
    assert len(np.unique(bits, axis=0)) == len(bits)
    assert np.abs(bits.mean(axis=0) - 0.5).max() < 0.04
    assert frames.llr.abs().max() == 6


def test_punctured_bits_carry_nothing(draw):
    code = Code.from_shifts("qc", np.array([[0, 1, 2, 3], [3, 1, 0, 2]]), 5, [1])
    silent = (draw(channel_of("awgn", 2.0), code).llr == 0).all(dim=0)
    assert silent.nonzero().flatten().tolist() == [5, 6, 7, 8, 9]


def test_streams_are_nested_and_apart():
    def llr(seed, name, count):
        return FrameStream(tanner(), channel_of("awgn", 2.0), seed, name).take(count).llr

    assert llr(0, "train", 1025).shape == (1025, 155)
    assert torch.equal(llr(0, "train", 1025)[:37], llr(0, "train", 37))
    everything = torch.cat([llr(0, "train", 600), llr(0, "test", 600), llr(1, "train", 600)])
    assert len(everything.unique(dim=0)) == 1800
