"""`certify=laplace`, `certificate_trained`, and what a table's standardisation costs."""

import hashlib
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import optimize, special, stats
from support import SMALL_CNN, gbench, job_folders, rows_of, run_here, times_trained, write
from torch import nn

import gbench as api
from gbench.core.files import pack_arrays, read_arrays
from gbench.core.seeds import permutation
from gbench.networks.certificates.laplace import head
from gbench.networks.certificates.laplace.merged import merged
from gbench.networks.certificates.laplace.posterior import Gaussian, standard_normal
from gbench.networks.datasets.spec import DatasetSpec
from gbench.runner.planning.plan import plan_sweep

DELTA = 0.05
TABLE = (
    "dataset=file dataset.path=data.npz cnn=mlp cnn.depth=1 cnn.width=5 train.loss=cross_entropy "
    f"train.epochs=8 train.lr=0.1 delta={DELTA} seeds=1 threads=1 report=false"
)
CONV = f"{SMALL_CNN} m=2000 cnn.width=8 train.epochs=3 train.reduction=sum delta={DELTA} seeds=1"


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr(head, "_STEPS", 100)


def table(columns=4):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 1500)
    inputs = (3 * np.eye(3, columns)[labels] + rng.normal(size=(1500, columns))) * 50 + 300
    parts = {"train": slice(1000), "test": slice(1000, None)}
    np.savez(
        "data.npz",
        **{f"x_{name}": inputs[rows].astype(np.float32) for name, rows in parts.items()},
        **{f"y_{name}": labels[rows] for name, rows in parts.items()},
    )
    return plan_sweep(TABLE.split()).sweep.jobs[0].typed_config().dataset.sample(None, 0)


def log_ratio(weights, arrays, start=0):
    """ln(dQ/dP) from the two densities, written out in full."""
    sigma = 2 ** (int(arrays["scale"][0]) / 8)
    left, right = (
        np.float64(arrays.get(side, np.eye(size)))
        for side, size in zip(("left", "right"), weights.shape, strict=True)
    )
    axes, at = np.kron(left, right), np.ravel(weights - start) / sigma
    covariance = np.eye(at.size) + axes * (np.float64(arrays["spread"]).ravel() ** 2 - 1) @ axes.T
    posterior = stats.multivariate_normal(axes @ arrays["mean"].ravel(), covariance)
    return posterior.logpdf(at) - stats.norm.logpdf(at).sum()


def maurer(error, divergence, m, delta):
    budget = (divergence + math.log(2 * math.sqrt(m) / delta)) / m

    def excess(q):
        return special.rel_entr([error, 1 - error], [q, 1 - q]).sum() - budget

    return optimize.brentq(excess, error, 1 - 1e-12)


def part_of(arrays, prefix):
    return {key.removeprefix(prefix): x for key, x in arrays.items() if key.startswith(prefix)}


def answers(network, part):
    return network(torch.tensor(part.images)).argmax(dim=1).numpy()


def test_a_draw_has_the_posteriors_law_and_costs_its_log_density_ratio():
    left, right = (torch.linalg.qr(torch.randn(n, 2).double())[0] for n in (3, 4))
    mean, spread = torch.randn(2, 2).double(), 0.1 + torch.rand(2, 2).double()
    posterior = Gaussian(-5, left, right, mean, spread)
    draws = [posterior.draw(standard_normal((3, 4), seed, "test")) for seed in range(1500)]
    arrays = {key: x.numpy() for key, x in posterior.arrays().items()}
    for weights, cost in draws[:5]:
        assert cost == pytest.approx(log_ratio(weights.numpy(), arrays), abs=1e-3)
    along = torch.stack([left.T @ weights @ right for weights, _ in draws]) / 2 ** (-5 / 8)
    assert stats.kstest(((along - mean) / spread).flatten(), "norm").pvalue > 0.001


def test_every_term_of_a_noisy_networks_certificate():
    data = table()
    (row,) = run_here(f"{TABLE} certify=laplace")
    (folder,) = job_folders()
    drawn, arrays = (
        api.load_job(folder, certified=True),
        read_arrays(folder / "laplace.safetensors")[0],
    )
    initial = read_arrays(folder / "init.safetensors")[0]
    *front, last = drawn
    weights = torch.cat([last.weight, last.bias[:, None]], dim=1).detach().double().numpy()
    divergence = math.log(256) + log_ratio(weights, part_of(arrays, "head:"))
    for name, weight in nn.Sequential(*front).named_parameters():
        own, matrix = part_of(arrays, f"{name}/"), weight.detach().double().reshape(len(weight), -1)
        # The correction of the standardisation has no stored start, and starts at 0.
        start = next(
            (x for x in initial.values() if x.shape == weight.shape), np.zeros(matrix.shape)
        )
        start = start.reshape(matrix.shape) * own["about_start"][0]
        divergence += math.log(2 * 256) + log_ratio(matrix.numpy(), own, start)
    assert row["certified_kl"] == pytest.approx(divergence, abs=0.05)

    counted = permutation(1000, 0, "hold-out")[100:]  # the others gave the standardisation
    error = (answers(drawn, data.train) != data.train.labels)[counted].mean()
    share = 2.0 ** -row["certified_list_bits"]
    limit = maurer(error, row["certified_kl"], 900, share * DELTA)
    assert row["certificate"] == pytest.approx(limit)
    assert row["certified_test_error"] < row["certificate"] < 0.3

    differing = (answers(drawn, data.test) != answers(api.load_job(folder), data.test)).sum()
    own = maurer(error, row["certified_kl"], 900, share * DELTA / 2)
    rest = stats.beta.isf(DELTA / 2, differing + 1, 500 - differing)
    assert differing and row["certificate_trained"] == pytest.approx(own + rest)


