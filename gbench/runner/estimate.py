"""How long jobs will take: their operation counts, at the speed that this machine shows."""

import functools
import math
import statistics
import timeit
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from gbench.core.words import counted
from gbench.job.config import Work
from gbench.runner.launchers.settings import Launch
from gbench.simd.cache import is_compiled
from gbench.store.folder import JobFolder
from gbench.store.job_spec import JobSpec

_DAY_S = 86_400
_START_S = 2.0  # the time that the workers take to start
_COMPILING_S = 10.0  # for the kernels of a first job
_UNITS = (("years", 365 * _DAY_S), ("days", _DAY_S), ("hours", 3600), ("minutes", 60))


def _seconds(work: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=100))


@functools.cache
def slowness() -> float:
    """Measures how many times slower a core is here than the one that `Work` assumes.

    Machines differ much more in plain code than in matrix products, and a job is a mix of both.
    These products are too small for BLAS to use threads.
    """
    a, b, product = np.ones((3, 16, 64, 64), np.float32)
    products = _seconds(lambda: np.matmul(a, b, out=product)) / (16 * 2 * 64**3 / 100e9)
    plain = _seconds(lambda: sum(len(str(i)) for i in range(5000))) / 2e-4
    return math.sqrt(products * plain)


def duration(seconds: float) -> str:
    """Writes a time in the unit that suits it, to two digits.

    >>> duration(7), duration(4000), duration(4e8)
    ('7 seconds', '67 minutes', '13 years')
    """
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), ("seconds", 1))
    return f"{float(f'{max(seconds / size, 1):.2g}'):,g} {unit}"


def job_seconds(work: Work, threads: int) -> float:
    """Estimates the seconds that a job's `work` takes on this CPU with this many threads.

    Only the divisible work speeds up, by threads**0.75.
    """
    return (work.divisible_s / math.pow(threads, 0.75) + work.serial_s) * slowness()


def work_of(root: Path, spec: JobSpec) -> Work:
    """Returns a job's estimated time on a fast core. `root` is the store that holds its folder."""
    return spec.typed_config().work(JobFolder.of(root, spec).path)


def forecast(root: Path, launch: Launch, untrained: Iterable[JobSpec]) -> Iterator[str]:
    """Yields lines on how long the `untrained` jobs will take to train and score, and any warnings.

    The time is for the jobs that `launch` puts on CPUs; those on GPUs are only counted. Jobs with
    one job id count once. `root` is the store that holds their folders.
    """
    specs = list({spec.job_id: spec for spec in untrained}.values())
    on_cpu, on_gpu = launch.by_device(specs)
    gpus = launch.gpus_for(specs)
    if gpus.fault:
        outcome = "A GPU is left out" if gpus.usable else "Jobs will use the CPU"
        yield f"{outcome}, since {gpus.fault}"
    if on_cpu:
        works = [work_of(root, spec) for spec in on_cpu]
        yield from _on_cpus(works, on_cpu[0].config["threads"], launch)
    if on_cpu and launch.reserves_gpu:
        yield (
            f"{counted(len(on_cpu), 'job')} will run on the CPU and leave the reserved GPU idle. "
            "Built-in decoders have their fastest kernels there, so run them with launcher.gpus=0."
        )
    if on_gpu:
        at_once, _ = launch.slots(len(on_gpu), None, len(gpus.usable))
        yield (
            f"{counted(len(on_gpu), 'more job' if on_cpu else 'job')} will run on GPUs, {at_once} "
            "at a time. gbench has no estimate of the time on a GPU."
        )


def _on_cpus(works: Sequence[Work], threads: int | None, launch: Launch) -> Iterator[str]:
    at_once, threads = launch.slots(len(works), threads)
    times = [job_seconds(work, threads) for work in works]
    longest = max(times)
    is_first = not all(map(is_compiled, {work.kernels for work in works if work.kernels}))
    total = (_START_S + is_first * _COMPILING_S) * slowness() + max(longest, sum(times) / at_once)
    cores = f"{at_once} at a time, each on {counted(threads, 'core')}"
    where = "like this machine's, once Slurm starts them" if launch.is_slurm else "here"
    may_end_early = any(work.may_end_early for work in works)
    caveat = " Jobs that reach train.stop_loss will end sooner." if may_end_early else ""
    caveat += " That includes compiling, which later runs skip." if is_first else ""
    yield f"Estimated time: about {duration(total)}, with {cores} {where}.{caveat}"
    work = works[times.index(longest)]
    if total > _DAY_S:
        more = "launcher=local or slurm" if launch.settings.workers == 1 else "launcher=slurm"
        yield (
            f"WARNING: THAT IS MORE THAN A DAY. The longest job alone takes {duration(longest)}. "
            f"To shorten it, {work.fix}; {'or use a GPU; ' if work.gains_from_gpu else ''}"
            "or run more jobs at once with "
            f"{'launcher.array_parallelism' if launch.is_slurm else more}."
        )
    if launch.is_slurm and (late := sum(t > launch.allowed_s for t in times)):
        yield (
            f"WARNING: {late} of {len(times)} jobs cannot finish. The longest needs about "
            f"{duration(longest)}, and launcher.time_min with launcher.requeues allows "
            f"{duration(launch.allowed_s)}. Raise those, or launcher.cpus"
            f"{', or set launcher.gpus=1' if work.gains_from_gpu else ''}."
        )
