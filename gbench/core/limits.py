"""The sizes that gbench refuses, and the resources that this process may use."""

import math
import os

import psutil

from gbench.core import cgroups
from gbench.errors import require

MAX_BLOCK_LENGTH = 131_072
MAX_CHECKS = 131_072
MAX_EDGES = 4_194_304
MAX_ITERATIONS = 1_000
MAX_LAYERS = 1_000
MAX_STEPS = 10**9
MAX_FRAMES = 10**13
MAX_TRIALS = 1000  # of one search
MAX_SHORT_CODE = 1024  # the n up to which light checks are searched for
MAX_JOBS = 10_000
MAX_CODE_FILE_BYTES = 256 * 2**20
MAX_LLR = 1e4
MAX_OSD_WORK = 10**8  # operations for one frame
MAX_NEAR_COPIES = 100_000  # samples that are all compared with each other


def check_code_size(n: int, checks: int = 0, edges: int = 0) -> None:
    """Refuses a code with too many bits `n`, parity checks, or edges in its Tanner graph."""
    require(n <= MAX_BLOCK_LENGTH, f"n = {n:,} is above the limit of {MAX_BLOCK_LENGTH:,}.")
    require(checks <= MAX_CHECKS, f"{checks:,} checks are above the limit of {MAX_CHECKS:,}.")
    require(edges <= MAX_EDGES, f"{edges:,} edges are above the limit of {MAX_EDGES:,}.")


def memory_bytes() -> int:
    """Returns the total physical memory in bytes, or this process's cgroup limit if less."""
    return int(min(psutil.virtual_memory().total, cgroups.memory_limit()))


def check_memory(needed: float, available: float, what: str, fix: str) -> None:
    """Raises InputError if more bytes are needed than are available.

    The message starts with `what`, which names the work, and ends with the sentence `fix`.
    """
    require(
        needed <= available,
        f"{what} needs about {needed / 2**30:,.1f} GiB of memory, and "
        f"{available / 2**30:,.1f} GiB are available. {fix}",
    )


def usable_cores() -> int:
    """Counts the cores that this process may run on, capped by its quota of CPU time."""
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    return max(1, int(min(cores or 1, cgroups.cpu_limit())))


def thread_limit() -> float:
    """Returns the first number in OMP_NUM_THREADS, or infinity if it sets no limit."""
    first = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return int(first) if first.isdecimal() and int(first) else math.inf
