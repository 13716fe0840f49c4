"""Which of this machine's GPUs torch can use."""

import functools
import json
import os
import subprocess
import sys
from dataclasses import dataclass

_TRIAL = "import json; from gbench.job.devices import faults; print(json.dumps(faults()))"
_TRIAL_S = 600  # importing torch from a cluster's file system can take minutes
_DRIVERS = ("/dev/nvidiactl", "/dev/nvmap", "/dev/dxg", "/dev/kfd")  # NVIDIA, Jetson, WSL, AMD


@dataclass(frozen=True)
class Gpus:
    """The indices of the GPUs that work, and the fault of the first one that does not."""

    usable: list[int]
    fault: str = ""


def has_driver() -> bool:
    """Whether this machine may have a GPU. Unlike `local_gpus`, it answers at once."""
    return any(map(os.path.exists, _DRIVERS))


@functools.cache
def local_gpus() -> Gpus:
    """Returns which of this machine's GPUs work with torch, and the first fault. It is cached.

    They are tried in a child process, since a process keeps memory on a GPU that it used.
    """
    command = [sys.executable, "-P", "-c", _TRIAL]
    try:
        trial = subprocess.run(command, capture_output=True, timeout=_TRIAL_S, check=True)
    except subprocess.SubprocessError:
        return Gpus([], "torch crashed or hung when it tried the GPUs. Check `nvidia-smi`.")
    faults: list[str] = json.loads(trial.stdout.splitlines()[-1])
    usable = [number for number, fault in enumerate(faults) if not fault]
    return Gpus(usable, next(filter(None, faults), ""))
