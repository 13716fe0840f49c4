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
    """In bytes."""
    files = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = (_numbers(group / name) for group in _groups("memory") for name in files)
    return min((found[0] for found in limits if found), default=math.inf)


def cpu_limit() -> float:
    """In cores: the time allowed in each period, over the period."""
    files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    limits = ([x for name in files for x in _numbers(group / name)] for group in _groups("cpu"))
    return min((found[0] / found[1] for found in limits if len(found) == 2), default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and those above. A container sees only the top one."""
    for line in MEMBERSHIPS.read_text().splitlines() if MEMBERSHIPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = PurePosixPath(path.lstrip("/"))
            mount = MOUNT / controller if controllers else MOUNT
            yield from (mount / group for group in (own, *own.parents))


def _numbers(path: Path) -> list[int]:
    """No limit is written as "max" or -1."""
    try:
        return [int(word) for word in path.read_text().split() if word.isdecimal()]
    except OSError:
        return []
