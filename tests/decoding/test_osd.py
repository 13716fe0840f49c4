"""Ordered-statistics decoding, against brute force and a slow loop, and as a step of a job."""

import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from support import (
    EXAMPLES,
    SMALL,
    channel_of,
    code_of,
    decoder_of,
    dense,
    encode,
    gbench,
    irregular,
    rows_of,
    tanner,
)
from torch import nn

import gbench as api
from gbench.decoding.code import Code
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import measure
from gbench.decoding.osd.counts import OsdJudge
from gbench.decoding.osd.module import WithOsd
from gbench.store.table import read_csv


def frames_of(code, ebn0_db=0.0, count=300):
    return FrameStream(code, channel_of("awgn", ebn0_db), 0, "test").take(count)


def codewords(code):
    return encode(code, np.array(list(itertools.product([0, 1], repeat=code.k))))


def redundant():
    h = dense(code_of("hamming", 7))
    return Code.from_matrix([*h, h[0] ^ h[1]])


SMALL_CODES = {
    "bch": code_of("bch", 15, 7),
    "redundant": redundant(),
    "irregular": irregular(),
    "two words of checks": code_of("bch", 127, 8),
}


@pytest.mark.parametrize("code", SMALL_CODES.values(), ids=list(SMALL_CODES))
def test_the_full_order_is_maximum_likelihood_frame_by_frame(code):
    frames, words = frames_of(code), codewords(code)
    best = words[(frames.llr.double().numpy() @ words.T).argmin(axis=1)]
    osd = WithOsd(nn.Identity(), code, code.k)
    assert ((osd(frames.llr) < 0).numpy() == best).all()
    fails = (best != frames.bits.numpy()).any(axis=1)
    assert fails.any() and (OsdJudge(osd, code, 20).ml_errors(frames) == fails).all()


def slow_osd(words, llr, soft, order):
    """A bit joins the basis if the codewords take every value on the basis with it."""
    basis = []
    for bit in np.argsort(-np.abs(soft)):
        if len(np.unique(words[:, [*basis, bit]], axis=0)) == 2 ** (len(basis) + 1):
            basis.append(bit)
    near = words[(words[:, basis] != (soft[basis] < 0)).sum(axis=1) <= order]
    return near[(near @ llr).argmin()]


