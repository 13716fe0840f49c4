"""Risks other than the error get intervals and certificates, which SciPy and plain counts check."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import optimize, special, stats
from support import EXAMPLES, SMALL, gbench, job_folders, rows_of, run_here, times_trained, write

import gbench as api
from gbench.bounds.balanced import balanced_limit
from gbench.core.seeds import permutation
from gbench.core.words import upper_figure
from gbench.decoding.frames import FrameStream
from gbench.runner.planning.plan import plan_sweep

NAMES, DELTA = ["cat", "dog", "eel"], 0.05
TABLE = (
    "dataset=file dataset.path=data.npz cnn=mlp cnn.depth=1 train.loss=cross_entropy "
    f"train.epochs=8 train.lr=0.1 delta={DELTA} seeds=1 threads=1 report=false"
)


@pytest.fixture
def data():
    """Three overlapping classes, of which the last is rare."""
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 1500, p=[0.6, 0.3, 0.1])
    inputs = (2 * np.eye(3, 4)[labels] + rng.normal(size=(1500, 4))).astype(np.float32)
    names = np.array(NAMES)[labels]
    np.savez(
        "data.npz", x_train=inputs[:1000], y_train=names[:1000], x_test=inputs[1000:],
        y_test=names[1000:],
    )  # fmt: skip
    return plan_sweep(TABLE.split()).sweep.jobs[0].typed_config().dataset.sample(None, 0)


def missed(part, **options):
    network = api.load_job(job_folders()[0], **options)
    return network(torch.tensor(part.images)).argmax(1).numpy() != part.labels


def test_each_class_gets_clopper_and_pearsons_interval_and_a_limit_at_its_share_of_delta(data):
    (row,) = run_here(f"{TABLE} risks=class_error,balanced_error certify=holdout holdout=0.3")
    wrong, held = missed(data.test), permutation(1000, 0, "hold-out")[700:]
    held_wrong, limits = missed(data.train, certified=True)[held], []
    for label, name in enumerate(NAMES):
        k, n = wrong[data.test.labels == label].sum(), (data.test.labels == label).sum()
        ends = stats.binomtest(k, n).proportion_ci(0.95)
        found = [row[f"test_class_error_{name}{end}"] for end in ("", "_lo", "_hi")]
        assert found == pytest.approx([k / n, *ends])
        own = held_wrong[data.train.labels[held] == label]
        limits.append(stats.beta.ppf(1 - DELTA / 3, own.sum() + 1, len(own) - own.sum()))
        assert row[f"certificate_class_error_{name}"] == pytest.approx(limits[-1])
    by_class = [held_wrong[data.train.labels[held] == label] for label in range(3)]
    balanced = balanced_limit([x.sum() for x in by_class], list(map(len, by_class)), DELTA)
    assert row["certificate_balanced_error"] == pytest.approx(balanced)
    mean = np.mean([row[f"test_class_error_{name}"] for name in NAMES])
    assert row["test_balanced_error"] == pytest.approx(mean) and mean > row["test_error"]


def test_a_description_pays_all_its_bits_in_each_class(data):
    (row,) = run_here(f"{TABLE} risks=class_error certify=compression")
    assert (job_folders()[0] / "description.bin").read_bytes()[0] == 0
    counted = permutation(1000, 0, "hold-out")[100:]  # the others gave the standardisation
    wrong = missed(data.train, certified=True)[counted][data.train.labels[counted] == 1]
    assert row["certified_list_bits"] == 1  # which says that those rows show every class
    budget = ((row["certificate_bits"] + 1) * math.log(2) + math.log(3 / DELTA)) / len(wrong)

    def excess(p):
        return special.rel_entr([wrong.mean(), 1 - wrong.mean()], [p, 1 - p]).sum() - budget

    expected = optimize.brentq(excess, wrong.mean(), 1 - 1e-12)
    assert row["certificate_class_error_dog"] == pytest.approx(expected, abs=1e-6)


def test_risks_are_added_without_training_and_every_method_serves_them_or_says_why(data):
    write("mine/cnn/linear.yaml", "_target_: linear.build")
    write(
        "mine/cnn/linear.py", "import torch\nbuild = lambda shape, classes: torch.nn.Linear(4, 3)"
    )
    line = TABLE.replace("cnn=mlp cnn.depth=1", "cnn=linear --config-dir mine")
    gbench(f"{line} certify=holdout,compression,pac_bayes,pick_to_learn name=x")
    before = rows_of("x")
    out = gbench(f"rescore x risks=class_error,top_k --config-dir {EXAMPLES}").out
    assert "top_k" in out and "plain error alone" in out
    for row, earlier in zip(rows_of("x"), before, strict=True):
        assert row["certificate"] == earlier["certificate"]
        for risk in ("top_k", "class_error_eel"):
            if row["certify"] == "pick_to_learn":
                assert row[f"certificate_{risk}"] == ""
            else:
                assert float(row[f"certified_test_{risk}"]) < float(row[f"certificate_{risk}"]) <= 1
    assert times_trained(job_folders()[0]) == 1
    gbench("rescore x delta=0.01")  # the user's risk is kept without its folder being named
    assert rows_of("x")[0]["test_top_k"] == row["test_top_k"]
    assert "FAILED" not in gbench("verify x").out

    path = job_folders()[0] / "scores.json"
    stored = json.loads(path.read_text())
    for record in stored["scores"].values():
        if record["columns"].get("certificate_top_k"):
            record["columns"]["certificate_top_k"] /= 2
    path.write_text(json.dumps(stored))
    assert "certificate_top_k" in gbench("verify x", status=1).out


def own_risk(body):
    write("mine/risk/mine.yaml", "_target_: own.losses")
    write("mine/risk/own.py", f"def losses(outputs, labels):\n    return {body}\n")
    return "risks=mine --config-dir mine"


def test_a_decoders_risk_sees_the_frames_of_its_errors():
    mine = own_risk("((outputs < 0) != labels).any(dim=1)")
    line = f"{SMALL} m=700 test.frames=300 channel.ebn0_db=1 certify=holdout holdout=0.5 {mine}"
    (row,) = run_here(line)
    assert 0 < row["test_mine"] == pytest.approx(row["test_fer"])
    config = plan_sweep(line.split()).sweep.jobs[0].typed_config()
    frames = FrameStream(config.job_code(), config.channel, 0, "train").take(700)
    outputs = api.load_job(job_folders()[0], certified=True)(frames.llr[350:])
    failed = int((outputs * frames.symbols[350:] < 0).any(dim=1).sum())
    exact = stats.beta.ppf(1 - DELTA, failed + 1, 350 - failed)
    assert row["certificate_fer"] == pytest.approx(exact)
    assert exact <= row["certificate_mine"] < 1.3 * exact  # it is not known to be 0 or 1


def test_a_loss_that_is_undefined_counts_as_lost(data):
    mine = own_risk("0 * labels / labels")  # 0/0 for the first class
    (row,) = run_here(f"{TABLE} {mine}")
    assert row["test_mine"] == pytest.approx((data.test.labels == 0).mean())


def test_the_terminal_and_the_report_have_a_line_for_each_risk(data):
    out = gbench(f"{TABLE} risks=class_error certify=holdout name=x report=true").out
    (row,), page = rows_of("x"), Path("runs/x/report.html").read_text()
    line = next(line for line in out.splitlines() if "class_error_eel" in line)
    assert f"{float(row['test_class_error_eel']):.4g}" in line and "class_error_eel" in page
    assert upper_figure(float(row["certificate_class_error_eel"])) in line


def test_an_edited_risk_is_scored_again(data):
    for value in (0.25, 0.5):
        gbench(f"{TABLE} name=x {own_risk(f'0 * labels + {value}')}")
        assert float(rows_of("x")[0]["test_mine"]) == value
    assert times_trained(job_folders()[0]) == 1


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("outputs[:, 0]", "from 0 to 1"),
        ("outputs.mean().sigmoid()", "each sample one loss"),
        ("(outputs - outputs.mean(dim=0)).argmax(dim=1) != labels", "in any batch"),
        ("1 / 0", "own.py, line 2"),
    ],
)
def test_a_broken_risk_is_refused_before_any_work(data, body, words):
    assert words in gbench(f"{TABLE} {own_risk(body)}", status=2).err
    assert not job_folders()


def test_an_unknown_risk_gets_a_suggestion(data):
    assert "class_error" in gbench(f"{TABLE} risks=class_eror", status=2).err
    assert "no risk class_error for a decoder" in gbench(f"{SMALL} risks=class_error", status=2).err
