"""Where a command's jobs will run, and whether they fit there."""

import dataclasses
import functools
import shutil
from dataclasses import dataclass
from typing import Literal

from omegaconf import DictConfig

from gbench.errors import InputError, require
from gbench.files import Json
from gbench.limits import check_memory, memory_bytes, usable_cores
from gbench.schema import parse, require_range
from gbench.tasks.contract import JobConfig, Memory

_KINDS: dict[str, Literal["serial", "local", "slurm"]] = {
    "BasicLauncher": "serial",
    "JoblibLauncher": "local",
    "LocalLauncher": "local",
    "SlurmLauncher": "slurm",
}


@dataclass(frozen=True)
class LauncherConfig:
    kind: str
    workers: int | None = None
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    time_min: int = 1
    mem_gb: int = 1
    cpus: int = 1
    gpus: int = 0
    array_parallelism: int = 1
    max_array: int = 1000
    requeues: int = 0
    wait: bool = True

    def __post_init__(self) -> None:
        for key in ("workers", "time_min", "mem_gb", "cpus", "array_parallelism", "max_array"):
            require_range(f"launcher.{key}", getattr(self, key), 1)
        for key in ("gpus", "requeues"):
            require_range(f"launcher.{key}", getattr(self, key), 0)


@dataclass
class Launch:
    kind: Literal["serial", "local", "slurm"]
    config: LauncherConfig
    hydra: DictConfig  # its launcher node decides the kind, so hydra/launcher=... works too
    largest_job: float = 0.0  # bytes, of the jobs checked so far

    @classmethod
    def read(cls, values: Json, hydra: DictConfig) -> "Launch":
        target = hydra.launcher["_target_"].rpartition(".")[2]
        if target not in _KINDS:
            raise InputError(f"Hydra's {target} is not supported. Use launcher=local or slurm.")
        config = parse(LauncherConfig, values, "launcher.")
        if hydra.launcher.get("n_jobs", -1) > 0:
            config = dataclasses.replace(config, workers=hydra.launcher.n_jobs)
        return cls(_KINDS[target], config, hydra)

    def check(self, config: JobConfig, memory: Memory) -> None:
        self.largest_job = max(self.largest_job, memory.needed)
        if self.kind != "slurm":
            check_memory(memory.needed, _memory_here(), memory.what, memory.fix)
            require(config.device != "cuda" or gpu_count(), "device=cuda, but torch sees no GPU.")
        elif self.hydra.launcher.mem_gb:
            fix = f"{memory.fix} Or raise launcher.mem_gb."
            check_memory(memory.needed, self.hydra.launcher.mem_gb * 2**30, memory.what, fix)

    def lanes(self, jobs: int, threads: int | None, device: str) -> tuple[int, int]:
        """How many jobs run at once, and with how many threads each."""
        cores, count = usable_cores(), 1
        if self.kind == "local":
            gpus = gpu_count() if device != "cpu" and shutil.which("nvidia-smi") else 0
            fitting = int(_memory_here() // max(self.largest_job, 1))
            count = self.config.workers or min(gpus or cores // (threads or 1), fitting)
            count = max(1, min(count, jobs))
        return count, threads or max(1, cores // count)


_memory_here = functools.cache(memory_bytes)


@functools.cache
def gpu_count() -> int:
    import torch

    return torch.cuda.device_count()
