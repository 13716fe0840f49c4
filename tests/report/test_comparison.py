"""`gbench compare`: its false alarms in simulation, and what it must catch."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import REPOSITORY, gbench

from gbench.report.analysis.comparison.noise import differences, overall
from gbench.report.analysis.comparison.pair import Pair
from gbench.report.analysis.results import Results
from gbench.report.papers.conclusions import reversed_verdicts
from gbench.store.table import format_csv, read_csv

pytestmark = pytest.mark.usefixtures("figures")
REFERENCE = REPOSITORY / "runs" / "reference"


def simulated(rng, seeds, luck, widths=(8, 16, 32, 64)):
    """Counted errors on 2,000 and 500 images. Training's `luck` is largest at the least width."""
    rows = []
    for width in widths:
        for seed in seeds:
            level = 0.1 * math.exp(luck * 8 / width * rng.normal())
            train, test = rng.binomial(2000, level / 2) / 2000, rng.binomial(500, level) / 500
            se = math.sqrt(train * (1 - train) / 2000 + test * (1 - test) / 500)
            bounds = {f"bound_{b}": math.exp(luck * rng.normal() / width**0.5 + 2) for b in "abc"}
            rows.append(
                {"task": "cnn", "cnn": "mlp", "m": 2000, "swept": "cnn.width", "cnn.width": width}
                | {"seed": seed, "train_error": train, "test_error": test, "gap": test - train}
                | {"gap_se": se, "train_loss": level, "test_samples": 500, **bounds}
            )
    return Results("s", rows)


def differing(first, second):
    return {d.quantity for d in differences(Pair.of(first, second)) if d.verdict == "differs"}


@pytest.mark.parametrize(("seeds", "luck"), [(2, 0.5), (3, 0.05), (5, 0.5)])
def test_reruns_with_new_seeds_raise_a_false_alarm_at_most_5_times_in_100(seeds, luck):
    rng, old, new = np.random.default_rng(0), range(seeds), range(10, 10 + seeds)
    alarms = [differing(simulated(rng, old, luck), simulated(rng, new, luck)) for _ in range(100)]
    assert sum(map(bool, alarms)) <= 5


def main_job(rng, seeds, changed=()):
    """Rows like those of `gbench sweep=T`, whose errors and spreads these are.

    A seed's frames are the same at every T, so its luck is partly shared. The test error is 25%
    higher at each T in `changed`.
    """
    tests = {1: 0.0858, 2: 0.0646, 3: 0.0517, 5: 0.0411, 7: 0.042, 10: 0.0443}
    trains, rows = (0.084, 0.061, 0.045, 0.024, 0.011, 0.004), []
    for seed in seeds:
        shared = rng.normal(size=2)
        for (T, test), train in zip(tests.items(), trains, strict=True):
            luck = (shared + rng.normal(size=2)) / math.sqrt(2)
            test *= (1 + 0.0012 * T * luck[0]) * (1.25 if T in changed else 1)
            train, width = train + 0.001 * luck[1], 1.96 * 0.0015 * test
            fer = rng.binomial(10**5, 1 - 0.06 * T) / 10**5
            rows.append(
                {"task": "decoder", "m": 1000, "swept": "decoder.T", "decoder.T": T, "seed": seed}
                | {"train_error": train, "test_error": test, "gap": test - train, "gap_se": 0.001}
                | {"test_error_lo": test - width, "test_error_hi": test + width}
                | {"test_frames": 10**5, "test_fer": fer, "error_bound": train + 0.2 * T}
            )
    return Results("s", rows)


def verdict(first, second):
    return overall(differences(Pair.of(first, second)))


@pytest.mark.parametrize("seeds", [range(3), range(3, 6), range(2, 12)])
def test_at_the_main_jobs_settings_it_agrees_with_reruns_and_finds_a_change_of_25_percent(seeds):
    rng = np.random.default_rng(0)
    reruns = [verdict(main_job(rng, range(3)), main_job(rng, seeds)) for _ in range(120)]
    assert reruns.count("differs") <= 0.05 * 120 and reruns.count("agrees") >= 0.9 * 120
    changes = [
        verdict(main_job(rng, range(3)), main_job(rng, seeds, [T]))
        for T in (1, 2, 3, 5, 7, 10) * 20
    ]
    assert changes.count("differs") >= 0.9 * 120 and "agrees" not in changes


def test_one_seed_a_side_cannot_tell_unless_it_trained_the_same_model():
    rows = Results.load(REFERENCE / "nnms-T").rows
    for seed in (0, 1):
        Path(f"{seed}.csv").write_text(format_csv([row for row in rows if row["seed"] == seed]))
    assert "cannot tell" in gbench("compare 0.csv 1.csv", status=3).out
    assert "agree" in gbench("compare 0.csv", str(REFERENCE / "nnms-T")).out


def test_a_test_set_too_small_to_show_a_change_shows_no_agreement():
    rng = np.random.default_rng(0)
    found = [verdict(simulated(rng, range(3), 0), simulated(rng, (5, 6, 7), 0)) for _ in range(20)]
    assert "agrees" not in found


