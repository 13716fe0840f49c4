"""Copies stay on one side of every split and count once, and honest repeats are left alone."""

import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn import datasets
from support import gbench, rows_of, run_here, shared_data, write

import gbench as api
from gbench.job.config import Placement
from gbench.networks.copies.search import find_copies
from gbench.networks.datasets.idx import find_idx_files, read_idx_set
from gbench.networks.datasets.spec import DatasetSpec
from gbench.networks.problem import NetworkProblem
from gbench.runner.planning.plan import plan_sweep
from gbench.tasks import job_of

MLP = "cnn=mlp cnn.depth=1 train.lr=0.03 train.epochs=8 seeds=1 threads=1 report=false"
FILE = f"{MLP} dataset=file dataset.path=data.npz"


def repeated(rng, originals, times, jitter=0.0, at_random=False):
    """With labels that are coin flips. Also returns each sample's original."""
    count = len(originals)
    rows = rng.integers(count, size=times * count) if at_random else np.arange(count).repeat(times)
    inputs = originals[rows] + jitter * rng.normal(size=originals[rows].shape)
    return inputs, rng.integers(2, size=count)[rows], rows


def minority(rng):
    rows = np.r_[np.arange(600), rng.integers(20, size=500)]
    return rng.normal(size=(600, 6))[rows], (rows < 20).astype(int), rows


def visits(rng):
    inputs, labels, rows = repeated(rng, rng.normal(size=(100, 6)).round(3), 12)
    return np.c_[np.arange(len(rows)) % 12, inputs, rng.normal(size=(len(rows), 3))], labels, rows


def towns(rng):
    facts = rng.normal(size=(40, 5))[rng.integers(40, size=900)]
    return np.c_[rng.normal(size=900), facts]


