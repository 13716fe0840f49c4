import copy

import pytest
import torch

from gbench.core.generators import seeded
from gbench.core.modules import outputs_of
from gbench.networks.margins import Examples
from gbench.networks.models.spec import NetworkSpec
from gbench.networks.training.fused import FusedTrainer
from gbench.networks.training.settings import Training
from gbench.training.checkpoint import Checkpointer


def case(shape, count, **settings):
    with seeded(0, "case"):
        network = NetworkSpec.named("conv", **settings).build(shape, 5)
        return network, Examples(torch.randn(count, *shape), torch.arange(count) % 5)


@pytest.mark.parametrize(
    ("shape", "count", "sizes", "training"),
    [
        ((1, 28, 28), 32, {"depth": 3, "width": 16}, {}),
        ((3, 9, 14), 17, {"depth": 2, "width": 5, "kernel": 3}, {"reduction": "sum"}),
        ((20, 6, 5), 1, {"depth": 4, "width": 40}, {"loss": "cross_entropy"}),
        ((2, 7, 7), 40, {"depth": 1, "width": 64, "kernel": 1}, {}),
        ((1, 8, 8), 3, {"depth": 3, "width": 200}, {}),
    ],
)
@pytest.mark.parametrize("blank", [0.0, 0.9])
def test_the_kernel_matches_autograd_in_float64(shape, count, sizes, training, blank):
    network, data = case(shape, count, **sizes)
    with seeded(0, "blanks"):
        data.images.mul_(torch.rand(count, 1, *shape[1:]) >= blank)
        data.images.mul_(torch.rand(count, *shape) >= blank / 2)  # blank in some channels only
    data.images[1:2] = 0
    exact = copy.deepcopy(network).double()
    settings = Training(epochs=1, lr=0.01, batch_size=64, **training)
    settings.loss_function()(exact(data.images.double()), data.labels).backward()
    trainer = FusedTrainer(network, data, settings, 0)
    trainer.backward(data.images + 1, data.labels)  # what this leaves behind must not matter
    trainer.backward(data.images, data.labels)
    outputs = exact(data.images.double()).float()
    assert torch.allclose(trainer.outputs(data.images), outputs, atol=1e-6)
    for ours, theirs in zip(network.parameters(), exact.parameters(), strict=True):
        assert (ours.grad - theirs.grad).norm() <= 1e-4 * theirs.grad.norm() + 1e-8


def test_the_weights_do_not_depend_on_the_number_of_threads():
    weights = []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        network, data = case((1, 12, 12), 100, depth=3, width=8)
        FusedTrainer(network, data, Training(epochs=2, lr=0.05, batch_size=48), 0).run(
            Checkpointer()
        )
        weights.append(torch.nn.utils.parameters_to_vector(network.parameters()))
    assert torch.equal(*weights)


@pytest.mark.parametrize("threads", [1, 2])
def test_the_kernel_takes_subnormal_numbers_for_zero_and_leaves_other_code_alone(threads):
    torch.set_num_threads(threads)
    network, data = case((1, 6, 6), 32, depth=2, width=8)
    faint = data.images * 1e-39
    trainer = FusedTrainer(network, data, Training(epochs=1, lr=0.0, batch_size=32), 0)
    trainer.step(0, faint, data.labels)
    assert not any(weight.grad.any() for weight in network.parameters())
    assert not trainer.outputs(faint).any() and not outputs_of(network, faint).any()
    assert network(faint).any()


@pytest.mark.parametrize(
    ("stride", "precision", "asked", "chosen"),
    [(1, "fp32", "auto", "fused"), (1, "fp32", "torch", "torch"), (2, "fp32", "auto", "torch"),
     (1, "bf16", "auto", "torch")],
)  # fmt: skip
def test_the_kernel_is_chosen_wherever_it_applies(stride, precision, asked, chosen):
    network, data = case((1, 5, 5), 4, depth=1, width=8, stride=stride)
    spec = NetworkSpec.named("conv", width=8, stride=stride)
    settings = Training(epochs=1, lr=0, batch_size=4, precision=precision)
    assert spec.trainer(network, data, settings, 0, asked).backend == chosen
