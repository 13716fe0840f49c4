"""Which device, and how many cores, a job gets on machines that are mocked."""

import math
import subprocess
import sys
import warnings

import pytest
import torch
from simulated_cuda import GPU, simulated_cuda
from support import EXAMPLES, SMALL, SMALL_CNN, decoder_of, gbench, run_here, tanner, write

from gbench.core import cgroups, limits
from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.decoders.backends import kernels_for
from gbench.decoding.measure import _frames_at_once
from gbench.errors import InputError
from gbench.job import devices
from gbench.runner.launchers import gpus, local, settings
from gbench.runner.planning.plan import plan_sweep
from gbench.simd import cache

USERS = f"--config-dir {EXAMPLES}"
NO_CODE = "CUDA error: no kernel image is available for execution on the device\nMore advice."


@pytest.fixture
def machine(monkeypatch):
    """Eight cores, and whichever GPUs it is called with."""
    monkeypatch.setattr(settings, "usable_cores", lambda: 8)
    monkeypatch.setattr(settings, "_memory_here", lambda: 2**40)
    monkeypatch.setattr(settings, "has_driver", lambda: True)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return lambda *found: monkeypatch.setattr(settings, "local_gpus", lambda: gpus.Gpus(*found))


def plan(line):
    return " ".join(gbench(f"plan {line}").out.split())


def old_card(func, args, kwargs):
    raise torch.AcceleratorError(NO_CODE)


@pytest.mark.parametrize(
    ("line", "device"),
    [
        (SMALL, "cpu"),
        (f"{SMALL} backend=fused", "cpu"),
        (f"{SMALL} backend=torch", "cuda"),
        (f"{SMALL} decoder=damped {USERS}", "cuda"),
        (f"{SMALL} device=cuda", "cuda"),
    ],
)
def test_auto_keeps_compiled_decoders_on_the_cpu(line, device, monkeypatch):
    with simulated_cuda(monkeypatch):
        (row,) = run_here(f"{line} train.steps=2 decoder.T=2 seeds=1")
    assert row["device"] == device


def test_a_gpu_has_the_cpus_test_frames_whatever_t(monkeypatch):
    line = f"{SMALL} decoder=minsum decoder.T=1,3 test.frames=1500 seeds=1 backend=torch"
    expected = run_here(f"{line} device=cpu", "cpu")
    with simulated_cuda(monkeypatch):
        found = run_here(f"{line} device=cuda", "gpu")
    assert [row["test_error"] for row in found] == [row["test_error"] for row in expected]


def test_a_card_that_torch_has_no_code_for_is_never_chosen(monkeypatch):
    with simulated_cuda(monkeypatch, old_card):
        assert torch.cuda.is_available() and devices.use_device("auto").type == "cpu"
        for wanted, needs_gpu in (("cuda", False), ("auto", True)):
            with pytest.raises(InputError, match=r"GPU 0\. It says: CUDA error: no kernel image"):
                devices.use_device(wanted, 0, needs_gpu)


def test_a_worker_does_not_try_a_gpu_that_its_launcher_has_ruled_out(monkeypatch):
    with simulated_cuda(monkeypatch):
        assert [devices.use_device("auto", gpu).type for gpu in (0, None)] == ["cuda", "cpu"]


def test_an_old_driver_is_named(monkeypatch):
    def is_available():
        warnings.warn("The NVIDIA driver on your system is too old.", stacklevel=1)
        return False

    monkeypatch.setattr(torch.cuda, "is_available", is_available)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    assert "driver on your system is too old" in devices.fault_of(0)


def test_the_launchers_own_trial_agrees_with_this_process():
    found = gpus.local_gpus()
    assert found.fault == next(filter(None, devices.faults()), "")
    assert bool(found.usable) != all(devices.faults())


def test_the_reason_for_passing_over_a_gpu_is_shown_once(machine):
    machine([], "torch cannot compute on GPU 0.")
    ran = gbench(f"{SMALL_CNN} m=64 train.epochs=1 seeds=2 report=false")
    assert " ".join((ran.out + ran.err).split()).count("torch cannot compute on GPU 0.") == 1
    assert "cannot compute" in gbench(f"plan {SMALL_CNN} device=cuda", status=2).err
    assert "GPU" not in plan(SMALL)


def test_compiled_decoders_get_every_core_and_the_others_every_usable_gpu(machine, monkeypatch):
    machine([1, 3], "torch cannot compute on GPU 0.")
    line, slots = f"decoder=nnms,damped seeds=8 launcher=local {USERS}", []

    def run(slot, specs):
        slots.append((specs[0].point["decoder"], len(specs), slot.gpu, slot.threads))
        return True

    monkeypatch.setattr(local.WorkerSlot, "run", run)
    gbench(f"{line} report=false", status=1)
    assert slots[:8] == [("nnms", 8, None, 1)] * 8
    assert sorted(slots[8:]) == [("damped", 8, 1, 4), ("damped", 8, 3, 4)]
    said = plan(line)
    assert "8 at a time, each on 1 core" in said and "8 more jobs will run on GPUs, 2 at" in said


