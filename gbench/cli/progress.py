"""Follows jobs through their folders: live bars on a terminal, plain lines in a pipe."""

import time
from collections.abc import Sequence
from pathlib import Path

from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from gbench.cli.output import console, number
from gbench.runner.lane import failure_in_launch
from gbench.runner.order import Order
from gbench.runner.states import progress_of
from gbench.runner.store import FAILURE, PROGRESS, RESULT, JobFolder

_MAX_BARS = 8
_HEARTBEAT_S = 60


class Monitor:
    def __init__(self, root: Path, orders: Sequence[Order], total: int, launch_id: str) -> None:
        self.pending, self.total, self.launch_id = list(orders), total, launch_id
        self.interval_s = 0.1
        self.failed: list[Order] = []
        self._folders = {order.job_id: JobFolder.of(root, order) for order in orders}
        self._trained_before = {
            job_id for job_id, folder in self._folders.items() if (folder.path / RESULT).exists()
        }
        self._bars: dict[tuple[str, str], TaskID] = {}
        self._spoke = time.monotonic()
        self._display = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.percentage:3.0f}%"),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
            refresh_per_second=4,
        )
        self._all = self._display.add_task("jobs", total=total, completed=total - len(orders))

    def __enter__(self) -> None:
        if console.is_terminal:
            self._display.start()

    def __exit__(self, *error: object) -> None:
        if console.is_terminal:
            self._display.stop()

    def say(self, text: str) -> None:
        self._spoke = time.monotonic()
        console.print(text)

    def poll(self) -> None:
        started = time.monotonic()
        for order in list(self.pending):
            self._look_at(order, self._folders[order.job_id])
        # Looking takes no more than a twentieth of the time, however many jobs wait.
        self.interval_s = min(5.0, max(0.1, 20 * (time.monotonic() - started)))

    def fail(self, order: Order, message: str) -> None:
        self.failed.append(order)
        log = self._folders[order.job_id].path / "log"
        self._end(order, "FAILED", f"{message}" + (f" See {log}" if log.exists() else ""))

    def _look_at(self, order: Order, folder: JobFolder) -> None:
        try:
            names = {path.name for path in folder.path.iterdir()}
        except OSError:
            return
        if RESULT in names and folder.inspect(order.score_id)[0]:
            row = folder.stored_row(order.score_id) or {}
            shown = ("train_error", "test_error")
            errors = " ".join(f"{name}={number(row.get(name))}" for name in shown)
            result = errors if row["outcome"] == "ok" else row["outcome"]
            score = folder.note(f"scores/{order.score_id}.json")
            spent = score["wall_s"] if order.job_id in self._trained_before else row["wall_s"]
            self._end(order, "done", f"{result} ({spent:.1f} s)")
            for notice in score["notices"]:
                self.say(f"  {notice}")
        elif FAILURE in names and (message := failure_in_launch(folder, order, self.launch_id)):
            self.fail(order, message)
        elif PROGRESS in names:
            self._show_running(order, progress_of(folder) or "0%")

    def _show_running(self, order: Order, share: str) -> None:
        if order.key not in self._bars and len(self._bars) < _MAX_BARS:
            self._bars[order.key] = self._display.add_task(f"  {order.label[-40:]}", total=100)
        if order.key in self._bars:
            self._display.update(self._bars[order.key], completed=int(share.rstrip("%")))
        if not console.is_terminal and time.monotonic() - self._spoke > _HEARTBEAT_S:
            self.say(f"running {order.label}: {share}")

    def _end(self, order: Order, state: str, detail: str) -> None:
        self.pending = [other for other in self.pending if other is not order]
        if order.key in self._bars:
            self._display.remove_task(self._bars.pop(order.key))
        self._display.advance(self._all)
        self.say(f"[{self.total - len(self.pending)}/{self.total}] {state} {order.label}: {detail}")
