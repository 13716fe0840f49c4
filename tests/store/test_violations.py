"""Rows check their guarantees against their tests, and name the one number to quote."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats
from support import SMALL, SMALL_CNN, gbench, rows_of, write

import gbench as api
from gbench.bounds.limits import Limit
from gbench.core.stats import Moments, lower_limit
from gbench.core.words import upper_figure
from gbench.store.violations import of_certificate

MLP = (
    "cnn=mlp cnn.depth=1 train.lr=0.03 dataset=file dataset.path=data.npz seeds=1 threads=1 name=x"
)


def record(wrong, held, test_wrong, tested):
    limit, test = (
        Limit("binomial", {"wrong": wrong, "count": held}),
        Moments(tested, *[test_wrong] * 2),
    )
    columns = {"certificate": limit.at(0.05), "certificate_method": "holdout"}
    columns |= {
        "certified_test_error": test.mean,
        "certified_test_error_lo": lower_limit(test, 0.025),
    }
    details = {"limits": {"certificate": vars(limit)}}
    return {"columns": columns, "settings": {"delta": 0.05}, "details": details}


@pytest.mark.parametrize(("held", "tested"), [(100, 10**6), (400, 400), (10**5, 50)])
def test_an_honest_certificate_is_almost_never_marked_though_it_often_fails(held, tested):
    rng = np.random.default_rng(0)
    records = [
        record(rng.binomial(held, 0.2), held, rng.binomial(tested, 0.2), tested)
        for _ in range(2000)
    ]
    assert sum(each["columns"]["certificate"] < 0.2 for each in records) > 40
    assert sum(bool(list(of_certificate(each))) for each in records) <= 1


def test_a_violation_is_where_the_two_exact_limits_cross():
    for wrong in range(40, 200, 3):
        crossed = [
            stats.beta.isf(x, 11, 190) < stats.beta.ppf(x, wrong, 501 - wrong) for x in (1e-4, 1e-6)
        ]
        found = list(of_certificate(record(10, 200, wrong, 500)))
        assert [bool(found), any(each.is_decisive for each in found)] == crossed


def test_a_users_false_bound_is_marked_everywhere_and_marks_only_itself():
    rng = np.random.default_rng(0)
    np.savez("data.npz", x=rng.normal(size=(1000, 60)), y=rng.integers(5, size=1000))
    write("mine/bound/rosy.yaml", "_target_: rosy.bound\napplies_to: network\nstatus: proved\n")
    write("mine/bound/rosy.py", "def bound(facts):\n    return 2 / facts.m**0.5\n")
    line = f"{MLP} train.epochs=40 dataset.scaling=none certify=holdout --config-dir mine"
    out, (row,) = gbench(line).out, rows_of("x")
    assert "rosy" in row["violated"].split() and not row["withheld"]
    assert row["certificate"] and row["error_bound"] and "no better than guessing" in out
    page = Path("runs/x/report.html").read_text()
    assert "rosy is VIOLATED" in out and "rosy is VIOLATED" in page
    assert "best bound is rosy" not in page and "rosy (proved, by" not in page


def shifted_test_set():
    x = np.random.default_rng(0).normal(size=(900, 4))
    y = x[:, 0] > 0
    np.savez("data.npz", x_train=x[:600], y_train=y[:600], x_test=x[600:], y_test=~y[600:])


def test_a_certificate_that_fails_far_beyond_chance_withdraws_all_that_share_its_assumptions():
    shifted_test_set()
    # The untrained networks' own certificates are near a half, and no test contradicts them.
    out = gbench(f"{MLP} train.epochs=0,5 certify=holdout,true dataset.scaling=none").out
    rows = rows_of("x")
    assert [bool(row["violated"]) for row in rows[:3]] == [False, False, True]
    assert not any(row["certificate"] or row["error_bound"] or row["bound"] for row in rows)
    assert all("far beyond chance" in row["withheld"] for row in rows)
    assert "VIOLATED" in out and "Quote" not in out
    assert "Quote" not in Path("runs/x/report.html").read_text()
    assert gbench("verify x", status=1).out.count("FAILED") == 4
    assert "verified" not in gbench(f"verify {rows[2]['job_id']}", status=1).out

    # Another sweep of the same job knows of it too.
    gbench(f"{MLP} train.epochs=5 dataset.scaling=none name=plain report=false")
    assert rows_of("plain")[0]["error_bound"] == ""


def test_a_false_assertion_withdraws_its_own_models_guarantees_alone():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(900, 60)), rng.integers(2, size=900)
    np.savez("data.npz", x_train=x[:500], y_train=y[:500], x_test=x[500:], y_test=y[500:])
    gbench(f"{MLP} train.epochs=30 dataset.scaling=none name=first report=false")
    write("mine/cnn/old.yaml", "_target_: old.build\npretrained_elsewhere: true\n")
    job = rows_of("first")[0]["job_id"]
    write("mine/cnn/old.py", f"import gbench\nbuild = lambda **_: gbench.load_job({job!r})\n")
    line = f"{MLP} cnn=old,mlp train.epochs=0 dataset.scaling=none certify=holdout holdout=0.5"
    gbench(f"{line} report=false --config-dir mine")
    old, mlp = rows_of("x")
    assert "certificate" in old["violated"].split() and old["withheld"] and not old["certificate"]
    assert mlp["certificate"] and not mlp["withheld"]


def test_a_certificate_stands_beside_the_error_of_one_fixed_answer():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1000, 3)), rng.random(1000) < 0.04
    np.savez("data.npz", x_train=x[:700], y_train=y[:700], x_test=x[700:], y_test=y[700:])
    out = gbench(
        f"{MLP} train.epochs=1 train.lr=1e-4 cnn.bias=false certify=holdout report=false"
    ).out
    assert float(rows_of("x")[0]["constant_error"]) == pytest.approx(y[700:].mean())
    assert f"guessing, whose error is {y[700:].mean():.3g}" in out and "Quote" not in out


def test_the_least_of_several_certificates_is_quoted_at_once_and_pays_for_the_choice():
    line = f"{SMALL} m=2000 certify=compression,holdout seeds=2"
    out = gbench(f"{line} name=x").out
    gbench(f"{line} delta=0.0125 name=quarter")
    expected = [float(row["certificate"]) for row in rows_of("quarter")]
    assert [float(row["certificate_joint"]) for row in rows_of("x")] == pytest.approx(expected)
    assert f"Quote {upper_figure(min(expected))}, which limits the true BER" in out
    assert "at Eb/N0 = 2 dB with probability 0.95" in out and "least of 4" in out
    assert "rescore" not in out


def test_a_limit_on_the_ber_is_never_above_that_on_the_fer():
    out = gbench(
        f"{SMALL} decoder=minsum m=20,100,400 channel.ebn0_db=9 certify=holdout,true name=x"
    ).out
    assert all(float(row["certificate"]) <= float(row["certificate_fer"]) for row in rows_of("x"))
    said = re.findall(r"at most (\S+) .* FER is (\S+)\.", gbench("verify x").out)
    assert len(said) == 6 and all(float(ber) <= float(fer) for ber, fer in said) and out


def test_error_bound_and_the_choice_of_gamma_come_from_the_proved_bound():
    gbench(f"{SMALL} decoder=nnms,minsum name=d")
    for row, name in zip(rows_of("d"), ("light_cone", "hoeffding"), strict=True):
        assert float(row["error_bound"]) == float(row[f"bound_{name}"]) + float(row["train_error"])
    gbench(f"{SMALL_CNN} dataset.scaling=unit,standard name=n")
    row, standardised = rows_of("n")
    assert float(row["error_bound"]) == float(row["bound_galanti_corrected"]) + float(
        row["margin_error"]
    )
    assert row["bound"] == row["bound_galanti"] and standardised["error_bound"] == ""

    inputs = torch.randn(4000, 2)
    model, labels = torch.nn.Linear(2, 2, bias=False), (inputs[:, 0] < 0).long()
    model.weight.data = torch.tensor([[1.0, 0], [-1, 0]])

    def best(name):
        at = [
            api.score_network(
                model, inputs, labels, gamma=2.0**x, delta=0.001 / 12, independent=True
            )
            for x in range(-8, 4)
        ]
        return min(at, key=lambda score: score.margin_error + score.bounds[name].value).gamma

    chosen = api.score_network(model, inputs, labels, gamma="auto").gamma
    assert chosen == best("galanti_corrected") != best("galanti") and math.isfinite(chosen)


def test_export_writes_each_rows_own_certified_decoder_and_names_its_method():
    gbench(f"{SMALL} certify=true name=x")
    gbench("rescore x certify=holdout report=false")
    job = rows_of("x")[0]["job_id"]
    assert "certified by holdout" in gbench("export x certified=true").out
    (folder,) = Path("runs/x/export").iterdir()
    held, rounded = (
        api.load_job(job, certified=x).weights["scale"] for x in ("holdout", "compression")
    )
    exported = np.sort(np.load(next(folder.glob("*weights*.npz")))["scale"][:, -1])
    assert np.allclose(exported, held.detach().flatten().sort().values)
    assert not np.isin(exported, rounded.detach()).all()
    assert "By holdout" in (folder / "certificate.txt").read_text()
    with pytest.raises(api.InputError, match="Say which"):
        api.load_job(job, certified=True)

    gbench(f"{SMALL} certify=true,holdout name=both")
    gbench("export both certified=true")
    names = sorted(path.name for path in Path("runs/both/export").iterdir())
    assert names == [f"{job}-compression", f"{job}-holdout-0.1"]


def test_verify_says_why_a_collapsed_run_has_no_certificate():
    gbench(f"{SMALL_CNN} train.lr=1e9 certify=holdout name=x")
    for word in ("x", rows_of("x")[0]["job_id"]):
        error = gbench(f"verify {word}", status=2).err
        assert f"run {rows_of('x')[0]['outcome']}" in error and "escore" not in error
