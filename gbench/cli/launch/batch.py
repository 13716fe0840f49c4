"""The unfinished jobs of one command, as the processes that run them see them."""

import os
import signal
import sys
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from gbench.files import read_json, write_json
from gbench.limits import usable_cores
from gbench.runner.lane import Lane
from gbench.runner.order import Order
from gbench.runner.worker import STOP_SIGNALS


@contextmanager
def caught_signals() -> Iterator[list[int]]:
    """Lists the stop signals that arrive, in place of acting on them."""
    caught: list[int] = []
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # under nohup, say
                previous[number] = signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@dataclass(frozen=True)
class Batch:
    """Its orders are frozen in a file. On this machine, lanes stop once that file is gone."""

    root: Path
    id: str
    may_train: bool
    owner: int

    @classmethod
    def create(cls, root: Path, orders: Sequence[Order], may_train: bool) -> "Batch":
        batch = cls(root.absolute(), uuid.uuid4().hex[:12], may_train, os.getpid())
        write_json(batch.file, {"orders": [vars(order) for order in orders]})
        return batch

    @property
    def folder(self) -> Path:
        return self.root / ".launches" / self.id

    @property
    def file(self) -> Path:
        return self.folder / "orders.json"

    def orders(self) -> list[Order]:
        return [Order(**order) for order in read_json(self.file)["orders"]]

    def run_lane(self, slot: int, threads: int) -> bool:
        with caught_signals() as caught:

            def should_stop() -> bool:
                return bool(caught) or not self.file.exists() or not self._owner_is_alive()

            if should_stop():
                return False
            lane = Lane(self.root, self.id, threads, slot, self.may_train, should_stop)
            finished = lane.run(self.orders())
        if not self._owner_is_alive():
            os._exit(1)  # or joblib's orphan would idle for minutes
        return finished

    def _owner_is_alive(self) -> bool:
        try:
            return psutil.Process(self.owner).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def run_on_slurm(self, index: int) -> None:
        threads = int(os.environ.get("SLURM_CPUS_PER_TASK") or usable_cores())
        with caught_signals() as caught:
            lane = Lane(self.root, self.id, threads, 0, self.may_train, lambda: bool(caught))
            finished = lane.run([self.orders()[index]])
        if finished:
            return
        # The checkpoint is saved. submitit's handler now requeues a job that is out of time;
        # Slurm itself requeues one that it pre-empted.
        if signal.SIGUSR2 in caught:
            signal.raise_signal(signal.SIGUSR2)
        sys.exit(1)
