"""Checks the validation error in training, keeps the best weights, and stops when it stalls."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from torch import nn

from gbench.core import progress
from gbench.core.files import Json
from gbench.core.modules import load_module_arrays, module_arrays
from gbench.training.checkpoint import Checkpointer
from gbench.training.settings import DescentSettings

_BEST = "best/"


@dataclass
class Validation:
    """Watches one training run. Its state lies in `checkpoints`, so a resumed run agrees.

    Attributes:
        error: Measures the model, as it is at that moment, on the validation samples.
        steps: The training steps at which that is checked.
    """

    model: nn.Module
    error: Callable[[], float]
    steps: Collection[int]
    settings: DescentSettings
    checkpoints: Checkpointer

    @property
    def errors(self) -> dict[int, float]:
        """The error at each check so far, by its step."""
        return dict(self.checkpoints.notes.get("validation", ()))

    def goes_on(self, step: int) -> bool:
        """Records the validation error if `step` is due, and returns whether training may go on.

        It may not after `train.patience` checks without a lower error. With `train.keep=best`, the
        best weights so far are copied into `checkpoints`.
        """
        if step not in self.steps:
            return True
        if step not in (earlier := self.errors):
            with progress.portion(0, 0):
                error = self.error()
            self.checkpoints.notes.setdefault("validation", []).append([step, error])
            # Of equal errors the later wins, since those weights have trained for longer.
            if self.settings.keep == "best" and error <= min(earlier.values(), default=error):
                weights = module_arrays(self.model)
                self.checkpoints.arrays.update({_BEST + name: x for name, x in weights.items()})
        errors = list(self.errors.values())
        stalled = len(errors) - 1 - errors.index(min(errors))
        return self.settings.patience is None or stalled < self.settings.patience

    @property
    def best_step(self) -> int | None:
        """The step whose weights `train.keep=best` keeps, or None if the last ones are kept."""
        errors = self.errors
        is_kept = errors and self.settings.keep == "best"
        return min(reversed(errors), key=errors.__getitem__) if is_kept else None

    def finish(self) -> None:
        """Loads the best weights into the model if `train.keep=best` has kept any."""
        if self.best_step is not None:
            arrays = self.checkpoints.arrays
            load_module_arrays(self.model, {k: arrays[_BEST + k] for k in self.model.state_dict()})

    def columns(self) -> Json:
        """Measures the model's `val_error` as it is, and returns that with any `best_step`."""
        kept = {} if self.best_step is None else {"best_step": self.best_step}
        with progress.portion(1, 1):
            return {"val_error": self.error(), **kept}
