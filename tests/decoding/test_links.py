"""Modulations, fading, 5G's rate matching, and a user's puncturing, shortening and generator."""

import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import special, stats
from support import FIXTURES, channel_of, code_of, dense, encode, gbench, rows_of, write

from gbench.decoding.channels.modulation import MODULATIONS
from gbench.decoding.counting import counted
from gbench.decoding.curves.formulas import uncoded_symbols
from gbench.decoding.frames import FrameStream
from gbench.store.table import read_csv

QAMS = ["qpsk", "qam16", "qam64", "qam256"]
SMALL = "decoder=minsum m=64 test.frames=512 seeds=1 threads=1 report=false"
# AFF3CT's reference curves, with at least 500 errors a point.
PUBLISHED = {
    "qam16": {4: 5.84e-2, 8: 9.15e-3, 12: 1.36e-4},
    "qam64": {8: 5.23e-2, 12: 9.70e-3, 16: 2.15e-4},
}
HAMMING = np.array([[1, 1, 0, 1, 1, 0, 0], [1, 0, 1, 1, 0, 1, 0], [0, 1, 1, 1, 0, 0, 1]])
GENERATOR = np.hstack([np.eye(4, dtype=int), HAMMING[:, :4].T])


def standards_symbol(b):
    """TS 38.211, 5.1.3 to 5.1.6."""
    s = [1 - 2 * bit for bit in b]
    return {
        2: lambda i: s[i] / 2**0.5,
        4: lambda i: s[i] * (2 - s[i + 2]) / 10**0.5,
        6: lambda i: s[i] * (4 - s[i + 2] * (2 - s[i + 4])) / 42**0.5,
        8: lambda i: s[i] * (8 - s[i + 2] * (4 - s[i + 4] * (2 - s[i + 6]))) / 170**0.5,
    }[len(b)]


def agreements(code, count=2048, kind="awgn", in_torch=False, **settings):
    """The LLRs times the sent signs, in the order sent."""
    channel = channel_of(kind, **settings)
    frames, order = FrameStream(code, channel, 0, "x").take(count), code.sent
    if not in_torch:
        return (frames.llr * frames.symbols)[:, order].numpy()
    llr = channel.build(code.rate)(frames.bits[:, order], torch.Generator().manual_seed(0))
    return (llr.clamp(-channel.llr_max, channel.llr_max) * frames.symbols[:, order]).numpy()


@pytest.mark.parametrize("name", QAMS)
@pytest.mark.parametrize("exact", [True, False])
def test_mapping_is_the_standards_and_demapping_a_sum_over_all_symbols(name, exact):
    modulation = MODULATIONS[name]
    words = np.array(list(itertools.product((0, 1), repeat=modulation.bits)))
    points = np.array([[standards_symbol(word)(part) for part in (0, 1)] for word in words])
    assert modulation.mapped(torch.tensor(words).double())[:, 0].numpy() == pytest.approx(points)
    received = np.random.default_rng(0).normal(size=(20, 1, 2))
    fit = -((received - 0.7 * points) ** 2).sum(axis=2) / (2 * 0.2**2)
    join = special.logsumexp if exact else np.max
    expected = [join(fit[:, bit == 0], axis=1) - join(fit[:, bit == 1], axis=1) for bit in words.T]
    found = modulation.demapped(*map(torch.tensor, (received, 0.7, 0.2)), exact)
    assert found.numpy() == pytest.approx(np.transpose(expected), abs=1e-4)


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_uncoded_formula_gives_the_published_rates(name):
    for ebn0_db, ber in PUBLISHED[name].items():
        found = uncoded_symbols(MODULATIONS[name], "awgn", ebn0_db, 100)["ber"]
        assert found == pytest.approx(ber, rel=0.05)


@pytest.mark.parametrize("kind", ["awgn", "rayleigh"])
@pytest.mark.parametrize("name", QAMS)
def test_hard_decisions_have_the_closed_forms_rates(name, kind):
    code, own = code_of("wimax", 576), MODULATIONS[name]
    ebn0_db = 2.0 * own.bits  # for a bit that is sent, and 3 dB more for one of the message
    settings = {"ebn0_db": ebn0_db + 10 * math.log10(2), "demapper": "max_log"}
    wrong = agreements(code, kind=kind, modulation=name, **settings) < 0
    expected = uncoded_symbols(own, kind, ebn0_db, 24)
    assert wrong.mean() == pytest.approx(expected["ber"], rel=0.04)
    assert wrong.reshape(-1, 24).any(axis=1).mean() == pytest.approx(expected["fer"], rel=0.04)
    if name == "qpsk" and kind == "awgn":
        assert expected["ber"] == pytest.approx(stats.norm.sf(math.sqrt(2 * 10**0.4)))


