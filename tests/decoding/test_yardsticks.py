"""The yardsticks of a curve, its one figure, published curves, and curves over p."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import optimize, stats
from support import EXAMPLES, channel_of, gbench, write

from gbench.decoding.curves.formulas import normal_approximation, uncoded
from gbench.decoding.curves.older import upgraded_row
from gbench.decoding.curves.overlays import read_overlays
from gbench.errors import InputError
from gbench.report.plots.waterfall import waterfalls
from gbench.report.text.curve_names import lines_of
from gbench.report.text.curve_tables import ber_table
from gbench.store.table import read_csv

SWEEP = "code=bch code.n=15 code.k=7 m=64 train.steps=5 test.frames=64 seeds=1 threads=1 name=x"
POINTS = {"awgn": 2.0, "rayleigh": 6.0, "bsc": 0.07, "bec": 0.4}


@pytest.mark.parametrize(
    ("k", "n", "ebn0_db", "known"),
    [(45, 63, 3, 0.0170), (45, 63, 4, 3.36e-4), (64, 128, 2, 0.0069), (64, 128, 3, 6.17e-5)],
)
def test_the_normal_approximation_has_its_known_values(k, n, ebn0_db, known):
    assert normal_approximation("awgn", ebn0_db, k, n)["fer"] == pytest.approx(known, rel=0.01)


@pytest.mark.parametrize(("name", "point"), POINTS.items())
def test_the_formulas_agree_with_the_channels_own_llrs(name, point):
    channel = channel_of(name, **{"p" if point < 1 else "ebn0_db": point})

    def llrs(rate):
        return channel.build(rate)(torch.zeros(500_000, 4), torch.Generator().manual_seed(0))

    found, raw = uncoded(name, point, 4, 8), llrs(1.0)
    assert found["ber"] == pytest.approx((1 - raw.sign()).mean().item() / 2, rel=0.015)
    assert found["fer"] == pytest.approx((raw <= 0).any(dim=1).numpy().mean(), rel=0.015)
    information = 1 - np.logaddexp(0, -llrs(0.5).double().numpy()) / math.log(2)
    spare = 64 * information.mean() - 32 + (0 if name == "bec" else 3)
    depth = stats.norm.isf(normal_approximation(name, point, 32, 64)["fer"])
    assert depth == pytest.approx(spare / math.sqrt(64 * information.var()), abs=0.03)


@pytest.mark.usefixtures("final_figures")
def test_one_figure_has_all_decoders_the_yardsticks_and_published_points():
    gbench(f"{SWEEP} decoder=bp,ecct decoder.T=1,3 --config-dir {EXAMPLES}")
    write("Smith $1$.csv", "EbN0_dB;FER\n4;0,02\n5;0,004\n")
    baselines = "bp,osd,ml_lower,normal_approximation,uncoded"
    line = f"curve x channel.ebn0_db=2,4,5 baselines={baselines} target_fer=0.02 threads=1"
    out = gbench(line, "overlay=Smith $1$.csv").out
    rows = read_csv(Path("runs/x/curve.csv"))
    assert {row["role"] for row in rows} == {"job", "overlay", *baselines.split(",")}
    assert [row["fer"] for row in rows if row["role"] == "overlay"] == [0.02, 0.004]
    assert not any(row["ber"] for row in rows if row["role"] == "ml_lower")
    (picture,) = waterfalls(rows)
    assert picture.caption.startswith("bch (15, 7), awgn. ")
    titles = [line.title(["flooding"]) for line in lines_of(list(map(upgraded_row, rows)))]
    assert titles[:3] == ["BP (T = 1)", "BP (T = 3)", "ecct"] and "OSD-2" in titles

    gain = read_csv(Path("runs/x/gains.csv"))[1]
    needed = stats.norm.isf(1 - 0.98 ** (1 / 7)) ** 2 / 2
    assert gain["ebn0_db"] + gain["gain_over_uncoded_db"] == pytest.approx(10 * math.log10(needed))
    assert gain["gain_over_ml_lower_db_hi"] < 0 and gain["gain_over_bp_db"] == 0
    assert f"{-gain['gain_over_normal_approximation_db']:+.2f} [" in out.partition("Distances")[2]

    own = next(row for row in rows if (row["T"], row["ebn0_db"]) == (3, 5))
    cell = "{:.2f} [{:.2f}, {:.2f}]".format(
        *(-math.log(own[f"ber{x}"]) for x in ("", "_hi", "_lo"))
    )
    assert cell in Path("runs/x/tables/ber.md").read_text()
    assert cell.replace("[", "{[}") in Path("runs/x/tables/ber.tex").read_text()
    assert cell in Path("runs/x/report.html").read_text()


@pytest.mark.parametrize("channel", ["bsc", "bec"])
def test_a_curve_over_p_has_the_closed_form_of_a_repetition_code(channel):
    write("h.txt", "1 1 0\n0 1 1\n")
    plain = "decoder=minsum m=64 test.frames=64 seeds=1 threads=1 name=x"
    gbench(f"{plain} code=file code.path=h.txt channel={channel}")
    line = "curve x baselines=tuned_minsum,uncoded target_fer=0.02 failures=true threads=1"
    gbench(f"{line} channel.p=0.07,0.1,0.25,0.3 frame_errors=2000")

    def fer(p):
        return p**3 + (3 * p**2 * (1 - p) if channel == "bsc" else 0)

    rows = [row for row in read_csv(Path("runs/x/curve.csv")) if row["role"] == "job"]
    assert [row["p"] for row in rows] == [0.3, 0.25, 0.1, 0.07]
    for row in rows:
        assert row["fer"] == pytest.approx(fer(row["p"]), rel=4 / math.sqrt(row["frame_errors"]))
    (gain,) = read_csv(Path("runs/x/gains.csv"))
    assert gain["p"] == pytest.approx(optimize.brentq(lambda p: fer(p) - 0.02, 0, 0.5), rel=0.05)
    assert gain["gain_over_uncoded_p"] == pytest.approx(gain["p"] - 0.02)
    assert "gains in p" in Path("runs/x/report.html").read_text()
    assert "commonest" in gbench(f"{line} max_frames=1000").out


def test_yardsticks_are_refused_where_they_would_be_false():
    gbench(f"{SWEEP} decoder=bp report=false")
    own = f"curve x channel=impulsive baselines=ml_lower --config-dir {EXAMPLES}"
    assert "one of your own" in gbench(own, status=2).err
    spread = "curve x channel.spread_db=1 baselines=uncoded"
    assert "spread_db=0" in gbench(spread, status=2).err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("snr,fer\n1,0.1\n", "no header line with ebn0_db, and fer or ber"),
        ("ebn0_db,fer\n1,12\n", "line 2 has '12' for fer"),
        ("ebn0_db,ber\n1,-0.1\n", "from 0 to 1"),
        ("ebn0_db,fer\n,0.1\n", "line 2 has no ebn0_db"),
        ("ebn0_db,fer\n1,0.1\n1,0.2\n", "two lines with the same"),
        ("ebn0_db,fer\n", "no error rate"),
        ("1,0.1\n2,0.01\n", "overlay=a.csv:fer or overlay=a.csv:ber"),
        ("Es/N0,BER\n1,0.1\n", "Es/N0 or an SNR is no Eb/N0"),
        ("ebn0_db,fer\n#REF!,0.1\n2,0.01\n", "line 2 has '#REF!'"),
        (None, "No such file"),
    ],
)
def test_a_faulty_overlay_names_its_cause(text, cause):
    if text:
        write("a.csv", text)
    with pytest.raises(InputError, match=f"a.csv: .*{cause}"):
        read_overlays(["a.csv"], "ebn0_db")


SIMULATOR = """\
# * Simulation: a comment that mentions BER and Eb/N0
# ---------------------||------------------------------------------------------||----------
#    Es/N0 |    Eb/N0 ||      FRA |       BE |       FE |      BER |      FER ||  SIM_THR
#     (dB) |     (dB) ||          |          |          |          |          ||   (Mb/s)
# ---------|----------||----------|----------|----------|----------|----------||----------
     -2.01 |     1.00 ||      400 |     2000 |      100 | 5.00e-02 | 2.50e-01 ||    1.500
     -0.51 |     2.50 ||    50000 |     1500 |      100 | 3.00e-04 | 2.00e-03 ||    1.700
      0.99 |     4.00 ||   100000 |        0 |        0 | 1.00e-07 | 1.00e-05 ||    1.900
