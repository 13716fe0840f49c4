"""One suite for each group, over every built-in option and every example."""

import math

import numpy as np
import pytest
import torch
import yaml
from support import EXAMPLES, SMALL, SMALL_CNN, gbench, irregular, rows_of, tanner

import gbench as api
from gbench.certificates.catalogue import RiskOption
from gbench.certificates.risks import tally
from gbench.core.generators import seeded
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import measure
from gbench.decoding.settings import Training as DecoderTraining
from gbench.errors import InputError
from gbench.networks.datasets.spec import DatasetSpec
from gbench.networks.models.spec import NetworkSpec
from gbench.networks.training.settings import Training as NetworkTraining
from gbench.plugins.components import located
from gbench.plugins.contracts import examine
from gbench.plugins.options import targets_in
from gbench.runner.planning.compose import Composition
from gbench.runner.planning.groups import group_files
from gbench.training.checkpoint import Checkpointer
from gbench.training.settings import LossOption, OptimiserOption

BASES = {
    base.config_group: base
    for base in (CodeSpec, ChannelSpec, DecoderSpec, NetworkSpec, DatasetSpec)
}


def options(group):
    return [name for name in group_files(group, EXAMPLES) if name != "file"]


def spec_of(group, name):
    if name == "backbone":
        pytest.importorskip("transformers")
    task = "cnn" if group in ("cnn", "dataset") else "decoder"
    node = Composition({"task": task, "scale": "smoke", group: name}, (), EXAMPLES).values()[group]
    spec = BASES[group].load(located(group, node, name, EXAMPLES))
    assert spec.name == name and spec.load(spec.dump()).identity() == spec.identity()
    return spec


@pytest.mark.parametrize("name", options("code"))
def test_a_code(name):
    code = spec_of("code", name).code
    frames = FrameStream(code, ChannelSpec.named("awgn"), 0, "test").take(600)
    bits = (frames.symbols < 0).numpy().astype(int)
    assert not (code.sparse() @ bits.T % 2).any()
    assert code.n - code.n_checks <= code.k < code.n and 0 < code.rate <= 1
    assert bits[:, code.encoder.message_bits].mean() == pytest.approx(0.5, abs=0.04)
    assert not frames.llr[:, code.punctured].any()
    assert spec_of("code", name).build().digest == code.digest


@pytest.mark.parametrize("name", options("channel"))
def test_a_channel(name):
    channel = spec_of("channel", name)
    channel.check(tanner())
    frames, again, other = (
        FrameStream(tanner(), channel, seed, "test").take(2000) for seed in (0, 0, 1)
    )
    assert torch.equal(frames.llr, again.llr) and not torch.equal(frames.llr, other.llr)
    assert frames.llr.abs().max() <= channel.llr_max
    # True LLRs know how often their own sign is wrong.
    wrong = ((1 - (frames.llr * frames.symbols).sign()) / 2).mean().item()
    assert 0 < wrong == pytest.approx(torch.sigmoid(-frames.llr.abs()).mean().item(), rel=0.03)


@pytest.mark.parametrize("name", options("decoder"))
def test_a_decoder(name):
    spec = spec_of("decoder", name)
    # An ensemble's weights are chosen, so they have no gradient to examine.
    for code in () if name == "ensemble" else (tanner(), irregular()):
        llr = 2 + 2 * torch.randn(8, code.n, generator=torch.Generator().manual_seed(0))
        size = examine(lambda code=code: spec.build(code), llr, (code.n,), "LLRs")
        assert size.n_params == spec.outline(code).n_params
        assert (spec.bits_in_view(code) > 0) == (size.n_params > 0)
        assert spec.bits_in_view(code) <= size.state_bits
    if name == "ecct":  # it starts from random weights, and tests/decoding/test_osd.py trains it
        return
    stream = FrameStream(tanner(), ChannelSpec.named("awgn", ebn0_db=4), 0, "test")
    assert measure(spec.build(tanner()), stream, 300).ber.mean < 0.0075  # a tenth of the channel's


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 32, 20)])
@pytest.mark.parametrize("name", options("cnn"))
def test_a_network(name, shape):
    spec, inputs = spec_of("cnn", name), torch.rand(8, *shape)
    size = examine(lambda: spec.build(shape, 7), inputs, (7,), "outputs")
    # Rows do not count the one gain of a normalised layer.
    assert 0 <= size.n_params - spec.outline(shape, 7).n_params <= 4
    outputs = []
    for seed in (0, 0):
        with seeded(seed, "test"):
            outputs.append(spec.build(shape, 7).eval()(inputs))
    assert torch.equal(*outputs)


@pytest.mark.parametrize("name", options("dataset"))
def test_a_data_set(name):
    spec = spec_of("dataset", name)
    if hasattr(spec, "fetch") and not spec.folder.exists():
        with pytest.raises(InputError, match=f"gbench fetch {name}"):
            spec.build()
        return
    data, sample = spec.data, spec.sample(100, 0)
    assert spec.build().train.digest == data.train.digest
    assert sample.train.images.shape == (100, *data.shape)
    assert sample.train.images.dtype == np.float32 and sample.train.images.max() <= 1
    assert set(data.train.labels) == set(range(data.classes)) >= set(data.test.labels)


def formulas(option):
    """Each one, for each kind of model that it serves."""
    every = [*option.builtin().values(), *option.users(EXAMPLES)]
    return [pytest.param(x, kind, id=f"{x.name} {kind}") for x in every for kind in x.applies_to]


