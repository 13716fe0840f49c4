"""Which of this machine's GPUs torch can use."""

import functools
import json
import subprocess
import sys
from dataclasses import dataclass

_TRIAL = "import json; from gbench.job.devices import faults; print(json.dumps(faults()))"


@dataclass(frozen=True)
class Gpus:
    """The numbers of those that work, and why the first of any others does not."""

    usable: list[int]
    fault: str = ""


@functools.cache
def local_gpus() -> Gpus:
    """Another process tries them, since one that has used a GPU keeps a part of its memory."""
    trial = subprocess.run([sys.executable, "-P", "-c", _TRIAL], capture_output=True, text=True)
    if trial.returncode:
        return Gpus([], f"torch crashed when it tried the GPUs, with status {trial.returncode}.")
    faults: list[str] = json.loads(trial.stdout.splitlines()[-1])
    usable = [number for number, fault in enumerate(faults) if not fault]
    return Gpus(usable, next(filter(None, faults), ""))