@pytest.mark.parametrize("new_seeds", [False, True])
@pytest.mark.parametrize(
    "column",
    ["test_fer", "certificate_fer", "certificate_trained", "error_bound", "test_burst"],
)
def test_any_error_risk_or_limit_that_is_ten_times_off_differs(column, new_seeds):
    rows = Results.load(REFERENCE / "nnms-T").rows
    rows = [row | {"test_burst": row["test_fer"] / 3} for row in rows]
    first = [row for row in rows if row["seed"] < 3]
    second = [row for row in rows if row["seed"] >= 3] if new_seeds else first
    second = [row | {column: row[column] / 10} for row in second]
    assert differing(Results("a", first), Results("b", second)) == {column}


def test_lost_certificates_differ_and_those_that_were_never_asked_for_are_only_named():
    lost = compared("nnms-T", lambda row: row | {"certificate": None}, 1)
    assert lost[1] == {"certificate"}
    out, _ = compared("nnms-T", lambda row: {k: x for k, x in row.items() if "certifi" not in k}, 0)
    assert "Only nnms-T has certificate" in out


@pytest.mark.parametrize(
    ("failed", "expected"), [(4, "differs"), (2, "cannot tell"), (1, "agrees")]
)
def test_runs_that_fail_at_one_point(failed, expected):
    first = main_job(np.random.default_rng(0), range(5))
    rows = [
        row | {"outcome": "diverged"} if row["decoder.T"] == 5 and row["seed"] < failed else row
        for row in first.rows
    ]
    assert verdict(first, Results("s", rows)) == expected


def test_half_a_decibel_differs_though_the_training_samples_are_noisy():
    line = "code=hamming train.steps=20 test.frames=20000 seeds=3 threads=1 report=false"
    gbench(f"{line} channel.ebn0_db=3 name=a")
    gbench(f"{line} channel.ebn0_db=3.5 name=b")
    assert "test_error" in gbench("compare a b", status=1).out


@pytest.mark.parametrize("name", ["nnms-T", "nnms-m", "conv-m10000-weight_decay"])
def test_two_halves_of_a_real_sweep_agree(name):
    rows = Results.load(REFERENCE / name).rows
    halves = [Results(name, [row for row in rows if row["seed"] % 2 == half]) for half in (0, 1)]
    assert not differing(*halves) and not list(reversed_verdicts(Pair.of(*halves)))


def compared(name, change, status):
    Path("mine.csv").write_text(format_csv(list(map(change, Results.load(REFERENCE / name).rows))))
    out = gbench("compare mine.csv", str(REFERENCE / name), status=status).out
    table = pd.read_csv("runs/compare/compare.csv")
    return out, set(table.loc[table["verdict"] == "differs", "quantity"])


@pytest.mark.parametrize(
    ("name", "bound"), [("nnms-T", "bound_adiga_nnms"), ("conv-width", "bound_ledent")]
)
def test_with_the_same_seeds_it_catches_a_bound_scaled_by_one_percent(name, bound):
    assert compared(name, lambda row: row | {bound: row[bound] * 1.01}, 1)[1] == {bound}
    assert "agree" in compared(name, lambda row: row | {bound: row[bound] * 1.0001}, 0)[0]


def test_it_catches_a_sweep_that_was_trained_for_a_fiftieth_of_the_steps(figures):
    line = "decoder.T=3,5 m=500 seeds=3 test.frames=4000 threads=1 report=false"
    gbench(f"{line} train.steps=250 name=long")
    gbench(f"{line} train.steps=5 seed=3 name=short")
    out = " ".join(gbench("compare short long", status=1).out.split())
    assert "train.steps 5 250" in out and "seed 3,4,5 0,1,2" in out and "train_error" in out
    labels = {line.get_label() for line in figures["compare"].axes[0].lines}
    assert {"test error: short", "test error: long"} <= labels


def test_a_violation_a_lost_bound_and_lost_runs_are_mismatches():
    out, quantities = compared("nnms-T", lambda row: row | {"violated": "light_cone"}, 1)
    assert "VIOLATED: light_cone, in mine only" in out and not quantities
    assert compared("nnms-T", lambda row: row | {"bound_light_cone": None}, 1)[1] == {
        "bound_light_cone"
    }
    lost = compared(
        "nnms-T", lambda row: row | {"outcome": "diverged"} if row["T"] == 2 else row, 1
    )
    assert lost[1] == {"share of failed runs"}


def test_a_reversed_verdict_is_named():
    def steeper(row):
        return row | {"bound_galanti": row["bound_galanti"] * row["width"]}

    out, _ = compared("conv-width", steeper, 1)
    assert "REVERSED: Theorem 3.2 is flat in the width" in out


def test_only_shared_points_count_and_other_jobs_are_pointed_out():
    rows = read_csv(REFERENCE / "nnms-T" / "results.csv")
    one = [row | {"swept": None, "job_id": f"x{row['seed']}"} for row in rows if row["T"] == 3]
    Path("one.csv").write_text(format_csv(one))
    out = gbench("compare one.csv", str(REFERENCE / "nnms-T")).out
    assert "The sweeps agree" in out and "Only nnms-T has decoder.T=1;" in out
    assert "ids differ" in out and "gbench sweep=T" in out


@pytest.mark.parametrize(
    ("other", "message"), [("conv-width", "different tasks"), ("nnms-n", "share no point")]
)
def test_sweeps_with_nothing_in_common_are_refused(other, message):
    sweeps = (str(REFERENCE / name) for name in ("nnms-T", other))
    assert message in gbench("compare", *sweeps, status=2).err and not Path("runs").exists()
