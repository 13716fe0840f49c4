"""A frozen front runs once and stays as it is, and inputs keep their type."""

import copy
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from support import gbench, job_folders, run_here, write
from torch import nn

import gbench as api
from gbench.core.files import read_arrays, write_arrays
from gbench.job.config import Placement
from gbench.networks.margins import Examples
from gbench.networks.training import frozen, trainer
from gbench.networks.training.settings import Training
from gbench.runner.execute import execute
from gbench.runner.planning.plan import plan_sweep
from gbench.store.folder import JobFolder
from gbench.training.checkpoint import Checkpointer

M, EPOCHS = 256, 6


class Backbone(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Tanh())
        self.requires_grad_(False)
        self.seen = 0

    def forward(self, inputs):
        self.seen += len(inputs)
        return self.layers(inputs)


class Probe(nn.Module):
    def __init__(self, noise=0.0):
        super().__init__()
        self.backbone, self.head, self.noise = Backbone(), nn.Linear(8, 3), noise

    def forward(self, inputs):
        if self.training and self.noise:
            inputs = inputs + self.noise * torch.randn_like(inputs)
        return self.head(self.backbone(inputs - 1).mul_(2))


class Noise(nn.Module):
    def forward(self, inputs):
        return inputs + self.training * torch.randn_like(inputs)


NETWORKS = {
    "a sequence": (lambda: nn.Sequential(Backbone(), nn.Dropout(0.2), nn.Linear(8, 3)), True),
    "its own forward": (Probe, True),
    "augmented in its forward": (lambda: Probe(noise=0.3), False),
    "augmented by a layer": (lambda: nn.Sequential(Noise(), Backbone(), nn.Linear(8, 3)), False),
    "after a trained layer": (
        lambda: nn.Sequential(nn.Linear(6, 6), Backbone(), nn.Linear(8, 3)),
        False,
    ),
}


def train(network, data):
    settings = Training(epochs=EPOCHS, lr=0.1, batch_size=32, loss="cross_entropy")
    trainer.Trainer(network, data, settings, 0).run(Checkpointer())


@pytest.mark.parametrize("name", NETWORKS)
def test_a_front_runs_once_where_that_changes_nothing(name, monkeypatch):
    build, runs_once = NETWORKS[name]
    network, data = build(), Examples(3 + torch.randn(M, 6), torch.randint(3, (M,)))
    initial, plain = copy.deepcopy((network, network))[0], copy.deepcopy(network)
    train(network, data)
    monkeypatch.setattr(trainer, "find_front", lambda *_: None)
    train(plain, data)
    torch.testing.assert_close(network.state_dict(), plain.state_dict(), atol=1e-5, rtol=0)
    after, before = (
        next(x for x in y.modules() if type(x) is Backbone) for y in (network, initial)
    )
    torch.testing.assert_close(after.state_dict(), before.state_dict(), atol=0, rtol=0)
    assert after.seen < 2 * M if runs_once else after.seen >= EPOCHS * M


def test_a_layer_that_draws_on_a_gpu_is_not_cached(monkeypatch):
    state = torch.zeros(1)

    class Drawing(nn.Module):
        def forward(self, inputs):
            state.add_(1)
            return inputs

    network = nn.Sequential(Drawing(), Backbone().eval(), nn.Linear(8, 3))
    assert frozen.find_front(network, torch.randn(8, 6)) is not None
    monkeypatch.setattr(frozen.torch.cuda, "get_rng_state_all", lambda: [state.clone()])
    monkeypatch.setattr(frozen.torch.cuda, "is_initialized", lambda: True)
    assert frozen.find_front(network, torch.randn(8, 6)) is None


def test_a_frozen_sequence_keeps_statistics_that_have_no_weights():
    front = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8, affine=False)).requires_grad_(False)
    network = nn.Sequential(front, nn.BatchNorm1d(8, affine=False), nn.Linear(8, 3))
    train(network, Examples(3 + torch.randn(M, 6), torch.randint(3, (M,))))
    assert not front[1].running_mean.any() and network[1].running_mean.all()