# End of the simulation.
"""


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        (SIMULATOR, ""),
        (SIMULATOR.replace("\n", "\r\n"), ""),
        ("Eb/N0 (dB),BER,BLER\n1,0.05,0.25\n2.5,3e-4,2e-3\n", ""),
        ("\ufeffEbNo;BLER\r\n1;0,25\r\n2,5;2,00E-03\r\n;\r\n", ""),
        ("# ebn0_db fer\n1.0 2.5e-1\n2.5 2.0e-3\n", ""),
        ("1, 0.25\n2.5, 0.002\n", ":fer"),
        ("1,0; 0,25\n2,5; 0,002\n", ":bler"),
        ("\ufeff1\t0.25\t\r\n2.5\t0.002\t\r\n", ":fer"),
    ],
)
def test_an_overlay_is_read_as_simulators_digitisers_and_spreadsheets_write_it(text, suffix):
    Path("a.txt").write_bytes(text.encode())
    rows = read_overlays([f"a.txt{suffix}"], "ebn0_db")
    assert [(x["ebn0_db"], x["fer"]) for x in rows if x["fer"]] == [(1, 0.25), (2.5, 0.002)]


def test_lines_that_differ_are_never_merged_or_named_alike():
    fixed = "decoder.share=all decoder.bits=4 decoder.step=0.25,2 decoder.T=1,5 report=false"
    gbench(f"{SWEEP} code=regular code.n=60 code.k=30 code.d_v=3,5 {fixed}")
    line = "curve x channel.ebn0_db=4 baselines=minsum decoder.T=3 frame_errors=5 threads=1"
    gbench(line)
    table = ber_table(read_csv(Path("runs/x/curve.csv")))
    assert len({tuple(row[:2]) for row in table.rows}) == len(table.rows) == 2 * (4 + 2)
    write("a.csv", "ebn0_db,fer\n4,0.1\n")
    assert "one code and channel" in gbench(f"{line} overlay=a.csv", status=2).err
