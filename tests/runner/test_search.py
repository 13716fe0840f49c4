import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import beta, binom
from support import SMALL, gbench, job_folders, rows_of, start, times_trained, wait_for

import gbench as api
from gbench.networks.datasets.dataset import Dataset, Split
from gbench.report.trials import importances
from gbench.runner.planning.space import Dimension
from gbench.runner.search.proposals import propose, rounds

SPACE = "'train.lr=tag(log,interval(1e-4,1e-1))' 'cnn.width=choice(4,16)'"
TABLE = "cnn=mlp dataset=file dataset.path=data.npz train.epochs=2 threads=1 report=false name=x"
SEARCH = f"search {TABLE} {SPACE} certify=holdout holdout=0.2 delta=0.05"


def made_data(flips_unseen=False):
    """Writes data.npz, and returns the samples that a search holds out."""
    inputs = np.random.default_rng(0).normal(3, 2, (1300, 5)).astype(np.float32)
    labels = (inputs[:, 0] > inputs[:, 1]).astype(np.int64)
    numbered = Split(np.arange(1000)[:, None], labels[:1000])
    held = Dataset("", numbered, numbered, 2).setting_aside(0.1, 0.2).aside["holdout"].images[:, 0]
    if flips_unseen:
        labels[held], labels[1000:] = 1 - labels[held], 1 - labels[1000:]
        inputs[held, 2:] *= 3  # which would change a standardisation that had seen them
    parts = {"x_train": inputs[:1000], "y_train": labels[:1000]}
    np.savez("data.npz", **parts, x_test=inputs[1000:], y_test=labels[1000:])
    return inputs[held], labels[held]


def trials(root="runs"):
    return pd.read_csv(Path(root, "x", "trials.csv")).drop(columns="wall_s")


def test_the_winner_is_certified_as_it_is_by_clopper_and_pearson():
    inputs, labels = made_data()
    out = gbench(f"{SEARCH} trials=9 report=true").out
    (row,), found = rows_of("x"), trials()
    assert len(found) == 9 and not [name for name in found if "test" in name]
    assert row["job_id"] == found["job_id"][found["val_error"].idxmin()] and row["m"] == "700"
    assert {times_trained(folder) for folder in job_folders()} == {1}
    assert [x.name for x in job_folders() if (x / "scores.json").exists()] == [row["job_id"]]

    answers = api.load_job(row["job_id"], certified=True)(torch.from_numpy(inputs)).argmax(1)
    wrong = int((answers.numpy() != labels).sum())
    assert float(row["certificate"]) == pytest.approx(beta.ppf(0.95, wrong + 1, 200 - wrong))
    assert row["certificate_trained"] == row["certificate"] and not row["bound"]
    assert "true error of the trained network" in out and "verified" in gbench("verify x").out
    page = Path("runs/x/report.html").read_text()
    assert "which keys mattered" in page and Path("runs/x/figures/trials.png").exists()

    for other in ("certify=laplace", "holdout=0.1"):
        assert "only unseen" in gbench(f"rescore x {other}", status=2).err
    gbench("rescore x certify=fresh report=false")
    wrong = round(300 * float(row["test_error"]))
    limit = beta.ppf(0.95, wrong + 1, 300 - wrong)
    assert float(rows_of("x")[0]["certificate"]) == pytest.approx(limit) and len(trials()) == 9


def test_unseen_samples_change_no_trial_and_nor_does_the_launcher():
    made_data()
    gbench(f"{SEARCH} trials=10 root=first")
    made_data(flips_unseen=True)
    gbench(f"{SEARCH} trials=10 root=second launcher=local")
    pd.testing.assert_frame_equal(trials("first"), trials("second"))
    (first,), (second,) = rows_of("x", "first"), rows_of("x", "second")
    assert first["job_id"] == second["job_id"]
    assert float(first["certificate"]) < 0.5 < float(second["certificate"])


def test_a_longer_search_goes_on_and_a_second_winner_pays_for_its_look():
    made_data()
    gbench(f"{SEARCH} trials=1")
    first, (earlier,) = trials(), rows_of("x")
    out = gbench(f"{SEARCH} trials=9").out
    (row,) = rows_of("x")
    assert trials()[:1].equals(first) and row["job_id"] != earlier["job_id"]
    wrong = round(200 * float(row["certified_holdout_error"]))
    assert float(row["certificate"]) == pytest.approx(
        beta.ppf(1 - 0.05 / 6, wrong + 1, 200 - wrong)
    )
    assert (earlier["look"], row["look"]) == ("1", "2") and "δ/6" in out
    assert rows_of("x.1") == [earlier] and "verified" in gbench("verify x").out
    assert "1 finished, 0 to run" in gbench(f"{SEARCH} trials=9").out and rows_of("x") == [row]
    gbench(f"{SEARCH} trials=9 root=afresh")
    pd.testing.assert_frame_equal(trials(), trials("afresh"))


