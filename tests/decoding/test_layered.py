"""Layered schedules, fixed point, weights that transfer, and the practical recipe."""

import copy
import json
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from support import (
    SMALL,
    channel_of,
    code_of,
    decoder_of,
    dense,
    gbench,
    irregular,
    randomise,
    rows_of,
    run_here,
)

from gbench.decoding.columns import DECODER
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import errors_on, frame_errors
from gbench.store.table import read_csv

NR = code_of("nr", 100, 40)
SMALL_NR = "code=nr code.k=40 code.n=100 decoder.schedule=layered channel.ebn0_db=2"


def frames_of(code, count=70):
    return FrameStream(code, channel_of("awgn", 1.0), 0, "test").take(count)


@pytest.mark.parametrize("rule", ["minsum", "bp"])
def test_the_layered_schedule_takes_one_check_after_another(rule):
    code = code_of("wimax", 576, rate="1/2")
    totals = frames_of(code, 1).llr[0].double().numpy().copy()
    found = decoder_of(code, rule, 2, schedule="layered")(torch.tensor(totals).float())
    messages = defaultdict(float)
    for _ in range(2):
        for check, row in enumerate(dense(code)):
            bits = np.flatnonzero(row)
            inputs = totals[bits] - messages[check]
            others = [np.delete(inputs, i) for i in range(len(bits))]
            if rule == "bp":
                messages[check] = [2 * np.arctanh(np.tanh(x / 2).prod()) for x in others]
            else:
                messages[check] = [np.sign(x).prod() * np.abs(x).min() for x in others]
            totals[bits] = inputs + messages[check]
    assert found.numpy() == pytest.approx(totals, abs=1e-3)


