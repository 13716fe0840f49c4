"""Runs jobs on this machine, with one worker process for each core or GPU in use."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import cycle, islice
from pathlib import Path

from gbench.runner.launchers.settings import Launch
from gbench.runner.monitor import Monitor
from gbench.runner.worker_slot import WorkerSlot, caught_signals
from gbench.store.job_spec import JobSpec


def run(root: Path, launch: Launch, monitor: Monitor) -> bool:
    """Runs the monitor's pending jobs on this machine, and returns False only if interrupted.

    Those for the CPU go first, since they use every core. Workers end when their input closes, so
    none outlives this process, however that ends.
    """
    on_cpu, on_gpu = launch.by_device(list(monitor.pending.values()))
    with caught_signals() as caught, monitor.display:
        return all(
            _run_side_by_side(root, launch, monitor, specs, caught)
            for specs in (on_cpu, on_gpu)
            if specs
        )


def _run_side_by_side(
    root: Path, launch: Launch, monitor: Monitor, specs: list[JobSpec], caught: list[int]
) -> bool:
    gpus, stopping = launch.gpus_for(specs).usable, threading.Event()
    count, threads = launch.slots(len(specs), specs[0].config["threads"], len(gpus))
    slots = [
        WorkerSlot(root.absolute(), monitor.launch_id, threads, gpu, should_stop=stopping.is_set)
        for gpu in islice(cycle(gpus or [None]), count)
    ]
    with ThreadPoolExecutor(count) as pool:
        running = [pool.submit(slot.run, specs) for slot in slots]
        try:
            while not caught and wait(running, monitor.interval_s).not_done:
                monitor.poll()
        finally:
            stopping.set()
        if caught:
            monitor.display.say("Stopping once the running jobs have saved checkpoints.")
        wait(running)
        monitor.poll()
        return not caught and all(slot.result() for slot in running)
