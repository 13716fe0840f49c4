"""Each measure against a slow computation, and the invariances that it should have."""

import copy
import itertools
import math

import numpy as np
import pytest
import torch
from scipy import optimize, stats
from support import SMALL_CNN, gbench, job_folders, rows_of, run_here, times_trained
from torch import nn
from torch.func import functional_call

import gbench as api
from gbench.measures.catalogue import Measure
from gbench.networks.datasets.spec import DatasetSpec

IMAGES = torch.randn(120, 1, 4, 4, generator=torch.Generator().manual_seed(0))
LABELS = IMAGES.flatten(1)[:, :3].argmax(dim=1)


def fitted(*middle):
    torch.manual_seed(0)
    layers = [nn.Conv2d(1, 3, 3, 2, 1), *middle, nn.ReLU(), nn.Flatten(), nn.Linear(12, 3)]
    initial = copy.deepcopy(network := nn.Sequential(*layers))
    optimiser = torch.optim.Adam(network.parameters(), 0.03)
    for _ in range(100):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(IMAGES), LABELS).backward()
        optimiser.step()
    return network.eval(), initial.eval()


def measures(network, initial=None, which="all"):
    return api.score_network(network, IMAGES, LABELS, initial=initial, measures=which).measures


@pytest.fixture(scope="module")
def case():
    network, initial = fitted()
    return network, initial, measures(network, initial)


def flat(network):
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


def outputs_at(network, vector):
    shapes = {name: weight.shape for name, weight in network.named_parameters()}
    parts = vector.split([shape.numel() for shape in shapes.values()])
    weights = {n: part.view(s) for (n, s), part in zip(shapes.items(), parts, strict=True)}
    return functional_call(network, weights, IMAGES)


def matrix(weight):
    if weight.ndim == 2:
        return weight.detach().numpy()
    basis = torch.eye(16).view(16, 1, 4, 4)
    return nn.functional.conv2d(basis, weight, None, 2, 1).flatten(1).T.detach().numpy()


