"""The training loop that every task shares: it saves at intervals, and when asked to stop."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch

from gbench.core import progress
from gbench.core.files import Arrays, Json, read_arrays, write_arrays
from gbench.core.modules import load_module_arrays, module_arrays
from gbench.errors import DamagedFileError, StopRequested

log = logging.getLogger(__name__)


def optimiser_state(optimiser: torch.optim.Optimizer) -> tuple[Arrays, Json]:
    """Returns an optimiser's state as its tensors, in named NumPy arrays, and a dict of the rest.

    That has the other state under "plain", and each group's numeric settings under "groups".
    """
    stored, arrays, plain = optimiser.state_dict(), {}, {}
    for index, state in stored["state"].items():
        for key, value in state.items():
            if isinstance(value, torch.Tensor):
                arrays[f"optimiser/{index}/{key}"] = value.detach().cpu().numpy()
            else:
                plain[f"{index}/{key}"] = value
    groups = [
        {key: value for key, value in group.items() if type(value) in (int, float)}
        for group in stored["param_groups"]
    ]
    return arrays, {"plain": plain, "groups": groups}


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def _load_optimiser_state(optimiser: torch.optim.Optimizer, arrays: Arrays, rest: Json) -> None:
    state: dict[int, Json] = {}
    weights = [weight for group in optimiser.param_groups for weight in group["params"]]
    for name, array in _under("optimiser/", arrays).items():
        index, key = name.split("/", 1)
        weight, value = weights[int(index)], torch.tensor(array)
        if value.shape == weight.shape and weight.ndim:  # fused steps ignore strides
            value = torch.empty_like(weight).copy_(value)
        state.setdefault(int(index), {})[key] = value
    for name, value in rest.get("plain", {}).items():
        index, key = name.split("/", 1)
        state.setdefault(int(index), {})[key] = value
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    for group, numbers in zip(optimiser.param_groups, rest.get("groups", ()), strict=False):
        group.update(numbers)


@dataclass
class Checkpointer:
    """Runs a training loop, and saves it to `path` every `every_s` seconds if there is a path.

    Batches, learning rates and dropout are functions of the seed and the step, so the step
    number is the whole state of the random streams and of the schedule.
    """

    path: Path | None = None
    every_s: float = 60.0
    # Saved and restored with the weights: the history so far, say.
    notes: Json = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)  # likewise, for what is too large for JSON
    _started: float = field(default_factory=time.monotonic)
    _saved: float = field(default_factory=time.monotonic)

    @property
    def elapsed_s(self) -> float:
        """The seconds spent on training, with those before any restart."""
        return time.monotonic() - self._started

    def run(
        self,
        model: torch.nn.Module,
        optimiser: torch.optim.Optimizer,
        steps: int,
        take_step: Callable[[int], None],
        goes_on: Callable[[int], bool] = lambda step: True,
    ) -> int:
        """Resumes from any checkpoint, and calls `take_step(step)` until `steps` are done.

        It returns the number of steps done, which is lower if `goes_on` ends training early. A
        checkpoint is loaded into `model` and `optimiser`, unless it is damaged or names other
        weights. On StopRequested it saves one, and raises that again.

        `goes_on(done)` is asked before each step and after the last. It may be asked about the same
        step again after a restart.
        """
        step = self._restore(model, optimiser)
        try:
            while True:
                with progress.portion(step / max(steps, 1), step / max(steps, 1)):
                    if not goes_on(step) or step >= steps:
                        return step
                take_step(step)
                step += 1
                if time.monotonic() - self._saved >= self.every_s:
                    self._save(model, optimiser, step)
                progress.advance(step / steps)
        except StopRequested:
            self._save(model, optimiser, step)
            raise

    def _restore(self, model: torch.nn.Module, optimiser: torch.optim.Optimizer) -> int:
        if self.path is None or not self.path.exists():
            return 0
        try:
            arrays, saved = read_arrays(self.path)
        except DamagedFileError as error:
            log.warning("%s Training starts again from the top.", error)
            return 0
        weights = _under("model/", arrays)
        if weights.keys() != model.state_dict().keys():
            log.warning("%s holds other weights. Training starts again from the top.", self.path)
            return 0
        load_module_arrays(model, weights)
        _load_optimiser_state(optimiser, arrays, saved.get("optimiser", {}))
        self.notes.update(saved["notes"])
        self.arrays.update(_under("arrays/", arrays))
        self._started -= saved["elapsed_s"]
        log.info("Resuming after step %d.", saved["step"])
        return int(saved["step"])

    def _save(self, model: torch.nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
        if self.path is not None:
            arrays = {f"model/{name}": array for name, array in module_arrays(model).items()}
            arrays |= {f"arrays/{name}": array for name, array in self.arrays.items()}
            state, rest = optimiser_state(optimiser)
            saved = {"step": step, "elapsed_s": self.elapsed_s, "notes": self.notes}
            write_arrays(self.path, arrays | state, saved | {"optimiser": rest})
            log.info("Checkpoint after step %d.", step)
        self._saved = time.monotonic()
