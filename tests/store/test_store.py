"""Damage to the store, and the folders and names around it."""

import errno
import random
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import SMALL, SMALL_CNN, gbench, job_folders, rows_of, start, untimed, wait_for, write

from gbench.job.config import Placement
from gbench.runner.execute import execute
from gbench.runner.worker_slot import WorkerSlot


def suggested(text):
    (line,) = [line for line in text.splitlines() if ": gbench " in line]
    return shlex.split(line.rpartition(": gbench ")[2])


@pytest.fixture
def no_worker_process(monkeypatch):
    """Jobs run in this process, which spares each of many commands the import of torch."""

    def ask(slot, spec):
        execute(spec, Placement(slot.root / "jobs" / spec.job_id), [])
        return {"state": "done"}

    monkeypatch.setattr(WorkerSlot, "_ask", ask)


@pytest.mark.parametrize("line", [SMALL, f"{SMALL_CNN} cnn=tiny m=50"], ids=["decoder", "network"])
def test_any_damage_to_any_file_is_repaired_by_the_same_command(line, no_worker_process):
    line += " certify=true,holdout name=x launcher=serial"  # with no worker, no job is locked
    gbench(line)
    shutil.copytree("runs", "whole")
    expected, rng = untimed(rows_of("x")), random.Random(0)
    files = sorted(p for p in Path("runs").glob("[!.]*/**/*") if p.is_file() and p.stat().st_size)
    assert len(files) >= 14
    for path in files:
        content = path.read_bytes()
        for damaged in (None, b"", content[: rng.randrange(len(content))]):
            shutil.rmtree("runs")
            shutil.copytree("whole", "runs")
            path.unlink() if damaged is None else path.write_bytes(damaged)
            gbench(line)
            assert untimed(rows_of("x")) == expected, (path, damaged)
            assert all(file.stat().st_size for file in files), (path, damaged)
            if path.suffix in (".bin", ".safetensors", ".npz"):
                assert gbench("verify x").out.count("verified") == 2


def test_a_certificate_whose_evidence_is_damaged_is_not_shown():
    gbench(f"{SMALL} certify=true")
    (job_folders()[0] / "description.bin").write_bytes(b"")
    assert "description.bin" in gbench("status nnms", status=1).out
    assert rows_of("nnms")[0]["certificate"] == ""


def test_the_suggested_command_makes_lost_weights_even_after_the_store_has_moved():
    gbench(SMALL, "name=-x", "root=first")
    before = untimed(rows_of("-x", "first"))
    Path("first").rename("my store")
    (job_folders("my store")[0] / "weights.safetensors").unlink()
    words = suggested(gbench("status -x 'root=my store'", status=1).out)
    assert words == suggested(gbench("rescore -x 'root=my store'", status=2).err)
    gbench("", *words)
    assert untimed(rows_of("-x", "my store")) == before and not Path("first").exists()
    gbench("rescore -x 'root=my store' delta=0.1 report=false")


def test_a_users_folder_is_never_moved():
    write("project/src/main.py", "print(1)")
    assert "did not write it" in gbench(f"{SMALL} root=project name=src", status=2).err
    assert [path.name for path in Path("project").rglob("*")] == ["src", "main.py"]

    gbench(f"{SMALL} name=x")
    write("runs/x/notes.txt", "mine")
    gbench(f"{SMALL} name=x m=60")
    assert Path("runs/x/notes.txt").exists() and rows_of("x.1")[0]["m"] == "50"


def test_a_command_whose_name_was_taken_points_to_its_own_rows():
    first = start(f"{SMALL} name=x train.steps=8000 m=70")
    wait_for(Path("runs/x/sweep.json").exists)
    gbench("bound name=x report=false")
    output = first.communicate()[0]
    assert first.returncode == 0 and output.rstrip().endswith("runs/x.1/results.csv")
    assert (rows_of("x.1")[0]["m"], rows_of("x")[0]["m"]) == ("70", "1000")


def test_a_sweep_goes_on_when_nobody_reads_its_output():
    command = shlex.join([sys.executable, "-m", "gbench", *SMALL.split(), "seeds=3"])
    subprocess.run(["bash", "-o", "pipefail", "-c", f"{command} | head -1"], check=True)
    assert len(rows_of("nnms")) == 3


def test_a_file_system_without_flock_is_named(monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", refuse)
    assert "does not support flock" in gbench(SMALL, status=2).err