@pytest.mark.parametrize("demapper", ["exact", "max_log"])
@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("qam16", {}),
        ("qam64", {"spread_db": 3, "llr_max": 500, "ebn0_db": 14}),
        ("qam256", {"kind": "rayleigh"}),
        ("bpsk", {"kind": "rayleigh", "coherence": 5}),
    ],
)
def test_the_kernel_draws_the_llrs_that_torch_draws(name, more, demapper):
    code, settings = code_of("tanner"), {"modulation": name, "demapper": demapper, "ebn0_db": 4}
    fused, plain = (agreements(code, 8192, in_torch=x, **settings | more) for x in (False, True))
    for bit in (*range(8), 152, 153, 154):  # the last symbol is not full
        assert stats.ks_2samp(fused[:, bit], plain[:, bit]).pvalue > 1e-4


@pytest.mark.parametrize("name", QAMS)
def test_exact_llrs_are_true_odds(name):
    found = agreements(code_of("wimax", 576), modulation=name, ebn0_db=2)
    assert special.expit(-abs(found)).mean() == pytest.approx((found < 0).mean(), rel=0.01)


@pytest.mark.parametrize("in_torch", [False, True])
@pytest.mark.parametrize(("coherence", "length"), [(1, 2), (6, 12), ("frame", 155)])
def test_a_gain_lasts_for_its_coherence(coherence, length, in_torch):
    settings = {"modulation": "qpsk", "coherence": coherence, "ebn0_db": 60, "llr_max": 1e4}
    code = code_of("tanner")
    llr = agreements(code, 1024, "rayleigh", in_torch, **settings | {"ebn0_db": 28})
    together = np.corrcoef(llr.T)[0]
    assert together[:length].min() > 0.98 and abs(together[length:]).max(initial=0) < 0.15


@pytest.mark.parametrize("case", json.loads((FIXTURES / "nr-sent.json").read_text())["cases"])
def test_the_5g_chain_sends_the_bits_that_sionna_sends(case):
    code = code_of("nr", case["n"], case["k"], graph=case["graph"], rv=case["rv"])
    message = np.random.RandomState(case["k"]).randint(2, size=(1, case["k"]))
    sent = encode(code, message)[0, code.in_symbols(case["bits_per_symbol"])]
    assert np.packbits(sent).tobytes().hex() == case["sent"]


def test_two_equal_transmissions_are_one_with_twice_the_energy():
    once, twice = (code_of("nr", 400, 200, rv=rv) for rv in ([0], [0, 0]))
    first, second = (agreements(x, ebn0_db=1, llr_max=100)[:, :400] for x in (once, twice))
    assert twice.rate == 0.25 and twice.n == once.n
    assert (second.mean(), second.var()) == pytest.approx((first.mean(), first.var()), rel=0.01)


def test_the_interleaver_is_on_for_5g_and_changes_only_jobs_with_larger_symbols():
    line = f"code=nr code.n=516 code.interleave=true,false {SMALL} decoder.T=10 decoder.scale=0.75"
    gbench(f"{line} channel.modulation=qam64 channel.ebn0_db=8 test.frames=4000 name=qam")
    with_it, without = rows_of("qam")
    assert float(with_it["test_fer"]) < 0.7 * float(without["test_fer"])
    gbench(f"{line} name=bpsk")
    assert len({row["job_id"] for row in rows_of("bpsk")}) == 1


def test_es_n0_is_a_key_and_an_axis():
    line = f"code=wimax channel.modulation=qam16 {SMALL}"
    gbench(f"{line} channel.esn0_db=7,8 name=x")
    assert [float(row["esn0_db"]) for row in rows_of("x")] == [7, 8]
    assert float(rows_of("x")[0]["ebn0_db"]) == pytest.approx(7 - 10 * math.log10(2))
    gbench(f"{line} name=y")
    write("paper.csv", "Es/N0,FER\n6,0.5\n9,0.01")
    points = "channel.esn0_db=6,8,10 frame_errors=20 max_frames=2000 target_fer=0.3 threads=1"
    out = gbench(f"curve y {points} baselines=bp,uncoded overlay=paper.csv").out
    rows = [row for row in read_csv(Path("runs/y/curve.csv")) if row["role"] != "overlay"]
    assert all(x["esn0_db"] - x["ebn0_db"] == pytest.approx(10 * math.log10(2)) for x in rows)
    assert {x["esn0_db"] for x in rows} == {6, 8, 10} and "Es/N0" in out
    (gain,) = read_csv(Path("runs/y/gains.csv"))
    at = gain["esn0_db"] + gain["gain_over_uncoded_db"] - 10 * math.log10(2)
    assert uncoded_symbols(MODULATIONS["qam16"], "awgn", at, 288)["fer"] == pytest.approx(0.3)
    gbench("report y")
    for words, cause in [("estimator=rare", "BPSK"), ("baselines=ml_lower", "for BPSK")]:
        assert cause in gbench(f"curve y {words}", status=2).err