COPIED = {
    "visits": visits,
    "coarse": lambda rng: repeated(rng, rng.integers(2, size=(150, 9)), 8),
    "very coarse": lambda rng: repeated(rng, rng.integers(2, size=(150, 5)), 8),
    "drawn again": lambda rng: repeated(rng, rng.normal(size=(150, 8)), 6, at_random=True),
    "jittered": lambda rng: repeated(rng, rng.normal(size=(100, 24)), 10, 0.02),
    "blurred": lambda rng: repeated(rng, rng.normal(size=(100, 24)), 10, 0.25),
    "pairs": lambda rng: repeated(rng, rng.normal(size=(400, 12)), 2, 0.01),
    "images": lambda rng: repeated(rng, rng.random((100, 1, 14, 14)), 4, 0.03),
    "minority": minority,
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", COPIED)
def test_copies_are_found_and_joined_to_their_originals(kind, seed):
    inputs, labels, originals = COPIED[kind](np.random.default_rng(seed))
    found = find_copies(inputs, labels)
    count = len(set(originals))
    assert not found.are_mixed and 0.9 * count <= found.numbers.max() + 1 <= count
    if "coarse" not in kind:  # there, equal originals may swap their copies
        assert len(set(zip(originals, found.numbers, strict=True))) == count


def survey(rng, size, items, noise):
    mood = rng.normal(size=(size, 1))
    return np.rint(3 + 1.2 * mood + noise * rng.normal(size=(size, items))).clip(1, 5)


def with_total(rng):
    dice = rng.integers(6, size=(1500, 3))
    return np.c_[dice, dice.sum(axis=1)]


HONEST = {
    "coarse": lambda rng: rng.integers(3, size=(1500, 5)),
    "survey": lambda rng: survey(rng, 1500, 8, 0.5),
    "small survey": lambda rng: survey(rng, 200, 10, 0.3),
    "one-hot": lambda rng: np.hstack([np.eye(k)[rng.integers(k, size=900)] for k in (3, 5, 2, 4)]),
    "total": with_total,
    "towns": towns,
    "powers": lambda rng: rng.integers(18, 80, (900, 1)) ** np.arange(1, 4),
    "blanks": lambda rng: rng.normal(size=(900, 8)) * (rng.random((900, 1)) < 0.7),
    "incomes": lambda rng: np.c_[rng.integers(3, size=(900, 3)), rng.lognormal(0, 3, 900)],
    "rounded": lambda rng: rng.normal(size=(1500, 2)).round(1),
    "curve": lambda rng: np.sin(rng.random((900, 1)) * np.arange(1, 21)),
    "sparse": lambda rng: rng.random((900, 80)) < 0.03,
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", HONEST)
def test_natural_repeats_are_no_copies(kind, seed):
    rng = np.random.default_rng(seed)
    inputs = HONEST[kind](rng).astype(np.float32)
    labels = (inputs[:, 0] + rng.normal(size=len(inputs)) > inputs[:, 0].mean()).astype(int)
    assert find_copies(inputs, labels) is None


@pytest.mark.parametrize("name", ["breast_cancer", "iris", "wine", "digits"])
def test_real_tables_have_no_copies(name):
    assert find_copies(*getattr(datasets, f"load_{name}")(return_X_y=True)) is None


@pytest.mark.parametrize("name", ["mnist5k", "mnist", "fashion_mnist"])
def test_the_published_sets_that_jobs_do_not_search_have_no_copies(name):
    if name == "mnist5k":
        data = DatasetSpec.named(name).data
    else:
        folder = shared_data(name) if name == "mnist" else Path("/usr/share/datasets/fashion-mnist")
        if not folder.exists():
            pytest.skip("Debian's dataset-fashion-mnist is not installed")
        data = read_idx_set(name, find_idx_files(folder))
    whole = data.train + data.test
    assert find_copies(whole.images, whole.labels, len(data.test.labels)) is None


def job_id(line):
    return plan_sweep(shlex.split(line)).sweep.jobs[0].job_id


@pytest.mark.parametrize("kind", ["cancer", "survey"])
def test_honest_data_keeps_its_job_and_its_certificate_with_nothing_asserted(kind):
    inputs, labels = datasets.load_breast_cancer(return_X_y=True)
    if kind == "survey":
        inputs = survey(np.random.default_rng(0), 1500, 6, 0.5)
        labels = inputs.sum(axis=1) > 18
    np.savez("data.npz", x=inputs, y=labels)
    assert job_id(FILE) == job_id(f"{FILE} dataset.independent=true")
    (row,) = run_here(f"{FILE} certify=holdout")
    assert row["certified_test_error"] < row["certificate"] < 0.3


@pytest.mark.parametrize("kind", ["coarse", "jittered", "drawn again"])
def test_certificates_on_copies_fail_no_more_often_than_delta(kind):
    """The labels are coin flips, so the true error is a half."""
    trials, failures = 6, 0
    for seed in range(trials):
        inputs, labels, _ = COPIED[kind](np.random.default_rng(seed))
        np.savez("data.npz", x=inputs, y=labels)
        (row,) = run_here(f"{FILE} dataset.group=copies certify=holdout holdout=0.3 delta=0.1")
        failures += row["certificate"] < 0.5
    assert failures <= stats.binom.ppf(0.99, trials, 0.1)


def test_a_sweep_on_copies_counts_originals_and_verifies_until_the_user_insists():
    inputs, labels, _ = COPIED["jittered"](np.random.default_rng(0))
    np.savez("data.npz", x=inputs, y=labels)
    line = f"{FILE} dataset.group=copies certify=holdout,true,pac_bayes name=x"
    assert "900 of the 1,000 samples are copies" in gbench(line).out
    rows = rows_of("x")
    assert {(row["m"], row["test_samples"]) for row in rows} == {("80", "20")}
    assert min(float(row["certificate"]) for row in rows) > 0.5
    wrong = 8 * float(rows[0]["certified_holdout_error"])
    assert float(rows[0]["certificate"]) == pytest.approx(
        stats.beta.isf(1e-3, wrong + 1, 8 - wrong)
    )
    assert gbench("verify x").out.count("verified") == 3

    gbench(f"{FILE} certify=holdout dataset.independent=true name=asserted")
    (row,) = rows_of("asserted")
    assert row["m"] == "800" and float(row["certificate"]) < 0.2
    assert "verified" in gbench("verify asserted").out

    # As an earlier release stored it, with nothing asserted.
    scores = Path("runs/jobs", row["job_id"], "scores.json")
    scores.write_text(scores.read_text().replace('"independent"', '"other"'))
    assert "are copies" in gbench(f"verify {row['job_id']}", status=1).out


def test_copies_that_chance_could_have_made_too_get_no_guarantee():
    rng = np.random.default_rng(0)
    inputs, labels, _ = repeated(rng, rng.integers(2, size=(200, 9)), 10, at_random=True)
    np.savez("data.npz", x=inputs, y=labels)
    line = f"{FILE} dataset.group=copies certify=holdout dataset.scaling=none name=x"
    assert "Name a column" in gbench(line).out
    (row,) = rows_of("x")
    assert row["certificate"] == row["error_bound"] == row["bound_galanti_corrected"] == ""
    assert "cannot tell" in row["withheld"] and float(row["test_error_hi"]) > 0.5


def test_popular_records_get_no_guarantee_until_the_user_says_what_they_are():
    """Half of the draws are of 40 records, whose labels no smooth rule gives."""
    rng = np.random.default_rng(0)
    rows = np.where(rng.random(3000) < 0.5, rng.integers(40, size=3000), 40 + np.arange(3000))
    inputs = rng.normal(size=(3040, 6))[rows]
    np.savez("data.npz", x=inputs, y=(inputs[:, 0] > 0) ^ (rows < 12))
    line = f"{FILE} cnn.width=2 certify=holdout holdout=0.3"
    out, (row,) = gbench(f"{line} name=x").out, rows_of("x")
    assert "dataset.group=copies" in out and "dataset.independent=true" in out
    assert row["certificate"] == row["error_bound"] == "" and "Quote" not in out
    gbench(f"{line} dataset.group=copies name=kinds")
    gbench(f"{line} dataset.independent=true name=records")
    (kinds,), (records,) = rows_of("kinds"), rows_of("records")
    assert kinds["job_id"] == row["job_id"] != records["job_id"]
    assert float(kinds["certificate"]) > 0 and records["m"] == "2400"


def test_no_class_leaves_training_because_its_samples_are_alike():
    rng = np.random.default_rng(0)
    rows = np.r_[np.arange(600), rng.integers(5, size=300)]
    np.savez("data.npz", x=rng.normal(size=(600, 6))[rows], y=rows < 5)
    error = gbench(FILE, status=2).err
    assert "copies of a few" in error and "group=copies" in error and "independent=true" in error


def test_repeated_rows_of_a_table_do_not_reach_the_test_set():
    rng = np.random.default_rng(0)
    inputs, labels, _ = repeated(rng, rng.normal(size=(300, 8)).round(3), 5, at_random=True)
    np.savetxt("t.csv", np.c_[inputs, labels], "%g", ",", header="a,b,c,d,e,f,g,h,y", comments="")
    (row,) = run_here(f"{MLP} dataset=file dataset.path=t.csv train.epochs=30")
    assert row["train_error"] < 0.1 and row["test_error_lo"] < 0.5 < row["test_error_hi"]


@pytest.mark.parametrize(("leaked", "fresh"), [(300, 0), (6, 0), (40, 60)])
def test_a_test_set_loses_its_copies_of_training_samples(leaked, fresh):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300 + fresh, 5)), np.arange(300 + fresh) % 2
    test = slice(300 - leaked, None)
    np.savez("data.npz", x_train=x[:300], y_train=y[:300], x_test=x[test], y_test=y[test])
    if fresh:
        out = gbench(f"plan {FILE}").out
        assert "loses 40 samples" in out and "300 training and 60 test" in out
    else:
        assert "none is left to test on" in gbench(FILE, status=2).err


