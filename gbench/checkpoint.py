"""Saving and restoring a training run: at intervals, and when it is asked to stop."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch

from gbench.errors import DamagedFileError, StopRequested
from gbench.files import Arrays, Json, read_arrays, write_arrays

log = logging.getLogger(__name__)


def module_arrays(module: torch.nn.Module) -> Arrays:
    """A copy of the weights that later training leaves alone."""
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_module_arrays(module: torch.nn.Module, arrays: Arrays) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


@dataclass
class Checkpointer:
    """Checkpoints of one model and its optimiser. With no path, nothing is saved.

    Batches and learning rates are functions of the seed and the step, so the step number is
    the whole state of the random streams and of the schedule.
    """

    path: Path | None = None
    every_s: float = 60.0
    should_stop: Callable[[], bool] = lambda: False
    on_progress: Callable[[float], None] = lambda fraction: None
    # Saved and restored with the weights: the history so far, say.
    notes: Json = field(default_factory=dict)
    _started: float = field(default_factory=time.monotonic)
    _saved: float = field(default_factory=time.monotonic)

    @property
    def elapsed_s(self) -> float:
        """Training time, that before a restart included."""
        return time.monotonic() - self._started

    def restore(self, model: torch.nn.Module, optimiser: torch.optim.Optimizer) -> int:
        """Loads the checkpoint if there is one, and returns the number of finished steps."""
        if self.path is None or not self.path.exists():
            return 0
        try:
            arrays, saved = read_arrays(self.path)
        except DamagedFileError as error:
            log.warning("%s Training starts again from the top.", error)
            return 0
        load_module_arrays(model, {k[6:]: v for k, v in arrays.items() if k.startswith("model/")})
        state: dict[int, dict[str, torch.Tensor]] = {}
        for name, array in arrays.items():
            if name.startswith("optimiser/"):
                _, index, key = name.split("/")
                state.setdefault(int(index), {})[key] = torch.tensor(array)
        optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        self.notes.update(saved["notes"])
        self._started -= saved["elapsed_s"]
        log.info("Resuming after step %d.", saved["step"])
        return int(saved["step"])

    def after_step(
        self, step: int, steps: int, model: torch.nn.Module, optimiser: torch.optim.Optimizer
    ) -> None:
        self.on_progress(step / steps)
        stopping = self.should_stop()
        if self.path and (stopping or time.monotonic() - self._saved >= self.every_s):
            arrays = {f"model/{name}": array for name, array in module_arrays(model).items()}
            for index, state in optimiser.state_dict()["state"].items():
                for key, value in state.items():
                    arrays[f"optimiser/{index}/{key}"] = value.cpu().numpy()
            saved = {"step": step, "elapsed_s": self.elapsed_s, "notes": self.notes}
            write_arrays(self.path, arrays, saved)
            self._saved = time.monotonic()
            log.info("Checkpoint after step %d of %d.", step, steps)
        if stopping:
            raise StopRequested