@pytest.fixture
def files():
    mixed = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 0]]) @ GENERATOR % 2
    matrices = {"h": HAMMING, "g": GENERATOR[::-1], "mixed": mixed, "short": GENERATOR[:3]}
    matrices |= {"other": np.roll(GENERATOR, 1, axis=1), "twice": mixed[[0, 1, 2, 2]]}
    for name, matrix in matrices.items():
        np.savetxt(f"{name}.txt", matrix, "%d")
    return matrices


def own(**settings):
    paths = {"path": "h.txt"} | {k: v for k, v in settings.items() if k == "generator"}
    absolute = {key: str(Path(path).absolute()) for key, path in paths.items()}
    return code_of("file", errors="information", **settings | absolute)


@pytest.mark.parametrize("name", ["g", "mixed"])
def test_a_generator_decides_the_message_bits(files, name):
    messages = np.array(list(itertools.product((0, 1), repeat=4)))
    symbols = torch.tensor(1.0 - 2 * (messages @ files[name] % 2))
    assert np.array_equal(counted(own(generator=f"{name}.txt"), symbols) < 0, messages)


def test_shortened_bits_are_known_and_punctured_ones_unsent(files):
    code = own(shortened=["2"], punctured=["6-7"], information=["4", "1-3"])
    assert np.array_equal(dense(code), np.delete(HAMMING, 1, axis=1))
    assert (code.k, code.rate, code.counted.tolist()) == (3, 3 / 4, [2, 0, 1])
    for modulation in ("bpsk", "qam16"):
        llr = FrameStream(code, channel_of("awgn", 3, modulation=modulation), 0, "x").take(9).llr
        assert (llr == 0).all(dim=0).tolist() == [False] * 4 + [True] * 2


def test_a_shortened_standard_code_keeps_its_protograph():
    line = "code=wifi code.shortened=1-30 code.punctured=[600-610,648] decoder=nnms"
    gbench(f"{line} decoder.share=protograph scale=smoke seeds=1 threads=1 report=false name=x")
    assert [rows_of("x")[0][key] for key in ("n", "k", "n_sent")] == ["618", "294", "606"]


def test_gbench_says_which_information_bits_it_chose(files):
    line = "plan code=file code.path=h.txt code.errors=information"
    assert "[1-4] of h, which gbench chose" in " ".join(gbench(line).out.split())
    assert "chose" not in gbench(f"{line} code.generator=g.txt").out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("code.punctured=0", "from 1 to n = 7"),
        ("code.punctured=5-3", "must rise"),
        ("code.punctured=1.5", "as in [3,17,257-320]"),
        ("code.punctured=1,2", "write code.punctured=[1,2]"),
        ("code.punctured=[1-3,2]", "twice"),
        ("code.punctured=1-4", "fewer bits than its message"),
        ("code.punctured=2 code.shortened=1-2", "Position 2 is in both"),
        ("code.shortened=1-4", "no message bit"),
        ("code.information=1-3", "k = 4"),
        ("code.information=[1,2,4,5]", "ties some of those bits"),
        ("code.generator=short.txt", "has 3 rows"),
        ("code.generator=other.txt", "breaks check"),
        ("code.generator=twice.txt", "not independent"),
        ("code.generator=none.txt", "no such file"),
        ("code.generator=mixed.txt code.shortened=1", "systematic"),
        ("code.generator=g.txt code.information=1-4", "already says"),
        ("code.interleave=true channel.modulation=qam16", "whole symbols of 4 bits"),
        ("channel.ebn0_db=1 channel.esn0_db=1", "each decides the other"),
        ("channel.modulation=qam32", "not valid"),
        ("channel.coherence=2", "coherence"),
    ],
)
def test_bad_links_are_refused_with_the_cause(files, words, cause):
    assert cause in " ".join(
        gbench(f"plan code=file code.path=h.txt {words}", status=2).err.split()
    )
