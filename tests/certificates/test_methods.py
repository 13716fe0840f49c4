"""Hold-out, PAC-Bayes and Pick-to-Learn: their formulas, their evidence, and `gbench verify`."""

import hashlib
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats
from support import SMALL, SMALL_CNN, gbench, job_folders, rows_of, run_here
from torch import nn

import gbench as api
from gbench.bounds.occam import kl, pac_bayes_limit
from gbench.bounds.sample_compression import compression_limit
from gbench.core.files import pack_arrays, read_arrays
from gbench.networks.certificates.pac_bayes import gibbs
from gbench.networks.certificates.pick_to_learn import picking
from gbench.networks.datasets.spec import DatasetSpec
from gbench.networks.sequences import unrolled
from gbench.report.text.certificates import certificate_view

FEATURES = f"{SMALL_CNN} cnn=features cnn.grid=4 m=300 seeds=1"
METHODS = ("holdout", "pac_bayes", "pick_to_learn", "pick_to_learn_warm")


@pytest.mark.parametrize(("k", "total"), [(0, 10), (3, 40), (25, 60), (59, 60)])
def test_the_compression_limit_solves_its_equation_in_exact_arithmetic(k, total):
    def side(epsilon):
        terms = (math.comb(i, k) / (1 - Fraction(epsilon)) ** (total - i) for i in range(k, total))
        return sum(terms) / math.comb(total, k) / total / 20

    found = compression_limit(k, total, 0.05)
    assert side(found - 1e-9) < 1 <= side(found)
    assert compression_limit(total, total, 0.05) == 1


def pool_of(count=150):
    generator = torch.Generator().manual_seed(0)
    x = nn.functional.normalize(torch.randn(count, 6, generator=generator, dtype=torch.float64))
    labels = x[:, :3].argmax(dim=1)
    return picking.Pool(x, labels, x.new_zeros(count, 3), picking.content_hashes(x, labels))


def test_picking_matches_a_slow_loop():
    pool = pool_of()
    x, y, picked = pool.features.numpy(), np.eye(3)[pool.labels], []
    while True:
        values = np.exp(x @ x[picked].T - 1)
        outputs = values @ np.linalg.solve(values[picked] + 1e-3 * np.eye(len(picked)), y[picked])
        margins = (outputs * y).sum(axis=1) - np.where(y, -np.inf, outputs).max(axis=1)
        wrong = [i for i in range(len(x)) if i not in picked and margins[i] <= 0]
        if not wrong:
            break
        picked += sorted(wrong, key=lambda i: (margins[i], pool.tie_breaks[i]))[:4]
    assert picking.pick(pool, 256)[-1].rows.tolist() == picked


@pytest.mark.parametrize("seed", range(5))
def test_any_superset_of_the_compression_in_any_order_gives_the_same_one(seed):
    pool, rng = pool_of(2000), np.random.default_rng(seed)
    state = picking.pick(pool, 16)[-1]
    assert len(state.still_wrong)
    extra = rng.choice(2000, 300 * seed)
    rows = torch.tensor(rng.permutation(np.union1d(state.compression, extra)))
    again = picking.pick(pool.take(rows), 16)[-1]
    assert rows[again.compression].tolist() == state.compression.tolist()


def test_the_divergence_is_that_of_the_two_gaussians():
    torch.manual_seed(0)
    part = gibbs.RandomWeights(torch.randn(3, 4))
    prior = torch.distributions.Normal(*(x.detach().clone() for x in part.moments()))
    part.shift.data, part.log_spread.data = torch.randn(2, 3, 4)
    expected = torch.distributions.kl_divergence(torch.distributions.Normal(*part.moments()), prior)
    assert part.divergence(torch.float64).item() == pytest.approx(
        expected.sum().item() + math.log(256), rel=1e-5
    )
    exponent = 8 * math.log2(prior.scale[0, 0])
    assert exponent == pytest.approx(round(exponent), abs=1e-4)


def test_the_pac_bayes_limit_pays_for_sampling_and_for_the_divergence():
    found, grid = pac_bayes_limit(200, 10_000, 500, 5000, 0.05), np.arange(0.02, 1, 1e-5)
    train = max(q for q in grid if kl(0.02, q) <= math.log(200) / 10_000)
    budget = (500 + math.log(2 * math.sqrt(5000) / 0.045)) / 5000
    assert found == pytest.approx(max(q for q in grid if kl(train, q) <= budget), abs=5e-5)


@torch.no_grad()
def test_each_input_gets_its_own_weights_and_the_shortcut_has_the_same_law():
    torch.manual_seed(0)
    inputs = torch.randn(1, 5).expand(3000, 5)
    quick, slow = gibbs.RandomLinear(nn.Linear(5, 2)), gibbs.RandomLayer(nn.Linear(5, 2))
    for part, other in zip(quick.posteriors, slow.posteriors, strict=True):
        other.initial, other.log2_scale = part.initial, part.log2_scale
    a, b = quick.eval()(inputs), slow.eval()(inputs)
    assert len(b.unique(dim=0)) == 3000
    assert all(stats.ks_2samp(a[:, c], b[:, c]).pvalue > 0.001 for c in range(2))


def test_tied_weights_are_drawn_together():
    layer = nn.Linear(3, 3)
    assert len(unrolled(nn.Sequential(layer, nn.ReLU(), layer))) == 1
    assert len(unrolled(nn.Sequential(layer, nn.Sequential(nn.ReLU(), nn.Linear(3, 3))))) == 3