@pytest.mark.parametrize("schedule", ["flooding", "layered"])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("nnoms", {}),
        ("nbp", {}),
        ("nnoms", {"share": "protograph", "bits": 5}),
        ("nnms", {"share": "degree", "recurrent": True}),
        ("noms", {"bits": 8}),
        ("nnms", {"channel_weights": True}),
        ("nnoms", {"channel_weights": True, "share": "protograph", "bits": 5}),
    ],
)
def test_the_kernels_outputs_and_gradients_are_the_references(kind, settings, schedule):
    ours = randomise(decoder_of(NR, kind, 2, schedule=schedule, **settings), eighths=kind != "nbp")
    exact, llr = copy.deepcopy(ours).double(), (frames_of(NR).llr * 16).round() / 16
    upstream = torch.randn(llr.shape, generator=torch.Generator().manual_seed(1))
    found, expected = ours(llr), exact.reference(llr.double())
    found.backward(upstream)
    expected.backward(upstream.double())
    assert ours.kernels is not None
    torch.testing.assert_close(found.double(), expected, rtol=1e-3, atol=1e-3)
    for a, b in zip(ours.parameters(), exact.parameters(), strict=True):
        assert b.grad.any()
        torch.testing.assert_close(a.grad.double(), b.grad, rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize("code", [NR, irregular()], ids=["nr", "irregular"])
@pytest.mark.parametrize("schedule", ["flooding", "layered"])
@pytest.mark.parametrize("bits", [3, 5, 8])
@pytest.mark.parametrize(("early_stop", "weighs"), [(False, False), (True, False), (True, True)])
def test_the_integer_test_pass_is_bit_exact(code, schedule, bits, early_stop, weighs):
    settings = {"schedule": schedule, "bits": bits, "channel_weights": weighs}
    decoder = randomise(decoder_of(code, "nnoms", 4, **settings))
    stream = FrameStream(code, channel_of("awgn", 3.0), 0, "test")
    found = frame_errors([decoder], stream, 0, 600, early_stop=early_stop)[0, 0]
    decoder.backend = "torch"
    assert (
        found.any() and (found == errors_on(decoder, code, stream.take(600), early_stop)[0]).all()
    )


def slow_integer_decode(folder, inputs):
    """From the exported files and docs/decoders.md alone."""
    facts = json.loads((folder / "decoder.json").read_text())
    table = pd.read_csv(folder / "weights.csv")
    weights = {tuple(row[:4]): row[-1] for row in table.itertuples(index=False)}
    checks = table[table["check"] > 0].groupby("check")["variable"].unique()
    most, widest, shift = facts["message_limit"], facts["sum_limit"], facts["fraction_bits"]
    totals, messages = dict(inputs), defaultdict(int)
    channel = dict(inputs)
    for t in range(1, facts["T"] + 1):
        for v, x in inputs.items():
            size = (weights.get(("channel_weight", t, 0, v), 16) * abs(x) + 8) >> shift
            old, channel[v] = channel[v], min(size, most) * (1 - 2 * (x < 0))
            totals[v] = min(max(totals[v] + channel[v] - old, -widest), widest)
        for c, bits in checks.items():
            own = {v: totals[v] - messages[c, v] for v in bits}
            for v in bits:
                others = [x for u, x in own.items() if u != v]
                size = weights["multiplier", t, c, v] * min([most, *map(abs, others)])
                size = (size - weights["bias", t, c, v] + (1 << shift - 1)) >> shift
                messages[c, v] = math.prod(1 - 2 * (x < 0) for x in others) * min(
                    max(size, 0), most
                )
                if facts["schedule"] == "layered":
                    totals[v] = min(max(own[v] + messages[c, v], -widest), widest)
        if facts["schedule"] == "flooding":
            totals = dict(channel)
            for (_, v), message in messages.items():
                totals[v] += message
            totals = {v: min(max(total, -widest), widest) for v, total in totals.items()}
    return totals


def test_a_slow_integer_decoder_given_only_the_exported_files_decides_alike():
    line = f"{SMALL} {SMALL_NR} decoder=nnoms decoder.bits=5 decoder.share=protograph train.lr=0.1"
    gbench(f"{line} decoder.schedule=layered,flooding decoder.channel_weights=false,true name=x")
    gbench("export x")
    for row in rows_of("x"):
        folder = Path("runs/x/export", row["job_id"])
        parameters = pd.read_csv(folder / "parameters.csv")
        assert len(parameters) == int(row["n_params"]) and parameters["value"].nunique() > 5
        for _, frame in pd.read_csv(folder / "test_vectors.csv").groupby("frame"):
            inputs = dict(zip(frame["variable"], frame["input"], strict=True))
            assert list(slow_integer_decode(folder, inputs).values()) == frame["output"].tolist()


def test_shared_weights_are_tested_at_another_lifting_size_and_others_are_refused():
    gbench(
        f"{SMALL} {SMALL_NR} decoder=nnoms decoder.share=protograph decoder.recurrent=true name=x"
    )
    gbench(
        "curve x code.k=80 code.n=200 decoder.T=8 channel.ebn0_db=2 max_frames=2000 baselines=none"
    )
    own, *_ = read_csv(Path("runs/x/curve.csv"))
    assert (own["k"], own["T"]) == (80, 8) and 0 < own["fer"] < 0.5
    gbench(f"{SMALL} {SMALL_NR} decoder=nnoms name=y")
    assert "protograph" in gbench("curve y code.k=80 code.n=200", status=2).err


def test_the_practical_recipe_beats_tuned_min_sum_and_the_papers_gets_advice():
    line = f"{SMALL} code=nr decoder=nnoms decoder.schedule=layered channel.ebn0_db=3"
    line += " train.steps=200 test.frames=4e4"
    (row,) = run_here(f"{line} decoder.share=protograph recipe=practical m=2e4")
    assert row["test_fer"] < row["tuned_fer"] - 2 * row["tuned_fer_difference_se"]
    out = gbench(f"{line} train.lr=0.05 test.frames=4000 report=true name=x").out
    for text in (out, Path("runs/x/report.html").read_text()):
        assert "worse than tuned min-sum" in text and "overfits on purpose" in text
        assert "recipe=practical" in text


def test_advice_gives_each_worse_decoder_its_own_likely_cause():
    worse = {"test_error": 0.2, "tuned_error": 0.1, "tuned_error_difference_se": 0.001}
    worse |= {"test_fer": 0.2, "tuned_fer": 0.1, "tuned_fer_difference_se": 0.001, "n_params": 99}
    rows = [worse | {"m": m, "train_error": e} for m, e in ((10, 0.0), (500, 0.2), (900, 0.2))]
    (advice,) = DECODER.advice(rows)
    assert "as few as 10 frames" in advice and "2 of them even on their training frames" in advice
    assert "overfits" not in next(DECODER.advice(rows[1:]))


# From AFF3CT's error_rate_references, each with about 100 frame errors.
AFF3CT = [
    ({"name": "nr", "k": 512, "n": 1024}, {"name": "minsum", "T": 10, "offset": 0.5},
     {1: 0.722, 1.5: 0.194, 1.75: 5.46e-2, 2: 8.56e-3, 2.25: 1.11e-3}),
    ({"name": "nr", "k": 512, "n": 1024}, {"name": "bp", "T": 20, "schedule": "flooding"},
     {1: 0.477, 1.5: 6.23e-2, 1.75: 1.69e-2, 2: 2.80e-3}),
    ({"name": "wimax", "n": 576, "rate": "1/2"}, {"name": "minsum", "T": 100, "scale": 0.825},
     {1: 0.471, 1.5: 0.134, 2: 1.41e-2, 2.5: 6.36e-4}),
    ({"name": "wifi", "n": 648, "rate": "5/6"}, {"name": "bp", "T": 20},
     {3: 0.425, 3.5: 7.48e-2, 4: 5.49e-3}),
]  # fmt: skip


@pytest.mark.parametrize(("code", "settings", "published"), AFF3CT)
def test_aff3cts_points_are_matched_within_sampling_error(code, settings, published):
    code = code_of(**code)
    decoder = decoder_of(code, **{"schedule": "layered"} | settings)
    for ebn0_db, fer in published.items():
        stream, count = FrameStream(code, channel_of("awgn", ebn0_db), 0, "test"), int(100 / fer)
        found = (frame_errors([decoder], stream, 0, count, early_stop=True)[0, 0] > 0).mean()
        spread = math.sqrt((1 - fer) * (1 / 100 + 1 / 100))
        assert abs(math.log(found / fer)) < stats.norm.ppf(0.999) * spread, (ebn0_db, found)
