"""gbench from Python: load a stored model, or score a network of your own."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from gbench.bounds import BoundScore, NetworkFacts
from gbench.bounds.catalogue import user_bounds
from gbench.errors import require
from gbench.runner.store import JobFolder
from gbench.tasks import task_job
from gbench.vision.margins import errors_at, margins_of, outputs_of
from gbench.vision.scoring import score_bounds


def load_job(job: str | Path, root: str | Path = "runs", *, certified: bool = False) -> nn.Module:
    """A job's model on the CPU, given its id (or the start of it) or its folder.

    A decoder maps LLRs [..., n] to LLRs, positive for bit 0. A network maps images
    [batch, channels, height, width], scaled to [0, 1], to one output for each class.
    With `certified`, it is the compressed model that the job's certificate describes.
    """
    folder = JobFolder.find(job, Path(root))
    config = folder.config()
    model: nn.Module = task_job(config.task).model(config, folder.path, certified)
    return model.eval()


@dataclass(frozen=True)
class NetworkScore:
    train_error: float
    margin_error: float  # each bound limits the true error less this
    bounds: dict[str, BoundScore]
    facts: NetworkFacts | None  # None if no bound applies


def score_network(
    network: nn.Sequential,
    images: Tensor,
    labels: Tensor,
    *,
    initial: nn.Sequential | None = None,
    gamma: float = 1.0,
    delta: float = 0.001,
    config_dir: str | Path | None = None,
) -> NetworkScore:
    """Every network bound for `network`, which was trained on `images` and `labels`.

    `images` are exactly what the network takes, and `labels` count from 0. `initial` is a copy
    from before training, for the bounds that measure distance from it. `config_dir` adds your
    own bounds. Nothing that is passed in is changed.
    """
    images, labels = torch.as_tensor(images), torch.as_tensor(labels)
    require(gamma > 0 and 0 < delta < 1, "gamma must be above 0, and delta between 0 and 1.")
    require(images.ndim in (2, 3, 4) and len(images), "images must be [m, ...], with 2 to 4 axes.")
    require(labels.shape == (len(images),), f"Expected {len(images)} labels, not {labels.shape}.")
    require(images.isfinite().all(), "The images have NaN or infinite pixels.")
    require((labels % 1 == 0).all(), "Labels must be whole numbers.")
    require(
        initial is None or (isinstance(initial, nn.Module) and initial is not network),
        "initial must be a copy.deepcopy of the network, made before training.",
    )
    extra = user_bounds(Path(config_dir)) if config_dir else ()
    require(extra or not config_dir, f"{config_dir} has no bound/*.yaml file.")
    modes = {module: module.training for module in network.modules()}
    try:
        outputs = outputs_of(network.eval(), images)
        require(
            outputs.ndim == 2 and 0 <= labels.min() <= labels.max() < outputs.shape[1] > 1,
            f"The network's outputs, {list(outputs.shape)}, must have a column for each label "
            "from 0, and at least two.",
        )
        facts, bounds = score_bounds(network, initial, images, gamma, delta, extra)
    finally:
        for module, training in modes.items():
            module.training = training
    margins = margins_of(outputs, labels.long())
    return NetworkScore(errors_at(margins).mean, errors_at(margins, gamma).mean, bounds, facts)
