"""Against a real Slurm: `make test-slurm` starts one."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    EXAMPLES,
    SMALL,
    SMALL_CNN,
    gbench,
    job_folders,
    rows_of,
    start,
    times_trained,
    untimed,
    wait_for,
    write,
)

pytestmark = pytest.mark.slurm
SLURM = "launcher=slurm launcher.mem_gb=1"
ENDLESS = f"{SMALL} {SLURM} train.steps=1e8 name=x"
slow = pytest.mark.skipif("GBENCH_SLOW_SLURM" not in os.environ, reason="set GBENCH_SLOW_SLURM=1")


def run(line, status=0):
    process = start(line)
    output = process.communicate(timeout=600)[0]
    assert process.returncode == status and "Traceback" not in output, output
    return output


def is_training():
    return any("training" in path.read_text() for path in Path("runs").glob("jobs/*/progress"))


def cancel(output):
    subprocess.run(output.split("To cancel: ")[1].split("\n")[0].split(), check=True)


def test_split_arrays_give_the_serial_numbers_and_skip_finished_jobs():
    line = f"{SMALL} decoder.T=1,2 seeds=3"
    gbench(f"{line} root=serial")
    gbench(f"{SMALL} decoder.T=1 root='my runs'")
    output = run(f"{line} {SLURM} launcher.max_array=4 root='my runs'")
    assert len(output.split("Submitted 5 jobs to Slurm as ")[1].split(".")[0].split()) == 2
    assert untimed(rows_of("nnms-T", "my runs")) == untimed(rows_of("nnms-T", "serial"))
    assert "Submitted" not in run(f"{line} {SLURM} root='my runs'")


def test_ctrl_c_leaves_jobs_running_and_scancel_saves_a_checkpoint():
    process = start(f"{ENDLESS} seeds=2 launcher.array_parallelism=1")
    wait_for(is_training)
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate()[0]
    assert process.returncode == 130 and "2 jobs queued or running" in output
    assert "0 done, 1 running, 1 queued, 0 failed" in gbench("status x").out
    assert "Submitted" not in run(f"{ENDLESS} seeds=2 launcher.wait=false")
    cancel(output)
    wait_for(lambda: not subprocess.check_output(["squeue", "--noheader"]))
    assert "cancelled" in gbench("status x", status=1).out
    assert len(list(Path("runs").glob("jobs/*/checkpoint.safetensors"))) == 1


def test_a_refused_submission_is_one_message():
    assert "partition" in run(f"{SMALL} {SLURM} launcher.partition=absent", status=2)


def resumes():
    return "Resuming" in (job_folders()[0] / "log").read_text()


@slow
def test_a_time_out_requeues_and_resumes():
    output = run(f"{ENDLESS} launcher.time_min=3 launcher.wait=false checkpoint_s=1e6")
    wait_for(is_training)
    wait_for(resumes, 600)
    cancel(output)
    assert times_trained(job_folders()[0]) == 2


@slow
def test_pre_emption_requeues_and_resumes():
    output = run(f"{ENDLESS} launcher.cpus=4 threads=1 launcher.wait=false checkpoint_s=1e6")
    wait_for(is_training)
    subprocess.run(["sbatch", "-p", "high", "-c", "4", "--wrap", "sleep 2"], check=True)
    wait_for(resumes, 600)
    cancel(output)
    assert times_trained(job_folders()[0]) == 2


def described(output):
    job = output.split("To cancel: scancel ")[1].split()[0]
    return subprocess.check_output(["scontrol", "show", "job", job], text=True)


def test_names_memory_and_requeue_reach_slurm():
    names = "launcher.account=12345 launcher.partition=main,high"
    memory = "launcher.mem_gb=null launcher.mem_per_cpu=2G"
    extra = "+hydra.launcher.additional_parameters.nice=7"
    output = run(f"{ENDLESS} {names} {memory} {extra} launcher.wait=false")
    job = described(output)
    cancel(output)
    for part in ("Account=12345", "MinMemoryCPU=2G", "Nice=7", "Requeue=1"):
        assert part in job


def test_a_percent_sign_in_the_root(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(Path("cache").absolute()))
    run(f"{SMALL_CNN} cnn=tiny {SLURM} root=100%j name=x")
    assert len(rows_of("x", "100%j")) == 1


def test_a_hidden_partition_and_squeue_variables_hide_no_job(monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "high")
    held = "+hydra.launcher.additional_parameters.hold=true"
    line = f"{ENDLESS} launcher.partition=unseen {held} launcher.wait=false"
    output = run(line)
    try:
        assert "1 queued" in gbench("status x").out and "Submitted" not in run(line)
    finally:
        cancel(output)


def test_submitting_from_inside_an_allocation():
    words = [sys.executable, "-m", "gbench", *SMALL.split(), *SLURM.split()]
    outer = ["sbatch", "--wait", "--cpus-per-task=2", "--mem-per-cpu=300M", "--output=outer.txt"]
    status = subprocess.run([*outer, "--wrap", shlex.join(words)], timeout=600).returncode
    assert status == 0 and len(rows_of("nnms")) == 1, Path("outer.txt").read_text()


def test_a_partial_submission_says_what_was_submitted(monkeypatch):
    once = f"[ -e used ] && echo over the limit >&2 && exit 1; touch used; {shutil.which('sbatch')}"
    write("bin/sbatch", f'#!/bin/sh\n{once} "$@"')
    Path("bin/sbatch").chmod(0o755)
    line = f"{SMALL} {SLURM} seeds=3 launcher.max_array=2"
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(Path("bin").absolute()), prepend=":")
        output = run(line, status=2)
    assert "Submitted 2 of 3 jobs" in output and "over the limit" in output
    assert "Submitted 1 job to" in run(line) and len(rows_of("nnms")) == 3


def test_a_reserved_gpu_that_torch_cannot_use_fails_the_job(monkeypatch):
    # This Slurm has no GPU to reserve, so the request is taken out on its way there.
    strip = 'sed -i /gpus-per-node/d "$1"'
    write("bin/sbatch", f'#!/bin/sh\n{strip}; {shutil.which("sbatch")} "$@"')
    Path("bin/sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=":")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    output = run(f"{SMALL} {SLURM} launcher.gpus=1 backend=torch", 1)
    assert "reserved a GPU, but torch sees no GPU" in output


def test_rescoring_and_a_users_component():
    gbench(f"{SMALL} decoder=damped root=serial delta=0.1 --config-dir {EXAMPLES}")
    run(f"{SMALL} {SLURM} decoder=damped --config-dir {EXAMPLES}")
    assert "Submitted" in run(f"rescore damped delta=0.1 report=false {SLURM}")
    assert untimed(rows_of("damped")) == untimed(rows_of("damped", "serial"))


def test_reproduce_submits_both_tasks_as_one_array():
    output = run(f"reproduce T cnn-3 scale=smoke seeds=1 {SLURM} launcher.mem_gb=2")
    assert output.count("Submitted") == 1 and "Submitted 6 jobs" in output
    assert "decoder-2b" in output and Path("runs/report/figures/cnn-3.pdf").exists()