def test_every_method_describes_the_predictor_that_load_job_gives():
    out = gbench(f"{FEATURES} certify={','.join(METHODS)} name=features").out
    assert "MNIST is development data" in out and "Quote" not in out
    assert {row["development_data"] for row in rows_of("features")} == {"true"}
    test = DatasetSpec.named("mnist5k").sample(None, 0).test
    for row in rows_of("features"):
        predictor = api.load_job(row["job_id"], certified=row["certificate_method"])
        wrong = (predictor(torch.tensor(test.images)).argmax(dim=1).numpy() != test.labels).mean()
        slack = 0.05 if row["certificate_method"] == "pac_bayes" else 0
        assert wrong == pytest.approx(float(row["certified_test_error"]), abs=slack)
        assert wrong < float(row["certificate"]) < 1
    assert gbench("verify features").out.count("verified") == 4

    held = rows_of("features")[0]
    wrong = round(30 * float(held["certified_holdout_error"]))
    limit = stats.beta.isf(0.001, wrong + 1, 30 - wrong)
    assert float(held["certificate"]) == pytest.approx(limit)


def swap_a_pick(arrays, notes):
    arrays["picked"][0] = next(i for i in range(300) if i not in arrays["picked"])


CHANGES = {
    "holdout": [lambda arrays, notes: notes["split"].update(trained_on=200)],
    "pac_bayes": [
        lambda arrays, notes: arrays["0.posteriors.0.shift"].__imul__(1.01),
        lambda arrays, notes: arrays["0.posteriors.0.shift"].__imul__(-1),
        lambda arrays, notes: arrays["basis"].__imul__(2),
        lambda arrays, notes: notes.update(wrong=notes["wrong"] - 1),
    ],
    "pick_to_learn": [swap_a_pick, lambda arrays, notes: arrays["coefficients"].__imul__(1.01)],
}


@pytest.mark.parametrize("method", CHANGES)
def test_changed_evidence_fails_even_under_a_matching_checksum(method):
    gbench(f"{FEATURES} certify={method}")
    (folder,) = job_folders()
    (evidence,) = folder.glob(f"{method}*.safetensors")
    original, scores = evidence.read_bytes(), (folder / "scores.json").read_text()
    for change in CHANGES[method]:
        evidence.write_bytes(original)
        arrays, notes = read_arrays(evidence)
        change(arrays, notes)
        evidence.write_bytes(pack_arrays(arrays, notes))
        assert "FAILED" in gbench("verify features", status=1).out
        old, new = (hashlib.sha256(x).hexdigest() for x in (original, evidence.read_bytes()))
        evidence.with_suffix(".sha256").write_text(new)
        (folder / "scores.json").write_text(scores.replace(old, new))
        out = gbench("verify features", status=1).out
        assert "FAILED" in out and "not the file" not in out


def test_random_labels_are_never_certified_below_chance():
    line = f"{FEATURES} m=80 dataset.label_noise=1 train.epochs=200 certify={','.join(METHODS)}"
    for row in run_here(line):
        assert row["train_error"] < 0.3 and row["certificate"] >= 0.9


def test_pac_bayes_takes_any_network_and_pays_for_a_standardisation(monkeypatch):
    monkeypatch.setattr("gbench.networks.certificates.pac_bayes.training.STEPS", 100)
    line = f"{SMALL_CNN} cnn=lenet cnn.width=1 cnn.batch_norm=true cnn.dropout=0.1 m=20 seeds=1"
    line += " train.epochs=40"
    plain, standard = run_here(f"{line} certify=pac_bayes dataset.scaling=unit,standard")
    assert plain["certified_kl"] < 64 * math.log(2) + 10 * math.log(256) < standard["certified_kl"]
    assert plain["certificate"] > plain["certified_test_error"]


@pytest.mark.parametrize("network", ["conv", "local", "lenet", "mlp", "resnet", "tiny"])
def test_pick_to_learn_refuses_a_network_without_fixed_features_before_training(network):
    ended = gbench(f"task=cnn scale=smoke cnn={network} certify=pick_to_learn", status=2)
    assert f"not for cnn={network}: it needs fixed features" in ended.err
    assert not Path("runs/jobs").exists()


def test_verify_says_that_a_name_is_unknown():
    assert "no sweep or job named digits" in gbench("verify digits", status=2).err


def test_a_fixed_point_decoder_is_certified_for_its_fer_too():
    line = f"{SMALL} decoder=nnoms decoder.schedule=layered decoder.bits=5 m=3000 test.frames=20000"
    gbench(f"{line} certify=true,holdout channel.ebn0_db=4 name=nnoms")
    for row in rows_of("nnoms"):
        assert float(row["certificate"]) < float(row["certificate_fer"]) < 0.4
        assert float(row["test_fer"]) < float(row["certificate_fer"])
    assert gbench("verify nnoms").out.count("verified") == 2


def test_the_view_rounds_upward():
    row = {"certificate": 0.0341001, "delta": 0.05, "certificate_method": "holdout", "seed": 0}
    assert certificate_view([row | {"task": "cnn"}], []).rows[0][2] == "0.03411"


def test_a_certificate_deletes_its_own_checkpoint_and_no_other():
    run_here(line := f"{SMALL} checkpoint_s=1e-9")
    (folder,) = job_folders()
    (interrupted := folder / "holdout-0.5-checkpoint.safetensors").touch()
    run_here(f"{line} certify=holdout")
    assert list(folder.glob("*checkpoint*")) == [interrupted]