def training_with(option, kind):
    keys = {"lr": 0.02, "batch_size": 8, option.config_group: option.name}
    keys |= {f"own_{option.config_group}": option} if option.origin.source else {}
    if kind == "decoder":
        return DecoderTraining(steps=1, **keys).tried(None)
    return NetworkTraining(epochs=1, **keys).tried(5, (1, 4, 4))


def right_and_wrong(kind):
    """Outputs that are right, outputs that are wrong, and their labels."""
    if kind == "decoder":
        bits = torch.randint(2, (40, 7)).float()
        return 3 - 6 * bits, 6 * bits - 3, bits
    labels = torch.arange(40) % 5
    right = torch.eye(5)[labels]
    return right, -right, labels


@pytest.mark.parametrize(("option", "kind"), formulas(OptimiserOption))
def test_an_optimiser_descends_and_resumes_exactly(option, kind, tmp_path):
    settings, target = training_with(option, kind), torch.randn(3, 4) / 2

    def weights_after(*stops):
        for steps in stops:
            with seeded(0, "start"):
                model = torch.nn.Linear(4, 3, bias=False)
            optimiser = settings.new_optimiser(model.parameters())

            def step(_, model=model, optimiser=optimiser):
                optimiser.zero_grad()
                (model.weight - target).square().sum().backward()
                optimiser.step()

            checkpoints = Checkpointer(tmp_path / f"{len(stops)}.safetensors", 0)
            checkpoints.run(model, optimiser, steps, step, lambda _: True)
        return model.weight.detach()

    straight = weights_after(150)
    assert (straight - target).abs().max() < 0.2
    assert torch.equal(weights_after(20, 150), straight)


@pytest.mark.parametrize(("option", "kind"), formulas(LossOption))
def test_a_loss_is_a_mean_that_falls_towards_the_right_answer(option, kind):
    loss, (right, wrong, labels) = (
        training_with(option, kind).loss_function(),
        right_and_wrong(kind),
    )
    assert 0 <= loss(right, labels) < loss(wrong, labels)
    outputs = torch.randn_like(right).requires_grad_()
    halves = [loss(outputs[part], labels[part]) for part in (slice(20), slice(20, 40))]
    assert torch.allclose(sum(halves) / 2, loss(outputs, labels))
    (gradient,) = torch.autograd.grad(loss(outputs, labels), outputs)
    assert loss(outputs - 0.1 * gradient, labels) < loss(outputs, labels)


@pytest.mark.parametrize(("option", "kind"), formulas(RiskOption))
def test_a_risk_is_0_when_right_and_1_when_wrong_or_undefined(option, kind):
    risks, (right, wrong, labels) = option.risks(list("abcde")), right_and_wrong(kind)
    for outputs, expected in ((right, 0), (wrong, 1), (0 * right, 1), (right * torch.nan, 1)):
        assert {found.mean for found in tally(risks, outputs, labels).values()} == {expected}
    assert sum(risk.share for risk in risks) == pytest.approx(1)


def test_the_examples_are_short_and_there_is_one_of_each_kind():
    kinds = {path.parent.name for path in EXAMPLES.glob("*/*.yaml")}
    assert kinds == {*BASES, "bound", "measure", "optimizer", "loss", "risk", "augment", "logger"}
    for path in EXAMPLES.glob("*/*.yaml"):
        module = next(targets_in(yaml.safe_load(path.read_text()))).split(".")[0]
        most = 60 if module == "ecct" else 40  # a whole architecture, where the others are patterns
        assert len(path.with_name(f"{module}.py").read_text().splitlines()) <= most


def test_the_decoder_examples_run_together():
    mine = f"--config-dir {EXAMPLES}"
    parts = "code=array_code channel=impulsive decoder=damped channel.ebn0_db=4"
    gbench(f"{SMALL} {parts} m=600 train.steps=30 certify=true,holdout report=true {mine}")
    rows = rows_of("damped-certify")
    for row in rows:
        assert float(row["test_error"]) < float(row["baseline_error"])
        assert float(row["certified_test_error"]) < float(row["certificate"]) < 0.5
        assert (row["bound_adiga_nnms"], row["theorem"]) == ("", "light_cone")
    assert gbench("verify damped-certify").out.count("verified") == 2
    gbench("curve damped-certify channel.ebn0_db=4 frame_errors=20 threads=1")
    assert "damped" in gbench("export damped-certify").out
    assert api.load_job(rows[0]["job_id"])(torch.ones(2, 102)).min() > 0


def test_the_network_examples_run_together():
    line = f"{SMALL_CNN} dataset=bars m=1000 train.epochs=5 train.lr=0.03 cnn=batch_norm,conv"
    gbench(f"{line} launcher=local name=x report=true --config-dir {EXAMPLES}")
    own, conv = rows_of("x")
    assert float(own["test_error"]) < 0.3 and float(own["measure_input_gradient"]) > 0
    assert own["bound"] == own["bound_counting"] == ""
    bits = 32 * int(conv["n_params"])
    expected = math.sqrt((bits * math.log(2) + math.log(1000)) / 2000)
    assert float(conv["bound_counting"]) == pytest.approx(expected)

    # It was measured in eval mode, and load_job gives that same predictor.
    test = spec_of("dataset", "bars").sample(1000, 0).test
    answers = api.load_job(own["job_id"])(torch.tensor(test.images)).argmax(dim=1).numpy()
    assert (answers != test.labels).mean() == pytest.approx(float(own["test_error"]))
