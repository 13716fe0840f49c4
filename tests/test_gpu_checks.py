"""A GPU's first step and a graph's first replay are checked, on simulated devices with faults."""

import gc
import random
import weakref

import numpy as np
import pytest
import torch
from simulated_cuda import GPU, Graph, simulated_cuda
from support import SMALL, SMALL_CNN, job_folders, run_here
from torch import nn

from gbench.networks.margins import Examples
from gbench.networks.training import trainer
from gbench.runner.planning.plan import plan_sweep
from gbench.training import cross_check
from gbench.training.checkpoint import Checkpointer
from gbench.training.cross_check import GpuMismatchError, check_first_step
from gbench.training.optimisers import adam

aten = torch.ops.aten
PRODUCTS = (aten.mm, aten.addmm, aten.convolution, aten.convolution_backward)
NETWORK = f"{SMALL_CNN} m=64 seeds=1 train.epochs=1 device=cuda"
DECODER = f"{SMALL} train.steps=3 decoder.T=2 device=cuda"


def scaled(operation, factor):
    def compute(func, args, kwargs):
        result = func(*args, **kwargs)
        if func.overloadpacket is operation:
            (result[1] if isinstance(result, tuple) else result).mul_(factor)
        return result

    return compute


def wrong_rate(func, args, kwargs):
    is_step = func.overloadpacket in (aten._fused_sgd_, aten._fused_adam_)
    return func(*args, **kwargs | ({"lr": 1.1 * kwargs["lr"]} if is_step else {}))


def rounding(bits):
    """Products see their factors with this many bits of fraction, as tensor cores do."""

    def rounded(x):
        if not (isinstance(x, torch.Tensor) and x.is_floating_point()):
            return x
        fraction, power = torch.frexp(x)
        return torch.ldexp((fraction * 2 ** (bits + 1)).round() / 2 ** (bits + 1), power)

    def compute(func, args, kwargs):
        return func(*(map(rounded, args) if func.overloadpacket in PRODUCTS else args), **kwargs)

    return compute


def network(*extra):
    layers = nn.Conv2d(1, 6, 3), nn.BatchNorm2d(6), nn.ReLU(), nn.MaxPool2d(2), *extra
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(96, 16), nn.ReLU(), nn.Linear(16, 10))


def batch_loss():
    images, labels = torch.rand(16, 1, 10, 10), torch.randint(10, (16,))
    return lambda model, device: nn.functional.cross_entropy(
        model(images.to(device)), labels.to(device)
    )


def new_adam(weights):
    return adam(weights, 0.01, 0.0)


@pytest.mark.parametrize(
    ("line", "fault", "what"),
    [
        (NETWORK, scaled(aten.convolution_backward, 1.02), "first step's gradient"),
        (NETWORK, scaled(aten.convolution_backward, float("nan")), "first step's gradient"),
        (f"{NETWORK} cnn=tiny", scaled(aten.convolution_backward, 1.02), "first step's gradient"),
        (NETWORK, wrong_rate, "optimiser's first update"),
        (DECODER, scaled(aten.amin, 1.02), "first step's gradient"),
        (f"{DECODER} recipe=practical", wrong_rate, "optimiser's first update"),
    ],
)
def test_a_wrong_first_step_stops_the_job_and_leaves_no_result(line, fault, what, monkeypatch):
    with simulated_cuda(monkeypatch, fault), pytest.raises(GpuMismatchError, match=what):
        run_here(line)
    assert not [*job_folders()[0].glob("*.safetensors"), *job_folders()[0].glob("result.json")]


@pytest.mark.parametrize(("precision", "bits"), [("fp32", 22), ("tf32", 10), ("bf16", 7)])
def test_a_precisions_own_rounding_raises_no_alarm(precision, bits, monkeypatch):
    now, arithmetic = [], cross_check.arithmetic
    monkeypatch.setattr(cross_check, "arithmetic", lambda *x: now.append(x[0]) or arithmetic(*x))

    def compute(*operation):
        return rounding(bits if now[-1:] == [precision] else 22)(*operation)

    with simulated_cuda(monkeypatch, compute):
        for _ in range(15):
            cross_check.passed.clear()
            check_first_step(network().to(GPU), batch_loss(), new_adam, precision)
            assert cross_check.passed


def test_bfloat16_does_not_pass_for_float32(monkeypatch):
    with simulated_cuda(monkeypatch, rounding(7)), pytest.raises(GpuMismatchError):
        check_first_step(network().to(GPU), batch_loss(), new_adam, "fp32")


@pytest.mark.parametrize("precision", ["tf32", "bf16"])
def test_a_lower_precision_hides_no_fault(precision, monkeypatch):
    fault = scaled(aten.convolution_backward, 1.02)
    with simulated_cuda(monkeypatch, fault), pytest.raises(GpuMismatchError):
        check_first_step(network().to(GPU), batch_loss(), new_adam, precision)


