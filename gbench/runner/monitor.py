"""Follows jobs through their folders, and says how each one ends."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from gbench.runner.states import progress_of
from gbench.runner.worker_slot import failure_in_launch
from gbench.store.folder import FAILURE, PROGRESS, RESULT, Inspection, JobFolder
from gbench.store.job_spec import JobSpec

_HEARTBEAT_S = 60
_ERRORS = ("train_error", "val_error", "test_error")


class Display:
    """Shows a run as plain lines. It is entered while jobs run, so a subclass can draw bars."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._spoke = say, time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def say(self, text: str) -> None:
        """Shows one line."""
        self._spoke = time.monotonic()
        self._say(text)

    def done(self, text: str) -> None:
        """Shows a line about a job that went well."""
        self.say(text)

    def count(self, ended: int, total: int) -> None:
        """Is told that `ended` of the run's `total` jobs have ended. This class ignores it."""

    def running(self, spec: JobSpec, progress: str) -> None:
        """Is told at each poll that a job runs, and shows a line only after a minute of silence.

        `progress` is the job's stage and share done, as in "training 40%".
        """
        if time.monotonic() - self._spoke > _HEARTBEAT_S:
            self.say(self.heartbeat(spec, progress))

    def heartbeat(self, spec: JobSpec, progress: str) -> str:
        """Returns the line that shows, after a minute of silence, that work goes on."""
        return f"running {spec.label}: {progress}"

    def ended(self, spec: JobSpec) -> None:
        """Is told that a job has finished or failed. The base class shows nothing."""


class Monitor:
    """Polls the folders of running jobs, and shows their progress and their ends on a display.

    `pending` holds the jobs that have not ended, by key. `total` also counts those that were done
    beforehand. A recorded failure counts only if it has this `launch_id`.
    """

    def __init__(
        self, root: Path, specs: Sequence[JobSpec], total: int, launch_id: str, display: Display
    ) -> None:
        self.pending = {spec.key: spec for spec in specs}
        self.total, self.launch_id, self.display = total, launch_id, display
        self.interval_s = 0.1
        self._folders = {spec.job_id: JobFolder.of(root, spec) for spec in specs}
        self._before = {spec.key: self._folders[spec.job_id].inspect(spec) for spec in specs}
        display.count(total - len(specs), total)

    def poll(self) -> None:
        """Looks at each pending job's folder once, and shows its progress or its end.

        Jobs that have ended leave `pending`, and `interval_s` is set to the wait before the next
        poll.
        """
        started = time.monotonic()
        for spec in list(self.pending.values()):
            self._look_at(spec, self._folders[spec.job_id])
        # Looking takes no more than a twentieth of the time, however many jobs wait.
        self.interval_s = min(5.0, max(0.1, 20 * (time.monotonic() - started)))

    def fail(self, spec: JobSpec, message: str) -> None:
        """Removes a job from `pending`, and shows `message` as the reason why it failed."""
        log = self._folders[spec.job_id].path / "log"
        detail = message + (f" See {log}" if log.exists() else "")
        self.display.say(f"{self._end(spec)} FAILED {spec.label}: {detail}")

    def _look_at(self, spec: JobSpec, folder: JobFolder) -> None:
        try:
            names = {path.name for path in folder.path.iterdir()}
        except OSError:
            return
        if RESULT in names and (found := folder.inspect(spec)).is_complete:
            self._done(spec, found)
        elif FAILURE in names and (message := failure_in_launch(folder, spec, self.launch_id)):
            self.fail(spec, message)
        elif PROGRESS in names:
            self.display.running(spec, progress_of(folder) or "starting 0%")

    def _done(self, spec: JobSpec, found: Inspection) -> None:
        before, row = self._before[spec.key], found.measured or found.trained or {}
        errors = [f"{name}={row[name]:.4g}" for name in _ERRORS if name in row]
        new = [
            record for name, record in found.records.items() if record != before.records.get(name)
        ]
        spent = sum(record["wall_s"] for record in new) if before.trained else row["wall_s"]
        result = " ".join(errors) or row["outcome"]
        self.display.done(f"{self._end(spec)} done {spec.label}: {result} ({spent:.1f} s)")
        for notice in (notice for record in new for notice in record.get("notices", ())):
            self.display.done(f"  {notice}")

    def _end(self, spec: JobSpec) -> str:
        """Removes a job from `pending`, tells the display, and returns a count like "[3/10]"."""
        del self.pending[spec.key]
        ended = self.total - len(self.pending)
        self.display.ended(spec)
        self.display.count(ended, self.total)
        return f"[{ended}/{self.total}]"
