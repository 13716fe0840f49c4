"""The operating system's file locks, which end with their process however it ends."""

import contextlib
import errno
import fcntl
import math
import os
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from gbench.errors import InputError

LEASE_S = 120
_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextlib.contextmanager
def locked(path: Path, wait_s: float = math.inf) -> Iterator[None]:
    """Holds an exclusive flock on the file `path`, which it makes with its folders if need be.

    It raises BlockingIOError if the lock is still taken after `wait_s` seconds, and InputError if
    the file system has no flock.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        deadline = time.monotonic() + wait_s
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.02)
            except OSError as error:
                if error.errno not in _UNSUPPORTED:
                    raise
                raise InputError(
                    f"The file system of {path.parent} does not support flock "
                    f"({os.strerror(error.errno or 0)}), which keeps two processes from running "
                    "one job. Set root= to a folder on another file system, or ask for it to be "
                    "mounted with flock."
                ) from error
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing would leave it held by any forked child


def is_held(path: Path) -> bool:
    """Whether some process holds the lock at `path`."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:  # no such lock, or a store on which nothing can be running
        return False
    return False


@contextlib.contextmanager
def leased(path: Path, wait_s: float) -> Iterator[None]:
    """Holds the lock at `path` against other nodes too, or raises BlockingIOError.

    On BeeGFS, or on Lustre with `localflock`, flock holds on one node only. So the holder also
    makes a file with its node's name, and touches it now and then. One that has not been touched
    for `LEASE_S` is a dead process's. A process that finds its lease taken ends at once.
    """
    lease, node, done = path.with_suffix(".lease"), socket.gethostname(), threading.Event()

    def renew() -> None:
        while not done.wait(LEASE_S / 12):
            with contextlib.suppress(OSError):  # a file server may be away for a moment
                if lease.read_text() != node:
                    os._exit(1)
                os.utime(lease)

    with locked(path, wait_s):
        with contextlib.suppress(FileNotFoundError):
            touched = lease.stat().st_mtime
            path.touch()  # which gives the time by the file server's clock
            if lease.read_text() == node or path.stat().st_mtime - touched > LEASE_S:
                lease.unlink()
        try:
            with lease.open("x") as file:
                file.write(node)
        except FileExistsError:
            raise BlockingIOError from None
        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            done.set()
            lease.unlink(missing_ok=True)
