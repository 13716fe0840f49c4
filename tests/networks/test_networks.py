import copy
import itertools
import math

import numpy as np
import pytest
import torch
from torch import nn

import gbench
from gbench.audit.attempt import network_of
from gbench.core.generators import seeded
from gbench.core.modules import load_module_arrays, module_arrays
from gbench.errors import InputError
from gbench.networks.chain import chain_of, without_biases
from gbench.networks.facts import network_facts
from gbench.networks.layers import Normalised, layers_of
from gbench.networks.margins import Examples, errors_at, margins_of
from gbench.networks.models.spec import NetworkSpec
from gbench.networks.spectral import convolution_norm
from gbench.networks.training.fused import FusedTrainer
from gbench.networks.training.settings import Training
from gbench.networks.training.trainer import Trainer
from gbench.training.checkpoint import Checkpointer

IMAGES = torch.rand(20, 2, 9, 8, generator=torch.Generator().manual_seed(0))
LABELS = torch.arange(20) % 3


def build(kind="conv", depth=2, kernel=2, stride=1, seed=0):
    with seeded(seed):
        return NetworkSpec.named(kind, depth=depth, width=3, kernel=kernel, stride=stride).build(
            (2, 9, 8), 3
        )


def full_matrix(function, shape):
    return function(torch.eye(math.prod(shape)).view(-1, *shape)).flatten(1).detach()


def test_conv_l_h_has_the_papers_shape():
    shapes = NetworkSpec.named("conv", width=200).architecture((1, 28, 28), 10).weight_shapes()
    assert shapes == [(200, 1, 2, 2), (200, 200, 2, 2), (200, 200, 2, 2), (10, 200 * 25 * 25)]


@pytest.mark.parametrize(("kernel", "stride"), [(2, 1), (3, 2)])
def test_an_unshared_layer_applies_each_filter_at_its_position(kernel, stride):
    layer = layers_of(build("local", 1, kernel, stride))[0]
    output = layer(IMAGES)
    positions = itertools.product(*map(range, output.shape[2:]))
    for weight, (u, v) in zip(layer.weight, positions, strict=True):
        patch = IMAGES[:, :, u * stride :, v * stride :][:, :, :kernel, :kernel]
        assert torch.allclose(
            output[:, :, u, v], torch.einsum("bcuv,ocuv->bo", patch, weight), atol=1e-6
        )


@pytest.mark.parametrize("kind", ["conv", "local"])
@pytest.mark.parametrize(("kernel", "stride"), [(2, 1), (3, 2)])
def test_norms_and_degrees_are_those_of_the_full_matrix(kind, kernel, stride):
    network = build(kind, 1, kernel, stride)
    first, last = network_facts(network, None, IMAGES, 1, 0.1).layers
    matrix = full_matrix(network[0], (2, 9, 8))
    assert first.matrix_norm == pytest.approx(matrix.norm().item(), rel=1e-5)
    assert first.degree == (matrix != 0).sum(dim=0).max() / 2
    assert first.positions == last.degree == matrix.shape[1] / 3
    by_position = matrix.view(-1, 3, first.positions).square().sum(dim=(0, 1)).sqrt()
    assert first.filter_norm == pytest.approx(by_position.max().item(), rel=1e-5)
    assert (first.operator_norm is None) == (kind == "local" or stride > 1)


def test_the_all_ones_kernel():
    layer = nn.Conv2d(1, 1, 3, padding=1, bias=False)
    layer.weight.data.fill_(1)
    true = torch.linalg.matrix_norm(full_matrix(layer, (1, 4, 4)), 2).item()
    network = nn.Sequential(layer, nn.Flatten(), nn.Linear(16, 2, bias=False))
    ours = network_facts(network, None, torch.ones(1, 1, 4, 4), 1, 0.1).layers[0].operator_norm
    assert true == pytest.approx(6.854102) and ours >= true