def test_a_killed_search_loses_no_finished_trial():
    line = f"search {SMALL} train.steps=1500 'train.lr=interval(0.001,0.1)' certify=holdout name=x"
    line += " trials=10"
    process = start(line)
    wait_for(lambda: len(list(Path("runs").glob("jobs/*/result.json"))) >= 3)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    finished = [path.parent for path in Path("runs").glob("jobs/*/result.json")]
    assert "no winner yet" in gbench("report x", status=2).err
    gbench(line)
    assert {times_trained(folder) for folder in finished} == {1}
    assert {folder.name for folder in finished} <= set(trials()["job_id"]) and len(trials()) == 10
    assert rows_of("x")[0]["certificate_method"] == "fresh"


def test_options_and_their_own_arguments_are_searched_together():
    options = "cnn=mlp,lenet train.augment=none,shift augment.pixels=1,2 'train.milestones=[1],[]'"
    gbench(f"search {options} scale=smoke train.epochs=1 trials=6 report=true name=x")
    found = trials()
    assert set(found["cnn"]) == {"mlp", "lenet"} and set(found["outcome"]) <= {"ok", "collapsed"}
    assert set(found["train.augment"]) == {"none", "shift"}


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        ("train.lr=0.1", "needs a key with several values"),
        ("'train.lr=interval(1,0.1)'", "from a lower number"),
        ("'train.lr=tag(log,interval(0,1))'", "above 0"),
        ("'train.lr=tag(lg,interval(0.1,1))'", "the only tag is log"),
        ("'train.lr=interval(0.1'", "Cannot read"),
        ("'train.lr=interval(-1,1)'", "at least 0"),
        ("'cnn.dropout=interval(0,1)'", "below 1"),
        ("'cnn.width=interval(4,16)'", "whole number"),
        ("'cnn.width=choice(4,wide)'", "whole number"),
        ("'cnn.widht=choice(4,8)'", "cnn.width"),
        ("loss.gamma=1,2", "takes no argument gamma"),
        ("seed=1,2", "one value in a search"),
        ("delta=0.1,0.2", "one value in a search"),
        ("dataset.label_noise=0,0.2", "one value in a search"),
        ("cnn.width=4,8 validation=0", "needs some"),
        ("cnn.width=4,8 seeds=3", "Leave out seeds"),
        ("cnn.width=4,8 trials=0", "at least 1"),
        ("cnn.width=4,8 certify=true", "only unseen"),
        ("cnn.width=4,8 dataset.split=random", "may train on any"),
        ("cnn.width=4,8 sweep=depth", "no sweep="),
    ],
)
def test_a_bad_space_is_refused_before_any_job(space, cause):
    assert cause in gbench(f"search cnn=mlp scale=smoke {space}", status=2).err
    assert not Path("runs").exists()


def test_proposals_close_in_on_a_minimum_and_the_report_finds_the_key():
    space = {
        "rate": Dimension((1e-6, 1.0), is_interval=True, is_log=True),
        "idle": Dimension((0.0, 1.0), is_interval=True),
        "kind": Dimension(("a", "b")),
    }
    near = 0
    for seed in range(4):
        points, errors = [], []
        for numbers in rounds(40):
            for _ in numbers:
                points.append(propose(space, points, errors, seed))
            errors = [abs(np.log10(point["rate"]) + 4) for point in points]
        near += sum(error < 1.5 for error in errors[20:])  # drawn evenly, half would be
    assert binom.sf(near - 1, 80, 0.5) < 0.001 and len({str(point) for point in points}) == 40
    shares = importances(pd.DataFrame(points).assign(val_error=errors), list(space))
    assert shares.index[0] == "rate" and shares["rate"] > 0.6


def test_a_search_from_python():
    made_data()
    space = {"cnn.width": [4, 8], "dataset.path": Path("data.npz")}
    winner = api.search(cnn="mlp", dataset="file", trials=2, report=False, overrides=space)
    assert sorted(pd.read_csv("runs/search/trials.csv")["cnn.width"]) == [4, 8]
    assert winner.equals(api.load_results("search"))