def test_a_reserved_gpu_gets_no_cpus_time_as_its_estimate():
    network, decoder = (plan(f"{x} launcher=slurm launcher.gpus=1") for x in (SMALL_CNN, SMALL))
    assert "Estimated time" not in network and "no estimate of the time on a GPU" in network
    assert "Estimated time" in decoder and "leave the reserved GPU idle" in decoder


@pytest.mark.parametrize("extra", ["decoder.share=degree", "decoder.bits=5", "decoder=nbp"])
def test_the_gpu_kernel_is_refused_for_what_it_cannot_run(extra, machine):
    machine([0])
    gbench("plan backend=fused device=cuda")
    assert "no fused GPU" in gbench(f"plan backend=fused device=cuda {extra}", status=2).err


def test_the_gpu_kernel_names_what_triton_lacks(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    monkeypatch.delenv("CC", raising=False)
    with pytest.raises(InputError, match="a C compiler"):
        kernels_for(tanner(), decoder_of(tanner(), "nnms").config, "fused", "cuda")


def test_the_gpu_kernel_gets_batches_that_fill_it(monkeypatch):
    code = CodeSpec.named("nr", k=8448, n=25344).code
    monkeypatch.setattr("gbench.decoding.decoders.backends.require_triton", lambda: None)
    monkeypatch.setattr("gbench.decoding.decoders.backends.GpuKernels", lambda *_: object())
    with simulated_cuda(monkeypatch):
        eager, fused = (
            _frames_at_once(decoder_of(code, "minsum", backend=backend).to(GPU), code, GPU, False)
            for backend in ("torch", "fused")
        )
    assert eager < 30 and 1000 < fused <= 2**30 / (2 * 4 * code.edges)


@pytest.mark.parametrize(
    ("value", "serial", "side_by_side"),
    [("2", 2, 2), ("3,1", 3, 3), (" 64 ", 8, 4), ("", 8, 4), ("0", 8, 4), ("many", 8, 4)],
)
def test_omp_num_threads_limits_each_worker(value, serial, side_by_side, machine, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    one, many = (plan_sweep([f"launcher={name}"]).launch for name in ("serial", "local"))
    assert one.slots(5, None) == (1, serial) and many.slots(2, None) == (2, side_by_side)
    assert one.slots(5, 6) == (1, 6)


JOB = "system.slice/slurmstepd.scope/job_7"
VERSION_2 = {
    "memory.max": "max",
    f"{JOB}/memory.max": 2**30,
    f"{JOB}/step_0/memory.max": "max",
    f"{JOB}/step_0/cpu.max": "max 100000",
    "system.slice/cpu.max": "150000 100000",
    "other.slice/memory.max": 1,
}
VERSION_1 = {
    "memory/memory.limit_in_bytes": 9223372036854771712,
    "memory/slurm/job_7/memory.limit_in_bytes": 2**30,
    "cpu/cpu.cfs_quota_us": -1,
    "cpu/cpu.cfs_period_us": 100000,
    "cpu/slurm/cpu.cfs_quota_us": 75000,
    "cpu/slurm/cpu.cfs_period_us": 50000,
}


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        (f"0::/{JOB}/step_0", VERSION_2),
        ("4:memory:/slurm/job_7/step_0\n2:cpuacct,cpu:/slurm\n1:cpuset:/x\n0::/", VERSION_1),
        ("0::/docker/unseen", {"memory.max": 2**30, "cpu.max": "150000 100000"}),
    ],
)
def test_the_least_limit_of_a_nested_cgroup_holds(memberships, files, tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path / "mount")
    monkeypatch.setattr(cgroups, "MEMBERSHIPS", tmp_path / "cgroup")
    assert cgroups.memory_limit() == cgroups.cpu_limit() == math.inf
    write("cgroup", f"{memberships}\n")
    for name, value in files.items():
        write(f"mount/{name}", f"{value}\n")
    assert (limits.memory_bytes(), cgroups.cpu_limit(), limits.usable_cores()) == (2**30, 1.5, 1)


def test_the_estimate_includes_compiling_until_the_kernels_are_kept(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "cache_folder", lambda sources: tmp_path / sources.parent.name)
    assert "includes compiling" in gbench(f"plan {SMALL}").out
    assert "includes compiling" not in gbench("plan cnn=mlp").out
    write(tmp_path / "decoding/some_cpu/some_folder/kernel.nbc", "")
    assert "includes compiling" not in gbench(f"plan {SMALL}").out
    assert "includes compiling" in gbench("plan cnn=conv").out


def test_the_server_of_workers_leaves_the_gpu_alone():
    """CUDA does not work in the fork of a process that has used it, even to count its devices."""
    script = (
        "import torch\n"
        "for name in 'is_available', 'device_count', 'init', '_lazy_init':\n"
        "    setattr(torch.cuda, name, lambda *_: exit(3))\n"
        "from gbench.runner import worker\n"
        "worker._import_jobs()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
