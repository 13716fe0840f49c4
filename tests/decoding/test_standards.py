"""NR, Wi-Fi and WiMAX, against other people's tables and encoders."""

import json
import subprocess

import numpy as np
import pytest
from support import REPOSITORY, channel_of, code_of, encode, shared_data

from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.codes.tables import base_matrices
from gbench.decoding.formats import read_code
from gbench.decoding.frames import FrameStream
from gbench.errors import InputError
from gbench.runner.planning.plan import plan_sweep

SIONNA = REPOSITORY / ".venv-sionna" / "bin" / "python"


@pytest.mark.parametrize("standard", ["wifi", "wimax"])
def test_the_ieee_tables(standard):
    parts = (shared_data("standards") / f"{standard}.txt").read_text().split("#")[1:]
    assert len(parts) == len(base_matrices(standard))
    for part in parts:
        header, *rows = part.strip().splitlines()
        name = " ".join(word.split("=")[1] for word in header.split()[:-1])
        differing = np.argwhere(base_matrices(standard)[name] != np.loadtxt(rows, int)).tolist()
        assert differing == [[3, 0]] * (name == "5/6"), name  # the next test decides that one


@pytest.mark.parametrize("n", range(576, 2305, 96))
def test_wimaxs_rate_5_6_has_no_four_cycles(n):
    """With a shift of 50 in place of 68, as some tables have it, ten of the lengths would."""
    h = code_of("wimax", n, rate="5/6").sparse()
    assert np.triu((h @ h.T).toarray(), 1).max() == 1


@pytest.mark.parametrize("graph", [1, 2])
def test_the_nr_tables(graph):
    path = shared_data("standards") / f"nr_bg{graph}.csv"
    rows, columns, *shifts = np.loadtxt(path, int, delimiter=",", skiprows=1).T
    for number, expected in enumerate(shifts):
        ours = base_matrices("nr")[f"GRAPH {graph} SET {number}"]
        assert np.array_equal(ours[rows, columns], expected) and (ours >= 0).sum() == len(rows)


def test_wimax_is_lifted_as_in_published_files():
    folder = shared_data("codes")
    published = read_code(folder / "wman_N0576_R34_z24.txt", 24)
    assert published.digest == code_of("wimax", 576, rate="3/4B").digest