def test_every_term_of_a_merged_networks_certificate_which_rescore_adds():
    gbench(f"{CONV} name=x")
    gbench("rescore x certify=laplace report=false")
    (row,), (folder,) = rows_of("x"), job_folders()
    drawn, arrays = (
        api.load_job(folder, certified=True),
        read_arrays(folder / "laplace.safetensors")[0],
    )
    density = log_ratio(drawn[-1].weight.detach().double().numpy(), part_of(arrays, "head:"))
    divergence = 8 * len(arrays["description"]) * math.log(2) + math.log(256) + density
    train = DatasetSpec.named("mnist5k").sample(2000, 0).train
    error = (answers(drawn, train) != train.labels).mean()
    assert float(row["certified_kl"]) == pytest.approx(divergence, abs=0.1)
    assert float(row["certificate"]) == pytest.approx(
        maurer(error, divergence, 2000, DELTA), abs=1e-4
    )
    assert float(row["test_error"]) < float(row["certificate_trained"]) < 0.9
    assert times_trained(folder) == 1 and "verified" in gbench("verify x").out

    evidence, scores = folder / "laplace.safetensors", (folder / "scores.json").read_text()
    old = hashlib.sha256(evidence.read_bytes()).hexdigest()
    for key, factor in (("mean", 1.01), ("spread", -1), ("scale", 100)):
        evidence.write_bytes(pack_arrays(arrays | {f"head:{key}": arrays[f"head:{key}"] * factor}))
        new = hashlib.sha256(evidence.read_bytes()).hexdigest()
        evidence.with_suffix(".sha256").write_text(new)
        (folder / "scores.json").write_text(scores.replace(old, new))
        out = gbench("verify x", status=1).out
        assert "FAILED" in out and "not the file" not in out


def test_channels_that_are_multiples_of_two_filters_merge_into_those():
    two = nn.functional.normalize(torch.tensor([[1.0, 2, 0, -1], [0, -1, 3, 1]]))
    filters = (two[torch.arange(12) % 2] * (0.5 + torch.rand(12, 1))).view(12, 1, 2, 2)
    (levels,) = merged([filters, torch.randn(3, 12, 9)], most=8)
    assert sorted(levels.flatten(1).tolist()) == sorted((15 * two).round().tolist())


def test_the_certificate_owes_nothing_to_the_test_set_and_the_trained_limit_nothing_to_its_labels():
    table()
    stored = dict(np.load("data.npz"))
    (row,) = run_here(f"{TABLE} certify=laplace")
    np.savez("data.npz", **stored | {"y_test": np.roll(stored["y_test"], 1)})
    (relabelled,) = run_here(f"{TABLE} certify=laplace", root="relabelled")
    np.savez("data.npz", **stored | {"x_test": stored["x_test"] + 40})
    (moved,) = run_here(f"{TABLE} certify=laplace", root="moved")
    assert row["certificate"] == relabelled["certificate"] == moved["certificate"]
    assert row["certificate_trained"] == relabelled["certificate_trained"]
    assert row["certificate_trained"] != moved["certificate_trained"]


@pytest.mark.parametrize(
    "network",
    [
        "conv cnn.bias=true",
        "local",
        "tiny",
        "resnet cnn.width=4",
        "lenet cnn.batch_norm=true",
    ],
)
def test_it_takes_any_network_that_ends_in_a_linear_layer(network):
    (row,) = run_here(f"{SMALL_CNN} cnn={network} m=100 train.epochs=15 seeds=1 certify=laplace")
    assert row["certified_test_error"] < row["certificate"] <= row["certificate_trained"] <= 1


def test_another_network_is_refused_before_training():
    write("mine/cnn/soft.yaml", "_target_: soft.build")
    write(
        "mine/cnn/soft.py",
        """
        from torch import nn

        def build(shape, classes):
            return nn.Sequential(nn.Flatten(), nn.Linear(784, classes), nn.Tanh())
        """,
    )
    ended = gbench(f"{SMALL_CNN} cnn=soft certify=laplace --config-dir mine", status=2)
    assert "ends in a linear layer" in ended.err and not Path("runs/jobs").exists()


def test_memorised_labels_are_never_certified_below_chance():
    line = "cnn=mlp cnn.depth=1 m=100 dataset.label_noise=1 train.epochs=100 certify=laplace"
    (row,) = run_here(f"{SMALL_CNN} {line} seeds=1")
    assert row["train_error"] < 0.3 and row["certificate"] >= 0.9


def test_a_wide_table_does_not_pay_for_its_standardisation():
    table(columns=30)
    line = f"{TABLE} cnn.depth=0 certify=pac_bayes,compression,laplace"
    for row in run_here(line):
        # 60 numbers of 32 bits would alone cost more than 1 nat for each of the 1,000 rows.
        assert row["certified_test_error"] < row["certificate"] < 0.45


def test_pac_bayes_abandons_no_digit():
    run_here("cnn=features seeds=1 delta=0.05 certify=pac_bayes threads=1")
    test = DatasetSpec.named("mnist5k").sample(None, 0).test
    wrong = answers(api.load_job(job_folders()[0], certified=True), test) != test.labels
    assert max(wrong[test.labels == digit].mean() for digit in range(10)) < 0.2
