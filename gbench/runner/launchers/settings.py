"""Where a command's jobs will run, and whether they fit there."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from gbench.core.files import Json
from gbench.core.limits import check_memory, memory_bytes, thread_limit, usable_cores
from gbench.core.settings import Count, Settings, parse
from gbench.errors import InputError, require
from gbench.job.config import Memory
from gbench.runner.launchers.gpus import Gpus, has_driver, local_gpus
from gbench.store.job_spec import JobSpec

LAUNCHER_ADVICE = (
    "Use launcher=serial, local or slurm, and launcher.workers for the number of jobs at once. "
    "In a launcher file of your own, start from one of them, as with `defaults: [local, _self_]`."
)


class LauncherSettings(Settings):
    """The config's keys under `launcher`. Those for Slurm reach it through `hydra.launcher`."""

    workers: Count | None = 1  # None: one for each GPU or core
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    time_min: Count = 1
    mem_gb: Count | None = None
    mem_per_cpu: str | None = None
    cpus: Count = 1
    gpus: Annotated[int, Field(ge=0)] = 0
    array_parallelism: Count = 1
    max_array: Count = 1000
    requeues: Annotated[int, Field(ge=0)] = 0
    wait: bool = True


@dataclass
class Launch:
    """Where a command's jobs run, here or on Slurm, with the needs of the jobs checked so far."""

    settings: LauncherSettings
    hydra: Json  # `hydra.launcher`, which holds Slurm's parameters
    largest_job: float = 0.0  # the most memory that a checked job needs, in bytes
    devices: dict[tuple[str, str], str] = field(default_factory=dict)  # wanted, by job key

    @classmethod
    def read(cls, values: Json, hydra: Json) -> "Launch":
        """Checks the config's `launcher` (`values`) and `hydra.launcher`, and builds a launch."""
        require("kind" not in values, f"launcher.kind chooses nothing. {LAUNCHER_ADVICE}")
        launch = cls(parse(LauncherSettings, values, "launcher."), hydra)
        if not launch.is_slurm:
            name = hydra["_target_"].rpartition(".")[2]
            require(name == "BasicLauncher", f"Hydra's {name} is not supported. {LAUNCHER_ADVICE}")
            if for_slurm := values.keys() - {"workers"}:  # or its jobs would run here instead
                raise InputError(
                    f"launcher.{min(for_slurm)} is a setting of Slurm, which this launcher does "
                    "not use. Start its file with `defaults: [slurm, _self_]`."
                )
        require(
            not (hydra.get("mem_gb") and (hydra.get("mem_per_cpu") or hydra.get("mem_per_gpu"))),
            "Slurm takes memory for the job or for each CPU or GPU, not both. Add "
            "launcher.mem_gb=null.",
        )
        if launch.is_slurm:
            require(
                60 * hydra["timeout_min"] > (delay := hydra["signal_delay_s"]),
                f"Slurm tells a job to save and stop {delay} seconds before its limit, which "
                "leaves this one no time to work. Raise launcher.time_min.",
            )
        return launch

    @property
    def is_slurm(self) -> bool:
        """Whether jobs go to Slurm. Otherwise `settings.workers` run them on this machine."""
        return bool(self.hydra["_target_"].endswith(".SlurmLauncher"))

    @property
    def reserves_gpu(self) -> bool:
        extra = self.hydra.get("additional_parameters") or {}
        asked = [self.hydra.get(key) for key in ("gpus_per_node", "gpus_per_task")]
        asked += [value for key, value in extra.items() if key.startswith("gpus")]
        resources = f"{self.hydra.get('gres')} {extra.get('gres')}"
        return self.is_slurm and (any(asked) or "gpu" in resources)

    @property
    def allowed_s(self) -> float:
        """The seconds that Slurm gives a job, over all its requeues."""
        return float(60 * self.hydra["timeout_min"] * (1 + self.hydra["max_num_timeout"]))

    def gpus_for(self, specs: Sequence[JobSpec]) -> Gpus:
        """Returns this machine's GPUs, or none if no job wants one or the jobs go to Slurm.

        It knows what a job wants from `check`, and takes an unchecked job to want the CPU.
        """
        wanted = set(map(self._wanted, specs))
        is_asked = "cuda" in wanted or ("auto" in wanted and has_driver())
        return local_gpus() if is_asked and not self.is_slurm else Gpus([])

    def by_device(self, specs: Sequence[JobSpec]) -> tuple[list[JobSpec], list[JobSpec]]:
        """Returns the jobs that will run on CPUs, and then those that will run on GPUs.

        A job gets a GPU if `check` noted "cuda" or "auto" for it, and one is usable or reserved.
        """
        if not (self.reserves_gpu or self.gpus_for(specs).usable):
            return list(specs), []
        on_cpu = [spec for spec in specs if self._wanted(spec) == "cpu"]
        return on_cpu, [spec for spec in specs if self._wanted(spec) != "cpu"]

    def _wanted(self, spec: JobSpec) -> str:
        return self.devices.get(spec.key, "cpu")

    def check(self, spec: JobSpec, device: str, memory: Memory) -> None:
        """Notes the `device` and the `memory` that a job wants, and refuses it if it cannot run.

        A local job must fit in this machine's memory, and needs a working GPU for "cuda". On Slurm,
        only the memory is checked, against any amount that the launcher asks for.
        """
        self.largest_job = max(self.largest_job, memory.needed)
        self.devices[spec.key] = device
        if not self.is_slurm:
            check_memory(memory.needed, _memory_here(), memory.what, memory.fix)
            if device == "cuda" and not local_gpus().usable:
                raise InputError(f"device=cuda, but {local_gpus().fault} Or use device=cpu.")
        elif granted := self._granted_bytes():
            fix = f"{memory.fix} Or ask Slurm for more, with launcher.mem_gb."
            check_memory(memory.needed, granted, memory.what, fix)

    def _granted_bytes(self) -> float:
        if each := re.fullmatch(r"(\d+)([KMGT]?)B?", str(self.hydra.get("mem_per_cpu")).upper()):
            size = int(each[1]) * 1024 ** (1 + "KMGT".index(each[2] or "M"))
            return float(size * (self.hydra["cpus_per_task"] or 1))
        return float((self.hydra["mem_gb"] or 0) * 2**30)

    def slots(self, jobs: int, threads: int | None, gpus: int = 0) -> tuple[int, int]:
        """Returns how many jobs run at once, and how many threads each gets.

        Args:
            jobs: The number of jobs to run.
            threads: The threads that each job asks for, or None to share the cores out.
            gpus: The number of GPUs that they run on, or 0 for the CPU.
        """
        if self.is_slurm:
            arrays = -(-jobs // self.settings.max_array)
            at_once = min(jobs, arrays * self.hydra["array_parallelism"])
            return at_once, threads or self.hydra["cpus_per_task"] or 1
        cores, count = usable_cores(), self.settings.workers
        if count is None:
            fitting = int(_memory_here() // max(self.largest_job, 1))
            count = min(gpus or cores // (threads or 1), fitting)
        count = max(1, min(count, jobs))
        return count, threads or max(1, int(min(cores // count, thread_limit())))


_memory_here = functools.cache(memory_bytes)