@pytest.mark.parametrize(
    ("name", "n", "rate"),
    [("wifi", n, rate) for n in (648, 1296, 1944) for rate in ("1/2", "2/3", "3/4", "5/6")]
    + [("wimax", n, rate) for n in (576, 1440, 2304) for rate in base_matrices("wimax")],
)
def test_an_ieee_code_is_systematic_at_its_rate(name, n, rate):
    code = code_of(name, n, rate=rate)
    assert code.counted.tolist() == list(range(n * int(rate[0]) // int(rate[2])))
    assert code.protograph[1].max() == 23 and code.rate == code.k / n


def test_wimaxs_rate_2_3a_takes_its_shifts_modulo_z():
    first_rows = code_of("wimax", 576, rate="2/3a").sparse()[[24]].indices
    assert 4 * 24 + 36 % 24 in first_rows and 4 * 24 + 36 * 24 // 96 not in first_rows


@pytest.mark.parametrize(
    ("k", "n", "graph", "lift"),
    [(308, 320, 2, 40), (309, 320, 1, 15), (192, 400, 2, 32), (193, 400, 2, 26), (561, 999, 2, 64),
     (641, 999, 2, 72), (3840, 5732, 2, 384), (3841, 7682, 1, 176), (8448, 25344, 1, 384)],
)  # fmt: skip
def test_nr_chooses_its_graph_and_lifting_size(k, n, graph, lift):
    """The standard's limits of 292 and 3,824 are for the payload, and k has 16 bits of CRC too."""
    spec = CodeSpec.named("nr", k=k, n=n)
    assert (spec.base_graph, spec.lifting[0]) == (graph, lift)
    assert spec.code.counted.tolist() == list(range(k)) and len(spec.code.sent) == n


@pytest.mark.parametrize(
    ("k", "n", "graph", "lift"), [(3832, 5000, 2, 384), (320, 400, 2, 40), (220, 660, 1, 10)]
)
def test_nr_takes_the_graph_that_is_named(k, n, graph, lift):
    """In each case k alone would choose the other."""
    first_row = {1: [0, 1, 2, 3, 5, 6, 9, 10, 11, 12, 13, 15, 16, 18, 19, 20, 21, 22, 23],
                 2: [0, 1, 2, 3, 6, 9, 10, 11]}[graph]  # fmt: skip
    code = code_of("nr", n, k, graph=graph)
    assert code.digest != code_of("nr", n, k).digest and (code.k, len(code.sent)) == (k, n)
    blocks = code.protograph[1][code.sparse()[:lift].indices]
    fillers = range(-(-k // lift), {1: 22, 2: 10}[graph])
    assert sorted(set(blocks)) == [column for column in first_row if column not in fillers]
    assert (code.protograph[0] == 0).sum() == lift


def test_naming_the_graph_that_nr_would_choose_is_the_same_job():
    line = ["code=nr", "code.k=100", "code.n=240", "seeds=1", "scale=smoke"]
    plain, same, other = (
        plan_sweep([*line, *graph]).sweep.jobs[0].job_id
        for graph in ([], ["code.graph=2"], ["code.graph=1"])
    )
    assert plain == same == "c72c8dde323c987f" != other  # as before there was such a key


def test_a_repeated_bit_gets_the_sum_of_its_llrs():
    code = code_of("nr", 1000, 40)
    frames = FrameStream(code, channel_of("awgn", 0.0), 0, "test").take(4096)
    times = np.bincount(code.sent, minlength=code.n)
    assert times.max() > 2
    means = (frames.llr * frames.symbols).mean(dim=0).numpy()
    assert means == pytest.approx(times * 4 * code.rate, abs=0.08)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("nr", {"k": 9000, "n": 18000}, "several code blocks"),
        ("nr", {"k": 4000, "n": 20000}, "3,840"),
        ("nr", {"k": 3841, "n": 6000, "graph": 2}, "at most 3,840 bits.*code.graph=1"),
        ("nr", {"k": 8449, "n": 12000, "graph": 1}, "too large for base graph 1.*8,448"),
        ("nr", {"graph": 3}, "code.graph must be at most 2"),
        ("nr", {"k": 600, "n": 512}, "below code.n"),
        ("wifi", {"n": 576}, "648, 1296 or 1944"),
        ("wimax", {"rate": "3/4"}, "3/4A, 3/4B."),
        ("wimax", {"rate": 0.4}, "1/2, 2/3A"),
    ],
)
def test_a_code_outside_the_standard_names_the_choices(name, settings, message):
    with pytest.raises(InputError, match=message):
        code_of(name, **settings)


@pytest.mark.skipif(not SIONNA.exists(), reason="`make bench` installs Sionna")
def test_nr_codewords_are_sionnas():
    # Both graphs, each with and without fillers, and a rate that leaves core parity bits unsent.
    cases = [(720, 1500), (256, 512), (100, 333), (704, 900), (1000, 1111), (4224, 9000), (60, 70)]
    messages = [np.random.default_rng(k).integers(2, size=(3, k)) for k, _ in cases]
    program = """
import json, sys, torch
from sionna.phy.fec.ldpc import LDPC5GEncoder
print(json.dumps([LDPC5GEncoder(len(u[0]), n)(torch.tensor(u).float()).tolist()
                  for u, n in json.load(sys.stdin)]))"""
    asked = json.dumps([(u.tolist(), n) for u, (_, n) in zip(messages, cases, strict=True)])
    theirs = json.loads(subprocess.check_output([SIONNA, "-c", program], input=asked, text=True))
    for (k, n), message, expected in zip(cases, messages, theirs, strict=True):
        code = code_of("nr", n, k)
        assert np.array_equal(encode(code, message)[:, code.sent], expected)