COUNTING = """
    import os

    import torch
    from torch import nn

    class Backbone(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(6, 5000).requires_grad_(False)

        def forward(self, inputs):
            os.environ["SEEN"] = str(int(os.environ["SEEN"]) + len(inputs))
            return self.layer(inputs)[:, :8].tanh()

    class Probe(nn.Module):
        def __init__(self, classes):
            super().__init__()
            self.backbone, self.head = Backbone(), nn.Linear(8, classes)

        def forward(self, inputs):
            return self.head(self.backbone(inputs))

    def build(shape, classes, form):
        if form == "inner":
            return Probe(classes)
        front = nn.Sequential(Backbone())
        if form == "hooked":
            front.register_forward_hook(lambda part, inputs, outputs: -outputs)
        return nn.Sequential(front, nn.Linear(8, classes))
    """


@pytest.mark.parametrize("form", ["leading", "inner", "hooked"])
def test_a_job_and_its_certificate_run_and_store_a_backbone_once(form, monkeypatch):
    inputs = np.random.default_rng(0).normal(size=(5000, 6)).astype(np.float32)
    labels = inputs[:, 0] > 0
    np.savez(
        "x.npz",
        x_train=inputs[:4000],
        y_train=labels[:4000],
        x_test=inputs[4000:],
        y_test=labels[4000:],
    )
    write("mine/cnn/own.yaml", f"_target_: own.build\nform: {form}")
    write("mine/cnn/own.py", COUNTING)
    line = "dataset=file dataset.path=x.npz dataset.scaling=none cnn=own seeds=1 train.epochs=2"
    line += " certify=holdout threads=1 --config-dir mine"
    monkeypatch.setenv("SEEN", "0")
    (spec,), folder = plan_sweep(line.split()).sweep.jobs, Path("job")
    monkeypatch.setenv("SEEN", "0")
    execute(spec, Placement(folder), [])
    assert 5000 <= int(os.environ["SEEN"]) < 7500  # the rest is checks on a few samples
    sizes = {path.name: path.stat().st_size for path in folder.glob("*.safetensors")}
    assert len(sizes) == 3 and sizes.pop("weights.safetensors") > 20 * sum(sizes.values())

    row = JobFolder(folder).inspect(spec).measured
    for certified, column in ((False, "test_error"), (True, "certified_test_error")):
        answers = api.load_job(folder, certified=certified)(torch.tensor(inputs[4000:])).argmax(1)
        assert row[column] == pytest.approx((answers.numpy() != labels[4000:]).mean())
    weights, notes = read_arrays(folder / "weights.safetensors")
    write_arrays(folder / "weights.safetensors", {k: -x for k, x in weights.items()}, notes)
    with pytest.raises(api.InputError, match="frozen part"):
        api.load_job(folder, certified=True)


def test_stored_outputs_are_not_shared_with_other_weights_or_another_precision():
    network, inputs = nn.Sequential(Backbone().eval(), nn.Linear(8, 3)), torch.randn(50, 6)
    front, other = frozen.find_front(network, inputs[:4]), copy.deepcopy(network)
    with torch.autocast("cpu", torch.bfloat16):
        front.evaluate(inputs)
    flipped = inputs.flip(0)
    torch.testing.assert_close(front.on(other, inputs).evaluate(flipped), other(flipped))
    other[0].layers[1].running_mean += 1
    assert front.on(other, inputs) is None


class Scaled(nn.Module):
    """Its factor is neither a tensor nor in its `repr`."""

    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, inputs):
        return self.factor() * inputs


def test_stored_outputs_are_not_shared_with_a_part_that_acts_otherwise():
    first, second = (nn.Sequential(Scaled(x), nn.Linear(6, 3)) for x in (lambda: 1, lambda: 2))
    inputs = torch.randn(50, 6)
    front = frozen.find_front(first, inputs[:4])
    assert front.on(first, inputs) and front.on(second, inputs) is None
    assert front.on(first, inputs[:, :5]) is None


