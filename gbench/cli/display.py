"""Follows a run on a terminal: a bar for the sweep, and one for each running job."""

from typing import Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from typing_extensions import override

from gbench.cli.output import console, say
from gbench.runner.monitor import Display
from gbench.store.job_spec import JobSpec

_MAX_BARS = 8


class Bars(Display):
    """Shows a run as progress bars. In a pipe it prints plain lines."""

    def __init__(self) -> None:
        super().__init__(say)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.percentage:3.0f}%"),
            TimeElapsedColumn(),
            console=console,
        )
        self._all = self._progress.add_task("jobs")
        self._bars: dict[tuple[str, str], TaskID] = {}
        self.below: RenderableType = ""
        self._live = Live(
            console=console,
            transient=True,
            get_renderable=lambda: Group(self._progress, self.below),
        )

    @override
    def __enter__(self) -> Self:
        if console.is_terminal:
            self._live.start()
        return self

    @override
    def __exit__(self, *error: object) -> None:
        if console.is_terminal:
            self._live.stop()

    @override
    def count(self, ended: int, total: int) -> None:
        self._progress.update(self._all, completed=ended, total=total)

    @override
    def running(self, spec: JobSpec, progress: str) -> None:
        if not console.is_terminal:
            super().running(spec, progress)
            return
        if spec.key not in self._bars and len(self._bars) < _MAX_BARS:
            self._bars[spec.key] = self._progress.add_task("", total=100)
        stage, _, share = progress.rpartition(" ")
        if spec.key in self._bars:
            label, done = f"  {spec.label[-40:]}: {stage}", int(share.rstrip("%"))
            self._progress.update(self._bars[spec.key], description=label, completed=done)

    @override
    def ended(self, spec: JobSpec) -> None:
        if spec.key in self._bars:
            self._progress.remove_task(self._bars.pop(spec.key))


class QuietBars(Bars):
    """Shows a run of hundreds of jobs, with a line only for those that fail."""

    @override
    def done(self, text: str) -> None:
        pass

    @override
    def heartbeat(self, spec: JobSpec, progress: str) -> str:
        jobs = self._progress.tasks[self._all]
        return f"{jobs.completed} of {jobs.total} jobs have ended."
