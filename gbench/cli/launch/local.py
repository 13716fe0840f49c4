"""Runs a batch on this machine."""

import functools
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

from gbench.cli.launch.batch import Batch, caught_signals
from gbench.cli.launch.plugin import launch_numbered
from gbench.cli.launch.settings import Launch
from gbench.cli.progress import Monitor


def run_here(batch: Batch, launch: Launch, monitor: Monitor) -> bool:
    """Returns False if it was interrupted."""
    config = monitor.pending[0].config
    count, threads = launch.lanes(len(monitor.pending), config["threads"], config["device"])
    lane = functools.partial(batch.run_lane, threads=threads)

    def run() -> list[bool]:
        if count == 1:
            return [lane(0)]
        return launch_numbered(
            launch.hydra, lane, range(count), batch.folder, n_jobs=count, batch_size="1"
        )

    try:
        with caught_signals() as caught, ThreadPoolExecutor(1) as pool, monitor:
            running = pool.submit(run)
            try:
                while not caught and wait([running], monitor.interval_s).not_done:
                    monitor.poll()
            finally:
                batch.file.unlink(missing_ok=True)
            if caught:
                monitor.say("Stopping once the running jobs have saved checkpoints.")
            wait([running])
            monitor.poll()
            return not caught and all(running.result())
    finally:
        shutil.rmtree(batch.folder, ignore_errors=True)