class Misleading(nn.Module):
    def forward(self, llr):
        return llr + 3 * torch.randn(llr.shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("order", range(5))
@pytest.mark.parametrize("inner", [nn.Identity(), Misleading()], ids=["alone", "after"])
def test_each_order_tries_exactly_its_flips(inner, order):
    code = code_of("bch", 31, 6)
    llr, words = frames_of(code, -2.0, 40).llr, codewords(code)
    pairs = zip(llr.double().numpy(), inner(llr).numpy(), strict=True)
    expected = [slow_osd(words, *pair, order) for pair in pairs]
    assert ((WithOsd(inner, code, order)(llr) < 0).numpy() == expected).all()


def test_flips_that_return_to_the_channels_decisions_are_never_pruned():
    code = code_of("hamming", 15)
    llr, words = frames_of(code, -2.0, 60).llr, codewords(code)
    soft = Misleading()(0 * llr)
    pairs = zip(llr.double().numpy(), soft.numpy(), strict=True)
    expected = [slow_osd(words, *pair, 3) for pair in pairs]
    osd = WithOsd(nn.Sequential(nn.Threshold(math.inf, 0), Misleading()), code, 3)
    is_run = osd.runs_on(soft)
    assert ((osd(llr) < 0).numpy() == expected)[is_run].all()


def test_a_codeword_passes_unchanged_and_all_else_becomes_one():
    code, llr = tanner(), frames_of(tanner(), 2.0).llr
    llr[0], inner = 0, decoder_of(code, "minsum")
    before, after = inner(llr), WithOsd(inner, code, 1)(llr.reshape(3, 100, -1)).flatten(0, 1)
    is_done = ~((before < 0).numpy() @ dense(code).T % 2).any(axis=1) & (before != 0).all(1).numpy()
    assert 0 < is_done.sum() < 290 and torch.equal(before[is_done], after[is_done])
    assert after.all() and not ((after < 0).numpy() @ dense(code).T % 2).any()


def test_order_2_has_the_known_error_rate_of_bch_63_45():
    code, count, known = code_of("bch", 63, 45), 40_000, 0.0264
    stream = FrameStream(code, channel_of("awgn", 3.0), 0, "test")
    found = measure(WithOsd(nn.Identity(), code, 2), stream, count).fer.mean
    assert abs(found - known) < 3 * math.sqrt(known * (1 / count + 1 / 200_000))


def test_a_clipped_llr_is_no_evidence_that_another_codeword_is_likelier():
    code = Code.from_matrix([[1, 1, 0], [0, 1, 1]])
    frames = frames_of(code, count=2)
    frames.llr[:] = torch.tensor([[4.0, -3, -3], [3.9, -3, -3]]) * frames.symbols
    judge = OsdJudge(WithOsd(nn.Identity(), code, 1), code, 4.0)
    assert judge.ml_errors(frames).tolist() == [0, 1]


def test_a_job_with_osd_is_measured_bounded_certified_and_exported_with_it():
    line = f"{SMALL} code=bch code.n=31 code.k=16 decoder.T=1 test.frames=2000 certify=true"
    gbench(f"{line} post=none,osd name=x")
    plain, osd = rows_of("x")
    decoders = [api.load_job(row["job_id"]) for row in (plain, osd)]
    assert all(map(torch.equal, *(each.parameters() for each in decoders)))
    code = code_of("bch", 31, 16)
    frames = frames_of(code, 2.0, 2000)
    before, after = ((each(frames.llr) < 0).numpy() for each in decoders)
    assert float(osd["post_share"]) == (before @ dense(code).T % 2).any(axis=1).mean()
    assert float(osd["test_fer"]) == (after != frames.bits.numpy()).any(axis=1).mean()
    assert float(osd["certified_test_fer"]) < 0.5 * float(plain["certified_test_fer"])

    assert plain["bound"] and not osd["bound"] and not plain["post_share"]
    kappa = (32 * int(osd["n_params"]) * math.log(2) + math.log(31 / 0.05)) / 1e6
    gbench("bound code=bch code.n=31 code.k=16 decoder.T=1 m=1e6 post=osd name=b")
    assert float(rows_of("b")[0]["bound_light_cone"]) == pytest.approx(math.sqrt(kappa / 2))

    gbench("verify x")
    gbench("export x")
    facts = json.loads(Path("runs/x/export", osd["job_id"], "decoder.json").read_text())
    assert facts["steps_after"] == [{"name": "osd", "order": 2}]

    points = "channel.ebn0_db=2 baselines=none frame_errors=20 threads=1"
    gbench(f"curve x {points}")
    stored = read_csv(Path("runs/x/curve.csv"))
    gbench(f"curve x {points} post=osd")
    added = read_csv(Path("runs/x/curve.csv"))
    assert stored[0]["frames"] < stored[1]["frames"] == added[0]["frames"]
    assert 0 < added[0]["post_share"] == stored[1]["post_share"] < 1


@pytest.mark.parametrize("recipe", ["paper", "practical"])
def test_the_transformer_trains_under_each_recipe_and_takes_osd(recipe):
    line = f"{SMALL} decoder=ecct m=2000 train.steps=60 train.lr=0.005 train.batch_size=64"
    gbench(f"{line} test.frames=4000 recipe={recipe} post=none,osd name=x --config-dir {EXAMPLES}")
    alone, osd = rows_of("x")
    assert float(alone["test_error"]) < 0.8 * float(alone["baseline_error"])
    assert float(osd["test_fer"]) < float(alone["test_fer"])


def test_too_much_work_is_refused_with_its_estimate():
    line = f"{SMALL} code=wimax code.n=576 decoder=minsum"
    message = gbench(f"{line} post=osd post.order=4", status=2).err
    assert "1.4e+09 operations" in message and "post.order=3" in message
    assert "at most 4" in gbench(f"{line} post=osd post.order=5", status=2).err
    assert "post=osd" in gbench(f"{line} post.order=1", status=2).err
    gbench(f"{line} name=x")
    assert "operations" in gbench("curve x baselines=ml_lower post.order=4", status=2).err
