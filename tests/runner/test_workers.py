"""Workers are forks of one server, and get the command's directory, variables and threads."""

import os
from pathlib import Path

import pytest
from support import SMALL, SMALL_CNN, gbench, rows_of, write

from gbench.core import forking
from gbench.runner import workers

MEASURE = """
    import os

    import threadpoolctl
    import torch

    def seen(subject):
        pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        assert pools == {torch.get_num_threads()}
        return 10 * int(os.environ["GBENCH_X"]) + torch.get_num_threads()
    """


def test_each_command_gives_its_workers_its_own_setting(monkeypatch):
    servers = set()
    for number in (1, 2):
        (folder := Path(str(number))).mkdir()
        monkeypatch.chdir(folder)
        monkeypatch.setenv("GBENCH_X", str(number))
        write("mine/measure/seen.yaml", "_target_: own.seen")
        write("mine/measure/own.py", MEASURE)
        gbench(f"{SMALL_CNN} threads={number} name=x measures=seen --config-dir mine")
        assert float(rows_of("x")[0]["measure_seen"]) == 11 * number
        servers.add(workers.start_server())
    assert len(servers) == 1


def test_a_dead_server_is_replaced_and_so_is_one_with_other_variables(monkeypatch):
    (first := workers.start_server()).process.kill()
    first.process.wait()
    gbench(f"{SMALL} name=x")
    second = workers.start_server()
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    assert len({first, second, workers.start_server()}) == 3
    assert second.process.wait(60) == 0


def test_a_server_that_cannot_start_fails_the_jobs_and_says_how(monkeypatch):
    write("broken/threadpoolctl.py", "raise SystemExit(9)")
    monkeypatch.setenv("PYTHONPATH", str(Path("broken").resolve()))
    assert "exit status 9" in gbench(f"{SMALL} name=x", status=1).out


def test_calls_side_by_side_keep_their_order_and_their_errors(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr(forking, "usable_cores", lambda: 2)
    found = forking.side_by_side([lambda i=i: (i, os.getpid()) for i in range(5)])
    assert [i for i, _ in found] == [0, 1, 2, 3, 4] and os.getpid() not in dict(found).values()
    with pytest.raises(ZeroDivisionError):
        forking.side_by_side([lambda: 1 / 0] * 4)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("with multiprocessing.Pool(1) as pool: pool.apply_async(time.sleep, [999])", 0),
        ("raise BlockingIOError(11, 'no more processes')", 1),
        ("threading.Thread(target=time.sleep, args=[999]).start(); raise SystemExit", 1),
    ],
    ids=["a pool", "EAGAIN", "a thread left behind"],
)
def test_a_users_processes_and_threads_cannot_hang_the_command(body, status):
    write("mine/measure/own.yaml", "_target_: own.measure")
    head = "import multiprocessing, threading, time\n"
    write("mine/measure/own.py", f"{head}def measure(subject):\n    {body}\n    return 1")
    gbench(f"{SMALL_CNN} name=x measures=own --config-dir mine", status=status)
