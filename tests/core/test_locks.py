"""A job's lock holds between nodes, even where flock does not."""

import multiprocessing
import os
import socket
import time
from pathlib import Path

import pytest

from gbench.core.locks import LEASE_S, is_held, leased

LOCK, LEASE = Path("lock"), Path("lock.lease")


def test_another_nodes_lease_holds_until_it_has_not_been_renewed():
    LEASE.write_text("another node")
    with pytest.raises(BlockingIOError), leased(LOCK, 0):
        pass
    os.utime(LEASE, (time.time() - 2 * LEASE_S,) * 2)
    with leased(LOCK, 0):
        assert LEASE.read_text() == socket.gethostname()
    assert not LEASE.exists()


def test_a_lease_that_a_killed_process_left_on_this_node_costs_no_wait():
    LEASE.write_text(socket.gethostname())
    with leased(LOCK, 0), pytest.raises(BlockingIOError), leased(LOCK, 0):
        pass


def test_a_pool_that_a_job_leaves_running_does_not_keep_its_lock():
    with leased(LOCK, 0):
        pool = multiprocessing.get_context("fork").Pool(1)
    with pool:
        assert not is_held(LOCK)
