"""Shows a run's progress to a caller in Python."""

import importlib
import sys
from typing import Any, Self

from typing_extensions import override

from gbench.runner.monitor import Display
from gbench.store.job_spec import JobSpec

_BAR = 30  # characters


class NotebookDisplay(Display):
    """Keeps one output of a notebook's cell up to date, with a bar and a line for each job."""

    def __init__(self) -> None:
        super().__init__(print)
        self._running: dict[str, str] = {}
        self._bar, self._shown = "", ""
        self._output: Any = None

    @override
    def __enter__(self) -> Self:
        display = importlib.import_module("IPython.display").display
        self._output = display({"text/plain": self._bar}, raw=True, display_id=True)
        return self

    @override
    def __exit__(self, *error: object) -> None:
        self._show("")
        self._output = None

    @override
    def count(self, ended: int, total: int) -> None:
        self._bar = f"{'█' * (_BAR * ended // total):░<{_BAR}} {ended} of {total} jobs"
        self._refresh()

    @override
    def running(self, spec: JobSpec, progress: str) -> None:
        self._running[spec.label] = progress
        self._refresh()

    @override
    def ended(self, spec: JobSpec) -> None:
        self._running.pop(spec.label, None)

    def _refresh(self) -> None:
        self._show("\n".join([self._bar, *(f"{k}: {x}" for k, x in self._running.items())]))

    def _show(self, text: str) -> None:
        if self._output is not None and text != self._shown:
            self._output.update({"text/plain": text}, raw=True)
            self._shown = text


def new_display() -> Display:
    """Returns a display that updates in place in a Jupyter kernel, and else prints lines."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return NotebookDisplay() if hasattr(shell, "kernel") else Display(print)