@pytest.mark.parametrize("split", ["given", "random"])
def test_a_group_stays_whole_in_every_split_and_counts_once(split, monkeypatch):
    rng = np.random.default_rng(0)
    patients = np.arange(60).repeat(rng.integers(1, 12, 60))
    inputs = np.c_[patients, rng.normal(size=(len(patients), 3))]
    np.savez("data.npz", x=inputs, y=rng.integers(2, size=60)[patients], patient=patients)
    line = f"{FILE} dataset.group=patient dataset.split={split} dataset.scaling=none m=40"
    job = job_of(plan_sweep(line.split()).sweep.jobs[0].typed_config(), Placement(Path("job")))
    train, test = (part.images[:, 0] for part in (job.samples.drawn.train, job.samples.drawn.test))
    assert not set(train) & set(test) and len(train) == np.isin(patients, train).sum()
    assert (
        sorted(job.problem.examples.images[:, 0].tolist()) == sorted(set(train))
        and job.problem.m == 40
    )

    seen, trainer, outputs = [], type(job.spec).trainer, NetworkProblem._outputs

    def noting(function, position):
        def noted(*arguments):
            seen.append(arguments[position].images[:, 0].tolist())
            return function(*arguments)

        return noted

    monkeypatch.setattr(type(job.spec), "trainer", noting(trainer, 2))
    monkeypatch.setattr(NetworkProblem, "_outputs", noting(outputs, 2))
    (row,) = run_here(f"{line} certify=holdout holdout=0.25")
    _, fitted, held, *_ = seen
    assert len(held) == len(set(held)) == 10 and set(fitted) == set(train) - set(held)

    network = api.load_job(next(Path("runs/jobs").iterdir()))
    wrong = (
        network(torch.tensor(job.samples.drawn.test.images)).argmax(1).numpy()
        != job.samples.drawn.test.labels
    )
    assert row["test_error"] == pytest.approx(np.mean([wrong[test == x].mean() for x in set(test)]))


