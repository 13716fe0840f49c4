"""Stored failures, channel weights, and training for the error floor."""

import collections
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from support import SMALL, channel_of, code_of, decoder_of, dense, gbench, job_folders, rows_of

import gbench as api
from gbench.core import progress
from gbench.core.files import read_json, write_json
from gbench.decoding.floors import training
from gbench.decoding.floors.training import FloorTrainer
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import measure
from gbench.decoding.practical import PracticalTrainer
from gbench.decoding.settings import Training
from gbench.decoding.tuning import tuned_min_sum
from gbench.errors import StopRequested
from gbench.training.checkpoint import Checkpointer

BCH = "code=bch code.n=15 code.k=7 decoder=minsum m=64 test.frames=64 seeds=1 threads=1 name=x"
CURVE = "curve x baselines=none frame_errors=20 max_frames=2000 failures=true threads=1"


def test_stored_frames_fail_again_and_are_sorted_by_their_patterns():
    gbench(BCH)
    out = gbench(f"{CURVE} channel.ebn0_db=3,9 estimator=rare").out
    decoder, h = api.load_job(rows_of("x")[0]["job_id"]), dense(code_of("bch", 15, 7))
    stored, table = np.load("runs/x/failures.npz"), pd.read_csv("runs/x/failures.csv")
    assert not (stored["codewords"] @ h.T % 2).any() and stored["codewords"].any()
    wrong = decoder(torch.tensor(stored["llr"])).numpy() * (1 - 2.0 * stored["codewords"]) <= 0
    assert wrong.any(axis=1).all() and (stored["ebn0_db"] == 3).sum() == 20
    shares = collections.Counter()
    for bits, ebn0_db, share in zip(wrong, stored["ebn0_db"], stored["share"], strict=True):
        shares[ebn0_db, bits.sum(), (h @ bits % 2).sum()] += share
    listed = table.set_index(["ebn0_db", "wrong_bits", "unsatisfied_checks"])["share"].to_dict()
    assert listed == pytest.approx(dict(shares))
    for _, point in table.groupby("ebn0_db"):
        assert point["share"].sum() == pytest.approx(1) and point["share"].is_monotonic_decreasing
    assert "The commonest failures" in out and Path("runs/x/figures/failures.pdf").exists()
    assert "The commonest failures of seed=0 at 9 dB" in Path("runs/x/report.html").read_text()

    frames = Path("runs/x/failures.npz").read_bytes()
    gbench("curve x baselines=none channel.ebn0_db=1 threads=1")
    assert Path("runs/x/failures.1.npz").read_bytes() == frames
    assert "commonest" not in Path("runs/x/report.html").read_text()


def test_counts_that_list_no_failures_are_made_again_and_a_point_may_have_none():
    gbench(f"{BCH} report=false code.k=7,5")
    gbench(f"{CURVE} channel.ebn0_db=3,20 failures=false")
    table = Path("runs/x/curve.csv").read_text()
    for path in (path for job in job_folders() for path in job.glob("curves/*.json")):
        write_json(path, {k: v for k, v in read_json(path).items() if k != "failed"})
    gbench(f"{CURVE} channel.ebn0_db=3,20")
    assert Path("runs/x/curve.csv").read_text() == table
    assert list(collections.Counter(np.load("runs/x/failures.npz")["job_id"]).values()) == [20, 20]


def test_channel_weights_are_counted_in_both_bounds():
    gbench(f"{SMALL} decoder.T=3 decoder.channel_weights=false,true name=x")
    without, weighted = rows_of("x")
    assert int(weighted["n_params"]) - int(without["n_params"]) == 3 * int(without["n"])
    assert (without["theorem_status"], weighted["theorem_status"]) == ("published", "approximate")
    assert float(weighted["bound"]) > float(without["bound"])
    assert float(weighted["bound_light_cone"]) > float(without["bound_light_cone"])


def test_a_floor_needs_the_practical_recipe():
    assert "recipe=practical" in gbench(f"{SMALL} train.floor_db=5", status=2).err


def trained(trainer, steps, checkpoints=None, k=256, **settings):
    """The channel's LLRs saturate with the messages, which makes a high floor."""
    code = code_of("nr", 2 * k, k)
    own = {"schedule": "layered", "bits": 5, "step": 0.35, "share": "protograph"}
    decoder = decoder_of(code, "nnoms", channel_weights=True, **own)
    stream = FrameStream(code, channel_of("awgn", 3.0), 0, "train")
    start = tuned_min_sum(stream, 2000, decoder.config.like_for_like())
    settings = Training(steps=steps, lr=0.03, batch_size=512, **settings)
    trainer(decoder, stream, 2000, settings, start).run(checkpoints or Checkpointer())
    return decoder


def test_mining_lowers_the_floor_that_plain_frames_show():
    decoders = [trained(PracticalTrainer, 125), trained(FloorTrainer, 125, floor_db=5)]
    stream = FrameStream(decoders[0].code, channel_of("awgn", 5.0), 1, "test")
    plain, mined = (measure(each, stream, 3_000_000).fer.total for each in decoders)
    assert stats.binom.cdf(mined, plain + mined, 0.5) < 1e-3


def test_interrupted_mining_resumes_to_the_same_weights(monkeypatch):
    monkeypatch.setattr(training, "STEPS_A_ROUND", 3)
    whole, checkpoints = (
        trained(FloorTrainer, 5, k=20, floor_db=4),
        Checkpointer(Path("checkpoint")),
    )
    asked = itertools.count()

    def is_within_the_second_round():
        return bool(checkpoints.arrays) and next(asked) == 50

    with pytest.raises(StopRequested), progress.watched(is_within_the_second_round):
        trained(FloorTrainer, 5, checkpoints, k=20, floor_db=4)
    resumed = trained(FloorTrainer, 5, Checkpointer(Path("checkpoint")), k=20, floor_db=4)
    assert all(map(torch.equal, whole.parameters(), resumed.parameters()))
