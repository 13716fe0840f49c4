"""The limits that Linux's control groups, of either version, put on this process.

Slurm, Docker and systemd each put a job in a nested group, and the least limit of that group and
those above it holds.
"""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

MEMBERSHIPS = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


def memory_limit() -> float:
    """Returns the memory that this process may use in bytes, or infinity if there is no limit."""
    files = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = (_numbers(group / name) for group in _groups("memory") for name in files)
    return min((found[0] for found in limits if found), default=math.inf)


def cpu_limit() -> float:
    """Returns the CPU time that this process may use, in cores, or infinity if it has no limit."""
    files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    limits = ([x for name in files for x in _numbers(group / name)] for group in _groups("cpu"))
    return min((found[0] / found[1] for found in limits if len(found) == 2), default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """Yields the folders of this process's cgroup for `controller`, and of those above it.

    In a container only the top one may exist.
    """
    for line in MEMBERSHIPS.read_text().splitlines() if MEMBERSHIPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = PurePosixPath(path.lstrip("/"))
            mount = MOUNT / controller if controllers else MOUNT
            yield from (mount / group for group in (own, *own.parents))


def _numbers(path: Path) -> list[int]:
    """Returns the whole numbers in a file, or none if it cannot be read.

    It skips "max" and -1, which both mean no limit.
    """
    try:
        return [int(word) for word in path.read_text().split() if word.isdecimal()]
    except OSError:
        return []