def test_named_groups_are_joined_only_for_copies_in_different_groups():
    inputs, labels, patients = repeated(np.random.default_rng(0), np.random.randn(200, 30), 4, 0.6)
    line = f"plan {FILE} dataset.group=patient"
    np.savez("data.npz", x=inputs, y=labels, patient=patients)
    assert "160 training and 40 test groups" in gbench(line).out
    inputs[1:400:4] = inputs[402::4]
    labels[:400] = labels[400:]
    np.savez("data.npz", x=inputs, y=labels, patient=patients)
    assert "joined into 100" in gbench(line).out


def test_the_python_api_gives_no_guarantee_on_near_copies():
    inputs, labels, _ = COPIED["jittered"](np.random.default_rng(0))
    model, inputs = torch.nn.Sequential(torch.nn.Linear(24, 2)), torch.tensor(inputs).float()
    with pytest.raises(api.InputError, match="900 inputs are copies"):
        api.certify_holdout(model, inputs, labels)
    assert api.certify_holdout(model, inputs, labels, independent=True) < 0.7
    assert api.score_network(model, inputs, labels).bounds["galanti_corrected"].value is None


def test_plan_and_runs_say_what_the_data_holds():
    rows = "".join(f"{x:.3f},{'cat' if x > 0 else 'dog'}\n" for x in np.random.randn(50))
    write("pets.csv", f"weight,label\n{rows}")
    for command in ("plan ", ""):
        out = gbench(f"{command}{MLP} dataset=file dataset.path=pets.csv name=x").out
        assert "pets has 2 classes (cat, dog), 40 training and 10 test samples." in out
    assert (rows_of("x")[0]["classes"], rows_of("x")[0]["test_samples"]) == ("2", "10")


def test_times_keep_their_digits_through_training_loading_and_certifying():
    rng = np.random.default_rng(0)
    times = 1_790_000_000 + rng.permutation(np.r_[0:40:0.2, 60:100:0.2]) + rng.random(400) / 10
    write("t.csv", "time,label\n" + "".join(f"{x:.3f},{int(x % 1000 > 50)}\n" for x in times))
    gbench(f"{MLP} dataset=file dataset.path=t.csv certify=holdout,pac_bayes,true name=x")
    row = rows_of("x")[0]
    assert row["test_error"] == row["certified_test_error"] == "0.0"
    answers = api.load_job(row["job_id"])(torch.tensor(times[:, None])).argmax(dim=1)
    assert answers.tolist() == (times % 1000 > 50).tolist()
    assert gbench("verify x").out.count("verified") == 3
