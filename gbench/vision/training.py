"""The paper's training: SGD with momentum on the squared error to one-hot labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from gbench.checkpoint import Checkpointer
from gbench.seeds import permutation
from gbench.vision.margins import Examples


@dataclass(frozen=True)
class Schedule:
    epochs: int
    lr: float
    batch_size: int
    weight_decay: float = 0.0
    momentum: float = 0.9
    milestones: tuple[int, ...] = ()  # epochs after which the rate drops tenfold
    reduction: Literal["mean", "sum"] = "mean"  # of the squared error over classes
    precision: Literal["fp32", "tf32", "bf16"] = "fp32"


class Trainer:
    """Nothing within an epoch waits for the device."""

    def __init__(self, network: nn.Sequential, data: Examples, schedule: Schedule, seed: int):
        self.network, self.data, self.schedule, self.seed = network, data, schedule, seed
        self.steps_an_epoch = -(-len(data) // schedule.batch_size)
        self.steps = schedule.epochs * self.steps_an_epoch
        self.optimiser = self.new_optimiser()

    def new_optimiser(self) -> torch.optim.Optimizer:
        lr, decay = self.schedule.lr, self.schedule.weight_decay
        parameters = self.network.parameters()
        return torch.optim.SGD(parameters, lr, self.schedule.momentum, 0, decay, fused=True)

    def run(
        self, checkpoints: Checkpointer, after_epoch: Callable[[int], None] = lambda epoch: None
    ) -> bool:
        """Returns False if the weights stopped being finite."""
        step = checkpoints.restore(self.network, self.optimiser)
        if step == 0:
            after_epoch(0)
        while step < self.steps:
            epoch, done = divmod(step, self.steps_an_epoch)
            order = torch.from_numpy(permutation(len(self.data), self.seed, "batches", epoch))
            for rows in order.to(self.data.labels.device).split(self.schedule.batch_size)[done:]:
                self.step(step, self.data.images.index_select(0, rows), self.data.labels[rows])
                step += 1
                if step % self.steps_an_epoch == 0:
                    if not all(p.isfinite().all() for p in self.network.parameters()):
                        return False
                    after_epoch(epoch + 1)
                checkpoints.after_step(step, self.steps, self.network, self.optimiser)
        return True

    def rate(self, step: int) -> float:
        drops = sum(step // self.steps_an_epoch >= epoch for epoch in self.schedule.milestones)
        return self.schedule.lr * 0.1**drops

    def step(self, step: int, images: Tensor, labels: Tensor) -> None:
        self.optimiser.param_groups[0]["lr"] = self.rate(step)
        self.backward(images, labels)
        self.optimiser.step()

    def backward(self, images: Tensor, labels: Tensor) -> None:
        precision, device = self.schedule.precision, images.device.type
        self.optimiser.zero_grad()
        allow_tf32(precision == "tf32", device)
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
            outputs = self.network(images)
        torch.autograd.backward(self.loss(outputs.float(), labels))
        allow_tf32(False, device)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        targets = torch.zeros_like(outputs).scatter_(1, labels[:, None], 1.0)
        error = functional.mse_loss(outputs, targets)
        return error if self.schedule.reduction == "mean" else error * outputs.shape[1]


def allow_tf32(allowed: bool, device: str) -> None:
    if device == "cuda":
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = allowed
