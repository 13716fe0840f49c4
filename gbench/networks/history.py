"""Watches a network through training: its history, and whether it has settled.

The end of a run is the last third of its summed learning rate, and under SGD no more than half a
time constant of the weight decay, in which a squared norm relaxes. A longer look back would include
the norms' jump at the first drop of the rate, which no length of training removes. Under SGD a run
must also have lasted one time constant, taken at a weight decay of at least 1e-4.
"""

import math
from collections.abc import Callable

import torch

from gbench.core.files import Json
from gbench.networks.config import PROBED
from gbench.networks.layers import layers_of
from gbench.networks.margins import errors_at, margins_of
from gbench.networks.training.trainer import Trainer
from gbench.training.checkpoint import Checkpointer

# A run has settled if, since its `settling_step`, its norm changed by at most 5% and its train
# error by at most 0.01.
_NORM_TOLERANCE = 0.05
_ERROR_TOLERANCE = 0.01


class History:
    """Collects the lines of history.csv, and tells whether the run has settled.

    `line(step)` gives the columns for each of the `recorded_steps`, and `on_line(step, columns)`
    may add to them. The lines are kept in the checkpoints' notes, so that a resumed run has them
    all.
    """

    def __init__(
        self,
        trainer: Trainer,
        checkpoints: Checkpointer,
        recorded_steps: set[int],
        line: Callable[[int], Json],
        on_line: Callable[[int, Json], None],
    ) -> None:
        self.trainer, self.network, self.schedule = trainer, trainer.network, trainer.schedule
        self.notes, self.recorded_steps, self.line = checkpoints.notes, recorded_steps, line
        self.on_line = on_line
        self.probed = slice(None, None, -(-len(trainer.data) // PROBED))
        self.window_start = trainer.settings.settling_step(trainer.schedule)

    @property
    def lines(self) -> list[Json]:
        lines: list[Json] = self.notes.setdefault("history", [])
        return lines

    def observe(self, step: int) -> None:
        """Adds a line if this is a recorded step. The trainer calls it at every step.

        At the settling step, it also notes the norm and the train error that `settling` compares.
        """
        if step == self.window_start:
            self.notes["probe"] = self._probe()
        if step in self.recorded_steps:
            self.record(step)

    def record(self, step: int) -> None:
        """Appends a line for this step and passes it to `on_line`, unless the last is for it."""
        whole, rest = divmod(step, self.schedule.steps_an_epoch)
        epoch = step / self.schedule.steps_an_epoch if rest else whole
        if not self.lines or self.lines[-1]["epoch"] != epoch:
            self.lines.append({"epoch": epoch, "lr": self.trainer.rate(step), **self.line(step)})
            self.on_line(step, self.lines[-1])

    def training_columns(self) -> Json:
        """Returns `train_error` and `train_loss` at the present weights.

        They are taken on up to `PROBED` evenly spaced training samples.
        """
        outputs = self.trainer.training_outputs(self.probed)
        labels = self.trainer.data.labels[self.probed]
        error, loss = errors_at(margins_of(outputs, labels)), self.trainer.loss(outputs, labels)
        return {"train_error": error.mean, "train_loss": float(loss)}

    def settling(self) -> Json:
        """Returns `converged`, `norm_drift` and `error_drift`, measured since the settling step.

        The drifts are the norm's relative change and the train error's change, and a converged run
        has at most 5% and 0.01. If that step was not before the end, or was never reached, the only
        column is `converged`, which is False.
        """
        if "probe" not in self.notes or self.window_start >= self.schedule.steps:
            return {"converged": False}
        (norm_before, error_before), (norm, error) = self.notes["probe"], self._probe()
        drifts = norm / norm_before - 1 if norm_before else 0.0, error - error_before
        is_settled = abs(drifts[0]) <= _NORM_TOLERANCE and abs(drifts[1]) <= _ERROR_TOLERANCE
        return {"converged": is_settled, "norm_drift": drifts[0], "error_drift": drifts[1]}

    @torch.no_grad()
    def _probe(self) -> list[float]:
        """Returns the network's norm and its error on some of the training samples.

        The norm is the product of the `Layer`s' Frobenius norms, or without those the norm of all
        weights.
        """
        if layers := layers_of(self.network):
            norm = math.prod(float(layer.weight.double().norm()) for layer in layers)
        else:
            norm = math.hypot(*(float(w.double().norm()) for w in self.network.parameters()))
        return [norm, self.training_columns()["train_error"]]