@pytest.mark.parametrize("seed", range(10))
def test_the_operator_norm_is_the_circular_one_and_never_below_the_true_one(seed):
    rng = np.random.default_rng(seed)
    out, channels, k, height, width = *rng.integers(1, 4, 3), *rng.integers(3, 8, 2)
    kernel = torch.tensor(rng.normal(size=(out, channels, k, k)))
    transform = np.fft.fft2(kernel.numpy(), (height, width)).transpose(2, 3, 0, 1)
    ours = convolution_norm(kernel, height, width)
    assert ours == pytest.approx(np.linalg.svd(transform, compute_uv=False).max())
    matrix = full_matrix(
        lambda x: nn.functional.conv2d(x.double(), kernel), (channels, height, width)
    )
    assert ours >= torch.linalg.matrix_norm(matrix, 2) * (1 - 1e-12)


def test_the_operator_norm_of_a_wide_layer():
    kernel = np.random.default_rng(0).normal(size=(150, 160, 2, 2))
    transform = np.fft.fft2(kernel, (6, 7)).transpose(2, 3, 0, 1)
    expected = np.linalg.svd(transform, compute_uv=False).max()
    assert convolution_norm(torch.tensor(kernel), 6, 7) == pytest.approx(expected, rel=1e-12)


def test_fifty_layers_of_norm_ten_do_not_overflow():
    weights = [torch.full((1, 1, 1, 1), 10.0)] * 49 + [torch.tensor([[6.0], [8.0]])]
    network, images = network_of(weights), torch.ones(4, 1, 1, 1)
    score = gbench.score_network(
        network, images, torch.tensor([0, 1, 0, 1]), initial=network_of(weights)
    )
    assert score.facts.rho == pytest.approx(1e50)
    # The CNN paper's code takes no image of one pixel.
    theorems = [bound for name, bound in score.bounds.items() if not name.endswith("_as_plotted")]
    assert len(theorems) == 9 and all(math.isfinite(bound.value) for bound in theorems)


def test_a_normalised_network_is_the_same_when_copied_or_reloaded():
    network = build()
    stored, initial = module_arrays(network), copy.deepcopy(network)
    Trainer(
        network,
        Examples(IMAGES, LABELS),
        Training(epochs=3, lr=0.1, batch_size=8, weight_decay=3e-3),
        0,
    ).run(Checkpointer())
    assert all(np.array_equal(stored[k], v) for k, v in module_arrays(build()).items())
    assert not torch.equal(network(IMAGES), initial(IMAGES))
    reloaded = build(seed=1)
    load_module_arrays(reloaded, module_arrays(network))
    for twin in (reloaded, copy.deepcopy(network)):
        assert torch.equal(twin(IMAGES), network(IMAGES))
        scores = [gbench.score_network(n, IMAGES, LABELS, initial=initial) for n in (twin, network)]
        assert scores[0] == scores[1]


@pytest.mark.parametrize("trainer", [Trainer, FusedTrainer])
def test_training_matches_a_plain_torch_loop(trainer):
    network = build()
    weights = [layer.weight.detach() for layer in layers_of(network)]
    weights[-1] = weights[-1].view(3, 7, 6, 3).permute(0, 3, 1, 2).flatten(1)
    plain = network_of(weights)
    for layer in (plain[0], plain[2]):
        nn.utils.parametrizations.weight_norm(layer, dim=None)
    optimiser = torch.optim.SGD(plain.parameters(), 0.1, momentum=0.9, weight_decay=3e-3)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, [2, 4])
    for _ in range(6):
        optimiser.zero_grad()
        nn.functional.mse_loss(plain(IMAGES), torch.eye(3)[LABELS]).backward()
        optimiser.step()
        schedule.step()
    settings = Training(epochs=6, lr=0.1, batch_size=32, weight_decay=3e-3, milestones=(2, 4))
    trainer(network, Examples(IMAGES, LABELS), settings, 0).run(Checkpointer())
    assert torch.allclose(network(IMAGES), plain(IMAGES), atol=1e-5)


def test_a_tie_or_a_margin_of_exactly_gamma_is_an_error():
    outputs = torch.tensor([[1.0, 1.0], [2.0, 1.0], [3.0, 1.0], [0.0, 1.0]])
    margins = margins_of(outputs, torch.zeros(4, dtype=torch.long))
    assert (errors_at(margins).mean, errors_at(margins, 1.0).mean) == (0.5, 0.75)


def hooked(module):
    module.register_forward_hook(lambda module, inputs, output: 1e6 * output)
    return module


