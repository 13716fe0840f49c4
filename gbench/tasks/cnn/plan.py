"""A CNN job's settings, identity and needs."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gbench.errors import require
from gbench.files import Json
from gbench.schema import require_range
from gbench.tasks.contract import JobConfig, Memory
from gbench.vision.architecture import Architecture
from gbench.vision.config import CnnConfig, DatasetConfig
from gbench.vision.datasets import load_dataset

GROUPS = ("cnn", "dataset")
BOUNDS = "network"
COLUMNS: dict[str, type] = {
    "cnn": str,
    "dataset": str,
    "depth": int,
    "width": int,
    "weight_decay": float,
    "epochs": int,
    "precision": str,
    "gamma": float,
    "margin_error": float,
    "margin_gap": float,
    "rho": float,
    "pixel_energy": float,
}
SUMMARY = ("train_error", "test_error", "gap", "margin_error", "bound", "bound_galanti_corrected")
SCORE_KEYS = ("delta", "gamma", "certify")


@dataclass(frozen=True)
class TrainConfig:
    epochs: int
    lr: float
    batch_size: int
    weight_decay: float = 0.0
    momentum: float = 0.9
    milestones: tuple[int, ...] = ()
    reduction: Literal["mean", "sum"] = "mean"
    precision: Literal["fp32", "tf32", "bf16"] = "fp32"

    def __post_init__(self) -> None:
        require_range("train.epochs", self.epochs, 0)
        require_range("train.lr", self.lr, 0, 1e12)
        require_range("train.batch_size", self.batch_size, 1)
        require_range("train.weight_decay", self.weight_decay, 0, 1e6)
        require_range("train.momentum", self.momentum, 0, 0.9999)
        require_range("train.milestones", min(self.milestones, default=0), 0)


@dataclass(frozen=True, kw_only=True)
class Config(JobConfig):
    m: int | None
    gamma: float
    cnn: CnnConfig
    dataset: DatasetConfig
    train: TrainConfig

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("m", self.m, 1)
        require(self.gamma > 0, f"gamma must be above 0, not {self.gamma:g}.")
        require(self.backend != "fused", "backend=fused is for decoders. Leave it at auto.")


def architecture(config: Config) -> Architecture:
    dataset = load_dataset(config.dataset)
    return Architecture.of(config.cnn, dataset.shape, dataset.classes)


def sample_size(config: Config) -> int:
    return config.m or len(load_dataset(config.dataset).train.labels)


def content(config: Config, folder: Path | None = None) -> dict[str, str]:
    dataset = load_dataset(config.dataset)
    dataset.check(config.dataset, config.m)
    return {"train": f"{dataset.train.digest}/{dataset.classes}", "test": dataset.test.digest}


def model_identity(config: Config, content: dict[str, str]) -> Json:
    cnn, train = config.cnn, config.train
    return {
        "version": 1,
        "data": [content["train"], config.dataset.scaling, config.dataset.label_noise],
        "cnn": [cnn.kind, cnn.depth, cnn.width, cnn.kernel, cnn.stride, cnn.bit_cost],
        "train": [train.epochs, train.lr, train.batch_size, train.weight_decay, train.momentum],
        "arithmetic": [train.reduction, train.precision],
        "milestones": sorted(epoch for epoch in train.milestones if epoch < train.epochs),
        "m": sample_size(config),
        "seed": config.seed,
    }


def score_identity(config: Config, content: dict[str, str]) -> Json:
    return {"version": 1, "gamma": config.gamma, "test": content["test"]}


def columns(config: Config) -> Json:
    return {
        "m": sample_size(config),
        "n_params": architecture(config).n_weights,
        "cnn": config.cnn.kind,
        "dataset": load_dataset(config.dataset).name,
        "depth": config.cnn.depth,
        "width": config.cnn.width,
        "weight_decay": config.train.weight_decay,
        "epochs": config.train.epochs,
        "precision": config.train.precision,
    }


def memory_needed(config: Config) -> Memory:
    network, dataset = architecture(config), load_dataset(config.dataset)
    batch = max(64, min(config.train.batch_size, sample_size(config)))
    # Weights are held with their gradient, momentum and initial value, and in float64 for norms.
    model = 56 * network.n_weights + 8 * batch * network.activations
    data = 9 * (sample_size(config) + len(dataset.test.labels)) * math.prod(dataset.shape)
    what = f"cnn={config.cnn.kind} with {network.n_weights:,} weights"
    fix = "Lower cnn.width or train.batch_size." if model > data else "Lower m."
    return Memory(2**29 + model + data, what, fix)