def slow_norms(network, initial):
    weights = [network[i].weight for i in (0, -1)]
    changes = [network[i].weight - initial[i].weight for i in (0, -1)]
    f, d = (np.array([w.square().sum().item() for w in ws]) for ws in (weights, changes))
    s, t = (np.array([np.linalg.norm(matrix(w), 2) ** 2 for w in ws]) for ws in (weights, changes))
    rows = zip(network(IMAGES).tolist(), LABELS.tolist(), strict=True)
    gamma = np.percentile([row[y] - max(row[:y] + row[y + 1 :]) for row, y in rows], 10)
    first, last, biases = matrix(weights[0]), matrix(weights[1]), network[0].bias.tolist()
    paths = sum(b**2 for b in network[-1].bias.tolist())
    for out, unit in itertools.product(range(3), range(12)):
        paths += sum((w * last[out, unit]) ** 2 for w in (*first[unit], biases[unit // 4]))
    spectral = np.log(s).sum() - 2 * np.log(gamma)
    return {
        "params": 27 + 3 + 36 + 3,
        "param_norm": f.sum(),
        "fro_dist": d.sum(),
        "spec_dist": t.sum(),
        "inverse_margin": gamma**-2,
        "fro_over_spec": (f / s).sum(),
        "log_prod_fro": np.log(f).sum(),
        "log_prod_fro_over_margin": np.log(f.prod() / gamma**2),
        "log_prod_spec": np.log(s).sum(),
        "log_prod_spec_over_margin": spectral,
        "log_spec_orig": spectral + np.log((f / s).sum()),
        "log_spec_init": spectral + np.log((d / s).sum()),
        "path_norm": paths,
        "path_norm_over_margin": paths / gamma**2,
    }


def test_the_norms(case):
    network, initial, _ = case
    assert measures(network, initial, "norms") == pytest.approx(slow_norms(network, initial), 2e-3)


def test_the_landscape(case):
    network, _, found = case

    def losses(vector):
        return nn.functional.cross_entropy(outputs_at(network, vector), LABELS, reduction="none")

    hessian = torch.autograd.functional.hessian(lambda v: losses(v).mean(), flat(network))
    gradients = torch.autograd.functional.jacobian(losses, flat(network))
    entropies = stats.entropy(network(IMAGES).softmax(dim=1).detach(), axis=1)
    assert found["sharpness"] == pytest.approx(torch.linalg.eigvalsh(hessian)[-1].item(), rel=0.02)
    assert found["gradient_noise"] == pytest.approx(
        float(gradients.var(0, correction=0).sum()), rel=1e-3
    )
    assert found["negative_entropy"] == pytest.approx(-entropies.mean(), rel=1e-4)


@torch.no_grad()
def test_flatness_and_what_follows_from_it(case):
    (network, initial, found), w = case, flat(case[0])
    noise, change = torch.randn(400, len(w)), flat(network) - flat(initial)

    def error(vector):
        return (outputs_at(network, vector).argmax(dim=1) != LABELS).float().mean().item()

    spreads = {"flatness": lambda s: s, "mag_flatness": lambda s: ((s * w) ** 2 + 1e-6).sqrt()}
    for name, spread in spreads.items():

        def excess(sigma, spread=spread):
            return np.mean([error(w + spread(sigma) * each) for each in noise]) - error(w) - 0.1

        sigma = optimize.brentq(excess, 0.01, 2, rtol=0.01)
        assert found[name] ** -0.5 == pytest.approx(sigma, rel=0.2)  # of 32 draws against 400

    sigma, magnitude = found["flatness"] ** -0.5, found["mag_flatness"] ** -0.5
    for name, x in (("orig", w.numpy()), ("init", change.numpy())):
        plain = sum(x**2) / (4 * sigma**2) + math.log(120 / sigma) + 10
        prior = 1e-6 + (magnitude**2 + 1) * sum(x**2) / len(x)
        aware = sum(math.log(prior / (1e-6 + (magnitude * d) ** 2)) for d in change) / 4
        assert found[f"pacbayes_{name}"] == pytest.approx(plain, rel=1e-4)
        aware += math.log(120 / magnitude) + 10
        assert found[f"pacbayes_mag_{name}"] == pytest.approx(aware, rel=1e-4)


@torch.no_grad()
def test_rescaling_a_hidden_unit_leaves_the_path_norm_alone(case):
    network, found = copy.deepcopy(case[0]), case[2]
    network[0].weight[1] *= 8
    network[0].bias[1] *= 8
    network[-1].weight[:, 4:8] /= 8
    rescaled = measures(network, which="norms")
    assert rescaled["path_norm"] == pytest.approx(found["path_norm"], rel=1e-5)
    assert rescaled["param_norm"] > 2 * found["param_norm"]


def test_folding_batch_normalisation_changes_no_measure():
    pair = fitted(nn.BatchNorm2d(3))
    folded = [nn.Sequential(nn.utils.fuse_conv_bn_eval(*each[:2]), *each[2:]) for each in pair]
    found = measures(*pair)
    assert None not in found.values() and found.keys() == Measure.builtin().keys()
    assert found == pytest.approx(measures(*folded), rel=1e-3)


def test_a_layer_that_a_measure_cannot_handle_is_named():
    score = api.score_network(fitted(nn.GroupNorm(1, 3))[0], IMAGES, LABELS, measures="all")
    assert "GroupNorm" in score.measure_reasons["spec_dist"] and score.measures["param_norm"]
    assert "initial weights" in score.measure_reasons["pacbayes_init"]
    assert score.measures["sharpness"] > 0
    (row,) = run_here(f"{SMALL_CNN} cnn=features seeds=1 measures=norms")
    assert row["measure_path_norm"] is None and row["measure_param_norm"] > 0


@pytest.mark.parametrize("network", ["mlp", "lenet", "resnet"])
def test_rescore_and_the_api_give_the_same_measures(network):
    line = f"{SMALL_CNN} cnn={network} cnn.width=4 cnn.batch_norm=true m=100 seeds=1 name=x"
    gbench(f"{line} train.epochs=4 train.batch_size=10")
    gbench("rescore x measures=norms report=false")
    (row,), (folder,) = rows_of("x"), job_folders()
    train = DatasetSpec.named("mnist5k").sample(100, 0).train
    data = map(torch.tensor, (train.images, train.labels))
    found = api.score_network(api.load_job(folder), *data, measures="norms").measures
    assert times_trained(folder) == 1
    for name in ("path_norm", "log_prod_spec", "fro_over_spec"):
        assert float(row[f"measure_{name}"]) == pytest.approx(found[name], rel=1e-4)


def test_a_run_stops_at_its_loss_or_is_marked():
    line = f"{SMALL_CNN} cnn=mlp m=60 seeds=1 train.stop_loss=0.1 dataset.label_noise=0.5"
    short, long = run_here(f"{line} train.epochs=2,400")
    assert (short["converged"], long["converged"]) == (False, True)
    assert long["train_loss"] <= 0.1 < short["train_loss"] and long["updates"] < 400
    assert long["clean_test_error"] < long["test_error"]