def test_each_job_is_checked_and_ties_neither_alarm_nor_excuse_it(monkeypatch, caplog):
    line = f"{DECODER} decoder=nnms,noms decoder.T=5 channel=bsc decoder.share=none,all seeds=1"
    updates, check = [], cross_check._check_update
    monkeypatch.setattr(cross_check, "_check_update", lambda *x: updates.append(check(*x)))
    with simulated_cuda(monkeypatch):
        run_here(line)
    assert len(updates) == 4 and "unchecked" not in caplog.text


def test_a_rounded_networks_weights_have_gradients_to_check(monkeypatch):
    seen = {}
    monkeypatch.setattr(cross_check, "mismatch", lambda found, plain, *_: seen.update(plain))
    monkeypatch.setattr(cross_check, "_check_update", lambda *_: None)
    with simulated_cuda(monkeypatch):
        run_here(f"{NETWORK} cnn=tiny")
    assert len(seen) == 6 and all(gradient.any() for gradient in seen.values())


class LstmWithDropout(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(10, 10, 2, dropout=0.5)
        self.order = nn.Parameter(torch.arange(10), requires_grad=False)

    def forward(self, x):
        assert self.lstm.training  # or cuDNN would refuse the backward pass
        return self.lstm(x[:, 0, self.order])[0][:, -1]


@pytest.mark.filterwarnings("ignore:PyTorch was compiled without cuDNN")
def test_a_recurrent_model_with_whole_number_weights_is_checked(monkeypatch):
    with simulated_cuda(monkeypatch):
        check_first_step(LstmWithDropout().to(GPU), batch_loss(), new_adam)
    assert cross_check.passed


def test_dropout_hides_no_fault(monkeypatch):
    fault = scaled(aten.convolution_backward, 1.02)
    with simulated_cuda(monkeypatch, fault), pytest.raises(GpuMismatchError):
        check_first_step(network(nn.Dropout(0.5)).to(GPU), batch_loss(), new_adam)


class Noisy(nn.Module):
    def forward(self, x):
        return x + torch.randn_like(x) * np.random.rand() * random.random()


@pytest.mark.parametrize("extra", [nn.Dropout(0.5), Noisy()])
def test_the_check_leaves_the_model_and_the_generators_as_they_were(extra, monkeypatch, caplog):
    def state():
        weights = {name: x.cpu().tolist() for name, x in model.state_dict().items()}
        modes = [x.training for x in model.modules()], [x.grad for x in model.parameters()]
        drawn = torch.get_rng_state().tolist(), np.random.get_state()[1:3], random.getstate()
        return repr((weights, modes, drawn))

    with simulated_cuda(monkeypatch):
        model, loss = network(extra).to(GPU), batch_loss()
        before = state()
        check_first_step(model, loss, new_adam)
        assert state() == before
    assert ("draws random numbers" in caplog.text) == isinstance(extra, Noisy)


def trainer_on_gpu(capture):
    torch.manual_seed(0)
    data = Examples(torch.rand(40, 1, 10, 10).to(GPU), torch.randint(10, (40,)).to(GPU))
    settings = plan_sweep([*NETWORK.split(), "train.batch_size=16", "train.epochs=2"])
    training = settings.sweep.jobs[0].typed_config().train
    return trainer.Trainer(network().to(GPU), data, training, 0, capture)


def test_a_checked_and_replayed_run_ends_where_a_plain_one_does(monkeypatch):
    ends = []
    with simulated_cuda(monkeypatch):
        for capture in (True, False):
            run = trainer_on_gpu(capture)
            run.run(Checkpointer())
            assert (run._captured is not None) == capture
            ends.append({name: x.cpu().tolist() for name, x in run.network.state_dict().items()})
            monkeypatch.setattr(trainer, "check_first_step", lambda *_: None)
    assert ends[0] == ends[1]


def test_a_graph_that_does_not_read_its_batch_stops_the_job(monkeypatch):
    monkeypatch.setattr(Graph, "replay", lambda self: None)
    with simulated_cuda(monkeypatch), pytest.raises(GpuMismatchError, match="CUDA graph"):
        trainer_on_gpu(capture=True).run(Checkpointer())


def test_no_older_graph_is_left_to_be_freed_during_a_capture(monkeypatch):
    graphs, alive = [], []

    def capturing(graph):
        alive.append([older() is not None for older in graphs])
        graphs.append(weakref.ref(graph))
        return graph

    gc.disable()
    try:
        with simulated_cuda(monkeypatch):
            monkeypatch.setattr(torch.cuda, "graph", capturing)
            for is_in_a_cycle in (True, False):
                run = trainer_on_gpu(capture=True)
                run.cycle = run if is_in_a_cycle else None
                run.run(Checkpointer())
            del run
            assert alive == [[], [False]] and graphs[1]() is None
    finally:
        gc.enable()
