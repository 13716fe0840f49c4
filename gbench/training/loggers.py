"""Loggers, which stream a job's history while it trains."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from gbench.core.files import Json
from gbench.plugins.functions import FunctionComponent
from gbench.plugins.reads import unwatched

log = logging.getLogger(__name__)

Log = Callable[[int, Json], None]  # takes a training step and a line of the history


class LoggerOption(FunctionComponent):
    """A value of `logger`: a function that returns a `Log`, which may have a method `close`.

    The function gets the job's `folder`, and its `settings` as nested dicts.
    """

    config_group = "logger"
    given: ClassVar[tuple[str, ...]] = ("folder", "settings")

    @contextmanager
    def opened(self, folder: Path, settings: Json) -> Iterator[Log]:
        """Starts the logger for one job, yields a function that sends it a line, and closes it.

        Only a line's finite numbers are sent. At its first fault the logger is dropped with a
        warning, and the job goes on.
        """
        loggers: list[Log] = []

        def send(step: int, line: Json) -> None:
            numbers = {
                k: x for k, x in line.items() if type(x) in (int, float) and math.isfinite(x)
            }
            with self._survived(loggers):
                for logger in loggers:
                    logger(step, numbers)

        with self._survived(loggers):
            loggers.append(self.call(folder=folder, settings=settings))
        try:
            yield send
        finally:
            with self._survived(loggers):
                for logger in loggers:
                    getattr(logger, "close", lambda: None)()

    @contextmanager
    def _survived(self, loggers: list[Log]) -> Iterator[None]:
        try:
            with unwatched():  # what a logger reads decides nothing
                yield
        except (Exception, SystemExit) as error:
            log.warning("logger=%s failed, so the job goes on without it: %s", self.name, error)
            loggers.clear()


class TensorBoard:
    """Writes TensorBoard's event files to the folder `tensorboard` in the job's own."""

    def __init__(self, folder: Path, settings: Json) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._writer = SummaryWriter(str(folder / "tensorboard"))

    def __call__(self, step: int, line: Json) -> None:
        """Writes each number of the line as a scalar."""
        for name, value in line.items():
            self._writer.add_scalar(name, value, step)
        self._writer.flush()

    def close(self) -> None:
        """Closes the event file."""
        self._writer.close()