class Skip(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


@pytest.mark.parametrize(
    ("middle", "reason"),
    [
        (nn.Tanh(), "Tanh"),
        (nn.Sequential(nn.Conv2d(2, 2, 1), nn.ReLU(inplace=True), nn.BatchNorm2d(2)), "BatchNorm"),
        (Skip(nn.ReLU()), "Skip"),
        (hooked(nn.ReLU()), "hook"),
        (nn.Linear(8, 8, bias=False), "4 axes"),
        (nn.Flatten(2), "only some"),
        (nn.Conv2d(2, 2, 1, groups=2, bias=False), "grouped"),
    ],
)
def test_the_api_gives_a_reason_and_never_a_number(middle, reason):
    network = nn.Sequential(middle, nn.Flatten(), nn.Linear(144, 3, bias=False))
    score = gbench.score_network(network, IMAGES, LABELS)
    assert all(bound.value is None and reason in bound.reason for bound in score.bounds.values())
    assert network.training and 0 < score.train_error < 1


def test_the_api_scores_a_perceptron_and_says_what_needs_initial_weights():
    layers = [nn.Linear(144, 5, bias=False), nn.ReLU(), nn.Dropout(), nn.Linear(5, 3, bias=False)]
    score = gbench.score_network(nn.Sequential(*layers), IMAGES.flatten(1), LABELS)
    assert score.facts.rho == pytest.approx(
        (layers[0].weight.norm() * layers[3].weight.norm()).item()
    )
    assert score.bounds["galanti"].value == pytest.approx(score.bounds["golowich"].value)
    assert "initial weights" in score.bounds["graf"].reason
    with pytest.raises(InputError, match="each label"):
        gbench.score_network(nn.Sequential(*layers), IMAGES.flatten(1), LABELS + 1)


def test_a_network_with_biases_is_scored_as_the_bias_free_one_that_computes_the_same():
    torch.manual_seed(0)
    layers = [nn.Conv2d(2, 3, 3, padding=1), nn.BatchNorm2d(3), nn.MaxPool2d(2), nn.ReLU()]
    inputs = torch.rand(5, 2, 4, 4)
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(12, 3))
    network(inputs)  # gives the normalisation statistics of its own
    first, last = without_biases(chain_of(network.eval(), inputs), 2)
    wider = nn.functional.pad(inputs.double(), (0, 0, 0, 0, 0, 1), value=1)
    hidden = nn.functional.max_pool2d(nn.functional.conv2d(wider, first.weight, padding=1), 2)
    torch.testing.assert_close((hidden.relu().flatten(1) @ last.weight.T).float(), network(inputs))

    score = gbench.score_network(
        network, inputs, torch.arange(5) % 3, initial=copy.deepcopy(network)
    )
    assert score.facts.data_norm == pytest.approx(wider.norm().item())
    covered = {name for name, bound in score.bounds.items() if bound.value is not None}
    assert covered == {"bartlett", "graf", "graf_counting"}
    assert "certify=holdout" in score.bounds["galanti"].reason


def test_gamma_auto_is_the_best_of_its_grid_at_a_twelfth_of_delta():
    torch.manual_seed(0)
    network, inputs = nn.Sequential(nn.Linear(4, 3, bias=False)), torch.randn(5000, 4)
    labels = network(inputs).argmax(dim=1)
    fixed = [
        gbench.score_network(network, inputs, labels, gamma=2.0**power, delta=0.001)
        for power in range(-8, 4)
    ]
    reached = [score for score in fixed if score.margin_error < 1]
    best = min(reached, key=lambda score: score.margin_error + score.bounds["galanti"].value)
    auto = gbench.score_network(network, inputs, labels, gamma="auto", delta=0.012)
    assert auto.gamma == best.gamma < 8
    assert auto.bounds["galanti"].value == pytest.approx(best.bounds["galanti"].value)


def test_a_layer_of_many_weights_is_normalised_by_its_true_norm():
    """One sum in float32 over these is 0.1% too small."""
    weights = torch.randn(144, 200, 200, 2, 2, generator=torch.Generator().manual_seed(0))
    expected = math.sqrt(weights.square().sum(dtype=torch.float64) / 144)
    assert Normalised(weights).gain.item() == pytest.approx(expected, rel=1e-6)
