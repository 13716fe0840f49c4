"""`gbench curve` with other baselines, codes and channels, and the commands that it suggests."""

import itertools
from pathlib import Path

import pytest
from scipy import stats
from support import gbench, job_folders, typed, write

from gbench.core.files import read_json, write_json
from gbench.report.analysis.gains import gains
from gbench.report.plots.waterfall import waterfalls
from gbench.report.text.curve_tables import gains_tables
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.curves import plan_curves
from gbench.store.table import read_csv

SWEEP = "code=bch code.n=15 code.k=7 decoder.T=2 m=64 train.steps=5 test.frames=64 seeds=1"
SWEEP += " threads=1 report=false"
POINTS = "channel.ebn0_db=0,4 frame_errors=10 target_fer=0.2 threads=1"
BASELINES = {"tuned_minsum": "tuned min-sum", "minsum": "min-sum", "bp": "BP"}
AWKWARD = "-it's $HOME; a=b"


def curve_of(folder):
    return read_csv(Path(folder, "curve.csv"))


def pasted(message):
    """Runs the command with which a message ends, as a real shell splits it."""
    (words,) = typed(message[message.rindex(": gbench ") + 2 :])
    gbench("", *words)


@pytest.mark.parametrize("baselines", ["bp", "none"])
def test_a_curve_without_min_sum_is_drawn_and_reported(baselines):
    gbench(f"{SWEEP} name=x")
    out = gbench(f"curve x {POINTS} baselines={baselines}").out
    assert {row["role"] for row in curve_of("runs/x")} == {"job", baselines} - {"none"}
    # No more points could give a gain over a baseline that did not run.
    assert "min-sum" not in out and "add points" not in out
    figure = Path("runs/x/figures/waterfall.png")
    figure.unlink()
    gbench("report x")
    assert figure.exists() and "over min-sum" not in Path("runs/x/report.html").read_text()


def test_every_subset_of_baselines_is_drawn_and_listed():
    gbench(f"{SWEEP} name=x")
    gbench(f"curve x {POINTS}")
    for size in (1, 2):
        for chosen in itertools.combinations(BASELINES, size):
            rows = [row for row in curve_of("runs/x") if row["role"] in ("job", *chosen)]
            assert len(list(waterfalls(rows))) == 1
            headers = next(gains_tables([gains(rows, "fer", 0.2)])).headers
            assert headers[3:] == [f"over {BASELINES[role]}" for role in chosen]


@pytest.mark.parametrize(
    ("change", "column", "value"),
    [("code=wimax", "n", 576), ("channel=rayleigh", "channel", "rayleigh")],
)
def test_another_option_gives_the_curve_of_a_decoder_that_was_made_for_it(change, column, value):
    plain = "decoder=minsum decoder.T=2 m=64 test.frames=64 seeds=1 threads=1 report=false"
    gbench(f"{plain} name=moved")
    gbench(f"{plain} {change} name=native")
    gbench(f"curve moved {POINTS} max_frames=500 baselines=none {change}")
    gbench(f"curve native {POINTS} max_frames=500 baselines=none")
    moved, native = (
        [(row[column], row["frames"], row["bit_errors"]) for row in curve_of(f"runs/{name}")]
        for name in ("moved", "native")
    )
    assert moved == native and moved[0][0] == value


def test_a_curve_reads_paths_as_a_run_does(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    write("short.txt", "1 1 0\n0 1 1")
    write("long.txt", "1 1 0 0\n0 1 1 0\n0 0 1 1")
    line = "code=file code.path=short.txt decoder=minsum m=64 test.frames=64 seeds=1"
    gbench(f"{line} threads=1 report=false name=x")
    gbench(f"curve x {POINTS} max_frames=200 code.path=~/long.txt code.generator=null")
    assert {row["n"] for row in curve_of("runs/x")} == {4}


def test_shared_weights_are_tested_on_another_kind_of_code():
    gbench(f"{SWEEP} decoder.share=edges name=x")
    gbench(f"curve x {POINTS} max_frames=200 baselines=minsum code=nr code.k=40 code.n=100")
    assert {(row["code"], row["k"]) for row in curve_of("runs/x")} == {("nr", 40)}


def test_the_suggested_channel_gives_a_curve_with_the_other_settings():
    gbench(f"{SWEEP} decoder.share=all channel=bec", f"name={AWKWARD}", "root=my runs")
    write("my conf/code/parity.py", "def build():\n    return [[1, 1, 1, 0], [0, 1, 1, 1]]\n")
    write("my conf/code/parity.yaml", "_target_: parity.build")
    line = f"curve {POINTS} baselines=minsum code=parity --config-dir 'my conf'"
    assert "channel=awgn" in gbench(line, "root=my runs", "--", AWKWARD, status=2).err
    gbench(f"{line} channel=awgn", "root=my runs", "--", AWKWARD)
    rows = curve_of(Path("my runs", AWKWARD))
    found = {(row["channel"], row["n"], row["ebn0_db"], row["role"]) for row in rows}
    assert found == set(itertools.product(["awgn"], [4], [0, 4], ["job", "minsum"]))


def test_the_suggested_resume_makes_the_decoders_that_a_curve_lacks():
    gbench(SWEEP, f"name={AWKWARD}")
    (job_folders()[0] / "weights.safetensors").unlink()
    pasted(gbench(f"curve {POINTS} --", AWKWARD, status=2).err)
    assert plan_curves(Arguments.parse(["--", AWKWARD]), print).jobs


@pytest.mark.parametrize("decoder", ["minsum", "bp"])
def test_a_decoder_on_light_checks_never_gets_the_counts_of_its_baseline_on_h(decoder):
    gbench(f"{SWEEP} decoder={decoder} decoder.checks=15 name=x")
    command = f"curve x frame_errors=50 baselines={decoder} threads=1 channel.ebn0_db=3"
    gbench(command)
    job, baseline = (row["frames"] for row in curve_of("runs/x"))
    gbench(f"{command},4")
    assert job != baseline and [row["frames"] for row in curve_of("runs/x")[:2]] == [job, baseline]


def test_a_stored_curve_gets_the_mended_interval_from_its_stored_counts():
    gbench(f"{SWEEP} name=x")
    command = "curve x channel.ebn0_db=0 frame_errors=10 baselines=minsum threads=1"
    gbench(command)
    (job,) = job_folders()
    (before, _) = curve_of("runs/x")

    def as_an_earlier_release_left_it():
        scores = read_json(job / "scores.json")
        (record,) = (each for key, each in scores["scores"].items() if key.startswith("curve/"))
        record["version"], record["details"]["rows"][0]["ber_hi"] = 1, 0.123
        write_json(job / "scores.json", scores)
        table = Path("runs/x/curve.csv")
        table.write_text(table.read_text().replace(str(before["ber_hi"]), "0.123"))

    as_an_earlier_release_left_it()
    gbench(command)
    assert curve_of("runs/x")[0] == before and not Path("runs/x/curve.1.csv").exists()

    # No simulation gives these counts: 10 of 1,000 frames with all 15 bits wrong.
    as_an_earlier_release_left_it()
    counts = {"frames": 1000, "frame_errors": 10, "half_bits": 300, "half_bit_squares": 9000}
    for path in job.glob("curves/*.json"):
        write_json(path, counts)
    gbench(command)
    expected = stats.binomtest(10, 1000).proportion_ci().high
    assert curve_of("runs/x")[0]["ber_hi"] == pytest.approx(expected)