def test_a_layer_that_training_changes_is_no_front():
    class Centring(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("centre", torch.zeros(6))

        def forward(self, inputs):
            if self.training:
                self.centre.lerp_(inputs.mean(dim=0), 0.1)
            return inputs - self.centre

    head = nn.Linear(6, 3)
    for layer in (Centring(), Scaled(lambda: head.weight[0])):
        assert frozen.find_front(nn.Sequential(layer, head), torch.randn(4, 6)) is None


def test_a_part_that_only_some_samples_reach_is_not_stored():
    class Routed(Probe):
        def forward(self, inputs):
            features, is_hard = inputs.new_zeros(len(inputs), 8), inputs[:, 0] > 0
            features[is_hard] = self.backbone(inputs[is_hard])
            return self.head(features)

    network, inputs = Routed().eval(), torch.randn(200, 6)
    front = frozen.find_front(network, inputs[:4].abs())
    torch.testing.assert_close(front.evaluate(inputs), network(inputs))


def test_pac_bayes_is_added_to_a_stored_network_with_an_inner_backbone(monkeypatch):
    inputs = np.random.default_rng(0).normal(size=(100, 6)).astype(np.float32)
    np.savez("x.npz", x=inputs, y=inputs[:, 0] > 0)
    write("mine/cnn/own.yaml", "_target_: own.build\nform: inner")
    write("mine/cnn/own.py", COUNTING)
    monkeypatch.setenv("SEEN", "0")
    monkeypatch.setattr("gbench.networks.certificates.pac_bayes.training.STEPS", 5)
    line = "dataset=file dataset.path=x.npz dataset.scaling=none cnn=own seeds=1 train.epochs=2"
    for more in ("", "certify=pac_bayes"):
        (row,) = run_here(f"{line} threads=1 --config-dir mine {more}")
    assert row["certificate"] >= row["certified_test_error"] > 0


def test_token_ids_reach_an_embedding_as_whole_numbers():
    tokens = np.random.default_rng(0).integers(30_000, 30_040, size=(900, 12))
    np.savez("text.npz", x=tokens, y=(tokens[:, 0] % 2))
    write("mine/cnn/bag.yaml", "_target_: bag.build")
    write(
        "mine/cnn/bag.py",
        """
        from torch import nn

        def build(shape, classes):
            return nn.Sequential(nn.Embedding(30_040, 2), nn.Flatten(), nn.Linear(24, classes))
        """,
    )
    line = "dataset=file dataset.path=text.npz cnn=bag seeds=1 threads=1 --config-dir mine"
    line += " train.optimizer=adam train.lr=0.05 train.loss=cross_entropy train.epochs=15"
    line += " dataset.independent=true"  # though the first token fixes the label
    (row,) = run_here(f"{line} certify=holdout holdout=0.2 measures=norms")
    assert row["test_error"] < 0.05 and row["certificate"] < 0.15
    network, labels = api.load_job(job_folders()[0]), torch.tensor(tokens[:, 0] % 2)
    assert api.score_network(network, torch.tensor(tokens), labels).train_error < 0.05
    assert "whole numbers" in gbench(f"{line} dataset.scaling=standard", status=2).err


def test_the_estimate_counts_a_frozen_front_once_and_not_in_every_epoch():
    write("mine/cnn/own.yaml", "_target_: own.build\nfrozen: false")
    write(
        "mine/cnn/own.py",
        """
        from torch import nn

        def build(shape, classes, frozen):
            front = nn.Sequential(nn.Conv2d(1, 64, 15), nn.AdaptiveAvgPool2d(1))
            front.requires_grad_(not frozen)
            return nn.Sequential(front, nn.Flatten(), nn.Linear(64, classes))
        """,
    )
    line = "cnn=own cnn.frozen=false,true train.epochs=200 seeds=1 --config-dir mine"
    plain, frozen = (job.typed_config().work() for job in plan_sweep(line.split()).sweep.jobs)
    assert frozen.divisible_s < plain.divisible_s / 20
