"""CNN training speed against a plain torch loop, and the cost of the bounds."""

import copy
import resource
import time

import torch
from torch import nn

from benchmarks.timing import Ratio, ratio, report, timer
from gbench.bounds.catalogue import score_all
from gbench.networks.datasets.spec import DatasetSpec
from gbench.networks.facts import network_facts
from gbench.networks.margins import Examples
from gbench.networks.models.paper import Conv
from gbench.networks.training.settings import Training
from gbench.training.checkpoint import Checkpointer

_PAPER_RECORDS = 31  # epoch 0, nine powers of two, every 25th of 500, and the final score


def _network(width: int) -> tuple[Conv, nn.Module]:
    spec = Conv(depth=3, width=width, kernel=2)
    return spec, spec.build((1, 28, 28), 10)


def _noise(count: int, device: str) -> Examples:
    return Examples(torch.rand(count, 1, 28, 28), torch.arange(count) % 10).to(torch.device(device))


def _digits(count: int, device: str) -> Examples:
    split = DatasetSpec.named("mnist5k").sample(None, 0).train
    data = Examples(torch.from_numpy(split.images), torch.from_numpy(split.labels))
    return data.take(torch.arange(count) % len(data)).to(torch.device(device))


def _plain_epoch(width: int, data: Examples):
    layers: list[nn.Module] = []
    for channels in (1, width, width):
        convolution = nn.Conv2d(channels, width, 2, bias=False)
        layers += [nn.utils.parametrizations.weight_norm(convolution, dim=None), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(width * 625, 10, bias=False))
    network.to(data.labels.device)
    optimiser = torch.optim.SGD(network.parameters(), 0.01, momentum=0.9, weight_decay=3e-3)
    targets = nn.functional.one_hot(data.labels, 10).float()

    def epoch() -> None:
        for rows in torch.randperm(len(data), device=data.labels.device).split(32):
            optimiser.zero_grad()
            nn.functional.mse_loss(network(data.images[rows]), targets[rows]).backward()
            optimiser.step()

    return epoch


def _trainer(spec: Conv, network: nn.Module, data: Examples):
    settings = Training(epochs=1, lr=0.01, batch_size=32, weight_decay=3e-3)
    return spec.trainer(network, data, settings, 0, "auto")


def epochs(sizes: dict[int, tuple[int, float]], device: str = "cpu") -> None:
    """`sizes` gives the images of an epoch, and the target, for each width."""
    sync = torch.cuda.synchronize if device == "cuda" else lambda: None
    for width, (count, target) in sizes.items():
        for what, examples in (("digits", _digits), ("images with no blank pixel", _noise)):
            (spec, network), data = _network(width), examples(count, device)
            trainer = _trainer(spec, network.to(device), data)
            ours = timer(lambda trainer=trainer: trainer.run(Checkpointer()), sync)
            found = ratio(timer(_plain_epoch(width, data), sync), ours)
            work = f"CONV-3-{width} epoch / plain torch loop, on {what}"
            report(work, found, f"{count / found.second_s:,.0f} images/s", at_least=target)


def _share(width: int) -> tuple[Ratio, float]:
    """The share of a 500-epoch MNIST job that measuring takes, and the seconds of its norms."""
    (spec, network), data = _network(width), _digits(32, "cpu")
    initial, trainer = copy.deepcopy(network), _trainer(spec, network, data)
    step = timer(lambda: trainer.run(Checkpointer()))
    images = data.images.repeat(8, 1, 1, 1)  # a pass packs the weights once, not for each batch
    found = ratio(timer(lambda: trainer.outputs(images)), step)
    start = time.perf_counter()
    score_all(network_facts(network, initial, data.images, 1.0, 0.001))
    norms = time.perf_counter() - start

    def share(forward: float) -> float:
        """Where the pass over `images` takes as long as this many steps."""
        measuring = _PAPER_RECORDS * (norms / found.second_s + forward * 70_000 / len(images))
        return measuring / (measuring + 500 * 60_000 / 32)

    return Ratio(share(found.median), share(found.low), share(found.high), 0, 0), norms


def bounds_share() -> None:
    """Projects a job at the paper's scale from timed batches and one timed set of bounds."""
    for width in (200, 1000):
        found, norms = _share(width)
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        detail = f"{norms:.1f} s for one set of norms; peak memory {memory:.1f} GiB"
        work = f"Share of errors and bounds in a paper-scale job, H = {width} (projected)"
        report(work, found, detail, at_most=0.1)
