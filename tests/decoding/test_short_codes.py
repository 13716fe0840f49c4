"""The short codes, light checks, and the table of `gbench reproduce short-codes`."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats
from support import (
    channel_of,
    code_of,
    decoder_of,
    dense,
    encode,
    gbench,
    rows_of,
    shared_data,
    write,
)

from gbench.decoding.code import Code
from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.counting import counted
from gbench.decoding.curves.short_codes import SHORT_CODES
from gbench.decoding.formats import read_code
from gbench.decoding.frames import FrameStream
from gbench.decoding.light_checks import with_checks
from gbench.decoding.measure import measure
from gbench.errors import InputError
from gbench.report.short_codes import rates_table
from gbench.store.table import read_csv

SMALL = "m=256 train.steps=5 test.frames=512 seeds=1 threads=1 report=false"


def built(row):
    (_, name), *sizes = (word.split("=") for word in row.overrides.split())
    return CodeSpec.named(name, **{key[5:]: int(value) for key, value in sizes}).code


def codewords(code):
    return encode(code, np.array(list(itertools.product((0, 1), repeat=code.k))))


def kronecker_power(n):
    return np.array([[int(i & j == j) for j in range(n)] for i in range(n)])


@pytest.mark.parametrize("row", [x for x in SHORT_CODES if x.overrides], ids=lambda x: x.name)
def test_each_code_of_the_table_is_that_of_the_published_file(row):
    code = built(row)
    assert row.name.endswith(f"({code.n},{code.k})")
    stem = f"{row.name.partition('(')[0].upper()}_N{code.n}_K{code.k}.*"
    assert np.array_equal(dense(code), dense(read_code(*shared_data("short-codes").glob(stem))))


@pytest.mark.parametrize(("r", "m"), [(0, 3), (1, 3), (1, 5), (2, 4)])
def test_a_reed_muller_code_has_its_dimension_and_distance(r, m):
    code = code_of("reed_muller", r=r, m=m)
    assert code.k == sum(math.comb(m, i) for i in range(r + 1))
    assert np.sort(codewords(code).sum(axis=1))[1] == 2 ** (m - r)


def test_the_5g_polar_code_keeps_the_last_bits_of_the_standards_sequence():
    code = code_of("polar", 32, 8, design="nr")  # TS 38.212, Table 5.3.1.2-1
    used = np.flatnonzero((codewords(code) @ kronecker_power(32) % 2).any(axis=0))
    assert set(used) == {22, 28, 15, 23, 27, 29, 30, 31}
    assert code_of("polar", 1024, 512, design="nr").k == 512


@pytest.mark.parametrize("n", [128, 256, 512])
def test_a_ccsds_code_has_the_standards_degrees_and_no_4_cycle(n):
    h = dense(code := code_of("ccsds", n))
    assert code.k == n // 2 and set(h.sum(axis=1)) == {8}
    assert h.sum(axis=0).tolist() == [5] * (n // 2) + [3] * (n // 2)
    assert np.triu(h @ h.T, 1).max() == 1


@pytest.mark.parametrize("systematic", [False, True])
def test_a_polar_codes_information_bits_are_its_message(systematic):
    code = code_of("polar", 32, 16, systematic=systematic, errors="information")
    frames = FrameStream(code, channel_of("awgn", 1), 0, "x").take(512)
    decoder, g = decoder_of(code, "minsum"), kronecker_power(32)
    free = np.flatnonzero((frames.bits.numpy() @ g % 2).any(axis=0))
    wrong = (decoder(frames.llr) * frames.symbols < 0).numpy().astype(int)
    expected = (wrong if systematic else wrong @ g % 2)[:, free].mean()
    found = measure(decoder, FrameStream(code, channel_of("awgn", 1), 0, "x"), 512).ber.mean
    assert len(free) == 16 and found == pytest.approx(expected) and expected > 0.01
    # The counted bits decide the codeword, so no two of these frames share them by accident.
    assert len(torch.unique(counted(code, frames.symbols), dim=0)) == len(
        torch.unique(frames.symbols, dim=0)
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("code=polar code.n=48", "power of 2"),
        ("code=polar code.k=64", "below code.n"),
        ("code=array code.p=9", "prime"),
        ("code=array code.rows=12", "at most code.p"),
        ("code=ccsds code.n=100", "128, 256 or 512"),
        ("code=reed_muller code.r=5", "below code.m"),
        ("code=bch decoder.checks=5", "n - k = 18"),
        ("code=hamming code.n=7 decoder.checks=8", "only 7 light checks"),
        ("code=wimax code.n=2304 decoder=ensemble", "short codes"),
        ("code=bch decoder=ensemble certify=compression", "certify=fresh"),
    ],
)
def test_bad_settings_are_refused(words, cause):
    assert cause in gbench(f"plan {words}", status=2).err


@pytest.mark.parametrize("seed", range(6))
def test_light_checks_define_the_same_code(seed):
    random = np.random.default_rng(seed)
    code = Code.from_matrix(random.integers(2, size=(9 + seed, 20)))
    for count in (20 - code.k, 50):
        light = with_checks(code, count, seed)
        assert light.n_checks == len(np.unique(dense(light), axis=0)) == count
        assert light.k == code.k and not (dense(light) @ codewords(code).T % 2).any()
    every = np.array(list(itertools.product((0, 1), repeat=code.n_checks))) @ dense(code) % 2
    assert light.row_weights.min() == min(x for x in every.sum(axis=1) if x)


def test_light_checks_keep_the_counted_bits():
    code = code_of("bch", 31, 16, errors="information")
    assert np.array_equal(with_checks(code, 60).counted, code.counted)
    with pytest.raises(InputError, match="too few"):
        with_checks(code, 14)


def test_light_checks_help_a_dense_code_and_the_bounds_take_their_graph():
    words = "code=bch code.n=31 code.k=16 channel.ebn0_db=3 decoder.schedule=layered"
    gbench(f"{words} decoder=nnms decoder.checks=null,60 recipe=practical {SMALL} name=x")
    usual, light = rows_of("x")
    assert (light["checks"], light["edges"]) == ("60", "480")  # the dual code's distance is 8
    assert float(light["tuned_error"]) < 0.7 * float(usual["tuned_error"])
    assert float(light["bound"]) > float(usual["bound"])
    gbench("export x")
    assert {read_code(x, None, None).n_checks for x in Path("runs").rglob("H.alist")} == {15, 60}


def test_training_on_redundant_checks_beats_tuning():
    words = "code=polar code.n=64 code.k=32 channel.ebn0_db=4 decoder=nnoms decoder.checks=256"
    sizes = "train.steps=300 m=2e4 test.frames=1e5 seeds=1 report=false"
    gbench(f"{words} decoder.schedule=layered recipe=practical {sizes} name=x")
    (row,) = rows_of("x")
    gain = float(row["tuned_error"]) - float(row["test_error"])
    assert gain > 4 * float(row["tuned_error_difference_se"]) > 0


def test_auto_takes_light_checks_only_where_they_help():
    gbench(f"code=bch,ccsds decoder=tuned_minsum,bp decoder.checks=auto {SMALL} name=x")
    checks = {(row["code"], row["decoder"]): int(row["checks"]) for row in rows_of("x")}
    assert checks["bch", "tuned_minsum"] > 18 and checks["ccsds", "bp"] == 64


def test_a_cell_with_few_errors_is_marked_and_never_guessed():
    def row(point, errors, ber, high):
        own = {"frame_errors": errors, "ber": ber, "ber_hi": high, "ebn0_db": point}
        return {"code": "A_1", "decoder": "m&m", "source": "measured"} | own

    table = rates_table([row(4, 100, 1e-3, 2e-3), row(5, 99, 1e-5, 2e-5), row(6, 0, 0, 3e-7)])
    assert table.rows == [["A_1", "6.91", ">10.8", ">15.0"]]
    assert r"\multicolumn{3}{c}{m\&m}" in table.latex() and r"A\_1" in table.latex()


def test_the_table_has_our_decoders_the_cited_ones_and_a_users():
    write("mine/decoder/hard.py", "import torch\ndef hard(H):\n    return torch.nn.Identity()")
    write("mine/decoder/hard.yaml", "_target_: hard.hard")
    line = "reproduce short-codes scale=smoke decoder=hard --config-dir mine threads=1"
    line += " launcher=serial 'codes=[\"LDPC(49,24)\"]'"
    assert "did not rerun" in " ".join(gbench(line).out.split())
    rows = read_csv(Path("runs/report/short-codes.csv"))
    at_4 = {(x["decoder"], x["source"] == "measured"): x for x in rows if x["ebn0_db"] == 4}
    assert {name for name, is_ours in at_4 if is_ours} == {"bp", "nbp", "ensemble", "osd", "hard"}
    uncoded, cited = stats.norm.sf(math.sqrt(2 * 24 / 49 * 10**0.4)), at_4["bp", False]["ber"]
    assert at_4["hard", True]["ber_lo"] < uncoded < at_4["hard", True]["ber_hi"]
    assert at_4["bp", True]["ber_lo"] < cited < at_4["bp", True]["ber_hi"]
    assert 1 <= at_4["ensemble", True]["mean_iterations"] < 5
    latex = Path("runs/report/tables/short-codes.tex").read_text()
    assert latex.count(r"\begin{tabular}") == 1 and latex.count(r"\multicolumn{3}") == 7
    assert "Frames/s" in Path("runs/report/tables/short-codes-cost.md").read_text()
    assert "to simulate" not in gbench(line).out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("decoder.T=3", "only for a decoder"),
        ("channel.ebn0_db=3", "4, 5 and 6"),
        ("codes=BCH", "no code BCH"),
        ("m", "by itself"),
    ],
)
def test_the_table_refuses_what_it_cannot_do(words, cause):
    assert cause in gbench(f"reproduce short-codes {words}", status=2).err
