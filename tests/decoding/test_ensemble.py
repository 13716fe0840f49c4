"""`decoder=ensemble`: its choice among the members' outputs, its training and its commands."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from support import channel_of, code_of, decoder_of, dense, encode, gbench, job_folders, rows_of

from gbench import load_job
from gbench.decoding.choosing_checks import train_ensemble
from gbench.decoding.frames import FrameStream
from gbench.decoding.iterations import mean_iterations
from gbench.decoding.measure import measure_together
from gbench.decoding.tuning import tuned_min_sum
from gbench.store.table import read_csv

CODE = code_of("bch", 31, 11)
STREAM = FrameStream(CODE, channel_of("awgn", 2), 5, "unseen")
JOB = "code=bch code.n=15 code.k=7 decoder=ensemble decoder.members=2 decoder.T=4 m=256"
JOB += " test.frames=2000 seeds=1 threads=1 report=false"


@pytest.fixture(scope="module")
def ensemble():
    decoder = decoder_of(CODE, "ensemble", T=10, members=4)
    train_ensemble(decoder, FrameStream(CODE, channel_of("awgn", 2), 0, "train"))
    return decoder


@torch.no_grad()
def test_it_returns_the_likeliest_codeword_of_the_members_that_ran(ensemble):
    llr, members = STREAM.take(400).llr, list(ensemble.members)
    found, later = ensemble(llr).numpy(), 0
    assert any(member.feedback.any() for member in members)
    for received, result in zip(llr.numpy(), found, strict=True):
        words, output = [], received
        for turn, member in enumerate(members + members[1:], start=1):
            pushed = received + member.feedback[0 if words else 1].item() * output.clip(-1, 1)
            soft = member(torch.from_numpy(pushed), early_stop=True).numpy()
            if soft.all() and not (dense(CODE) @ (soft < 0) % 2).any():
                words.append((abs(received)[soft * received < 0].sum(), tuple(np.sign(soft)), turn))
            output = np.array(min(words)[1]) if words else output + soft.clip(-1, 1)
            votes = sum(word == min(words)[1] for _, word, _ in words)
            enough = votes * ensemble.doubt * abs(received).mean()
            if words and (turn >= len(members) or min(words)[0] <= enough):
                break
        assert np.array_equal(np.sign(result), np.sign(output))
        later += bool(words) and min(words)[2] > 1
    assert later > 5


def test_it_comes_near_maximum_likelihood_and_beats_tuned_min_sum(ensemble):
    frames = STREAM.take(4096)
    words = 1 - 2.0 * encode(CODE, np.array(list(itertools.product((0, 1), repeat=CODE.k))))
    best = (words[(frames.llr.numpy() @ words.T).argmax(axis=1)] != frames.symbols.numpy()).any(1)
    tuned = tuned_min_sum(STREAM, 4096, {"T": 10, "schedule": "layered"})
    found = measure_together([ensemble, tuned], STREAM, 4096)[1]
    assert found.fer.mean < 1.3 * best.mean() and found.fer.mean < found.baseline_fer.mean / 2


def test_a_frames_output_does_not_depend_on_its_batch_or_the_backend(ensemble):
    llr = STREAM.take(200).llr
    plain = decoder_of(CODE, "ensemble", T=10, members=4, backend="torch")
    plain.load_state_dict(ensemble.state_dict())
    assert torch.equal(ensemble(llr)[:7], ensemble(llr[:7]))
    assert torch.equal(ensemble(llr[:40]).sign(), plain(llr[:40]).sign())


@pytest.mark.parametrize("own", [{"scale": 0.75}, {"bits": 3, "step": 2}], ids=["float", "ties"])
def test_iterations_are_counted_as_a_slow_loop_counts_them(own):
    llr, h = STREAM.take(100).llr, dense(CODE)
    outputs = [decoder_of(CODE, "minsum", T, **own)(llr).numpy() for T in range(1, 14)]
    stops = [[x[i].all() and not (h @ (x[i] < 0) % 2).any() for x in outputs] for i in range(100)]
    expected = np.mean([[*each[:-1], True].index(True) + 1 for each in stops])
    assert mean_iterations(decoder_of(CODE, "minsum", 13, **own), llr) == expected


def test_a_job_is_certified_drawn_exported_and_loaded():
    gbench(f"{JOB} decoder.bits=null,5 certify=fresh name=x")
    for row in rows_of("x"):
        assert row["backend"] == "fused" and not row.get("bound_light_cone") and not row["bound"]
        assert float(row["test_error"]) < float(row["certificate"]) < 0.1
        assert float(row["test_fer"]) < float(row["tuned_fer"])
    points = "channel.ebn0_db=2 frame_errors=30 early_stop=true threads=1"
    gbench(f"curve x {points} post=osd baselines=minsum")
    assert all(row["mean_iterations"] >= 1 for row in read_csv(Path("runs/x/curve.csv")))
    assert "an ensemble" in gbench(f"curve x {points} decoder.T=3", status=2).err
    gbench("export x")
    for folder in job_folders():
        decoder, export = load_job(folder), Path("runs/x/export", folder.name)
        assert json.loads((export / "decoder.json").read_text())["doubt"] == decoder.doubt
        for number, member in enumerate(decoder.members, start=1):
            exported = code_of("file", path=f"{export}/member-{number}/H.alist", transpose=False)
            assert np.array_equal(dense(exported), member.checks)


def test_no_elimination_runs_while_decoding(ensemble, monkeypatch):
    llr = STREAM.take(64).llr
    for name in (
        "gf2.systematic_encoder",
        "light_checks._reduced",
        "light_checks._first_independent",
    ):
        monkeypatch.setattr(f"gbench.decoding.{name}", None)
    assert ensemble(llr).isfinite().all()
