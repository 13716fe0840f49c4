"""Chooses a job's device, and sets torch up for it."""

import logging
import os
import platform
import warnings

import torch

from gbench.errors import InputError
from gbench.training import cross_check
from gbench.training.precision import allow_tf32

log = logging.getLogger(__name__)


def use_device(wanted: str, gpu: int | None = 0, needs_gpu: bool = False) -> torch.device:
    """Returns the device for a job, or raises InputError if a GPU that it must use is unusable.

    With no `gpu` it is always the CPU. On a GPU, it makes that torch's current one, asks for
    deterministic algorithms and switches TF32 off, for the whole process.

    Args:
        wanted: "cpu", "cuda" or "auto", which falls back on the CPU.
        gpu: The index of the GPU to try, or None if the launcher has found none.
        needs_gpu: Whether "auto" must fail, and not fall back, if that GPU is unusable.
    """
    if wanted == "cpu" or gpu is None:
        return torch.device("cpu")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    if fault := fault_of(gpu):
        if wanted == "auto" and not needs_gpu:
            log.info("This job uses no GPU: %s", fault)
            return torch.device("cpu")
        asker = "device=cuda" if wanted == "cuda" else "The launcher reserved a GPU"
        raise InputError(f"{asker}, but {fault} Or use device=cpu.")
    torch.use_deterministic_algorithms(True, warn_only=True)
    # That mode would also fill each new tensor, and so write it twice.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    allow_tf32(False)
    cross_check.passed.clear()  # the job before may have run other kernels
    device = torch.device("cuda", gpu)
    torch.cuda.set_device(device)
    return device


def faults() -> list[str]:
    """Returns, for each visible GPU, why torch cannot compute on it, or "" if it can.

    With no GPU, its one entry says why there is none.
    """
    return [fault_of(0), *map(fault_of, range(1, torch.cuda.device_count()))]


def fault_of(gpu: int) -> str:
    """Says why torch cannot compute on the GPU with this index and what to do, or "" if it can.

    Only a trial tells: torch calls a card available even if it has no code for it.
    """
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            return f"torch sees no GPU. {_cause(caught)}"
        try:
            ones = torch.ones(1, 1, 2, 2, device=torch.device("cuda", gpu))
            torch.conv2d(ones @ ones, ones).item()
        except RuntimeError as error:
            said = str(error).strip().splitlines()[0].rstrip(".")
            return (
                f"torch {torch.__version__} cannot compute on GPU {gpu}. It says: {said}. If the "
                "card is not busy, install a build of torch that supports it."
            )
    return ""


def _cause(caught: list[warnings.WarningMessage]) -> str:
    if torch.version.cuda is None:
        return f"torch {torch.__version__} was built without CUDA: install a CUDA build."
    if caught:
        said = " ".join(str(caught[0].message).split())[:300]
        return f"It says: {said} Install a build of torch for the CUDA version in `nvidia-smi`."
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (
        f"torch {torch.__version__} is built for CUDA {torch.version.cuda}, and "
        f"CUDA_VISIBLE_DEVICES is {visible!r}. Check that `nvidia-smi` works on {platform.node()}, "
        "and shows that version or a later one."
    )


def device_name(device: torch.device) -> str:
    """Describes a device's hardware, for a job's record."""
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)} ({device})"
    capability = torch.backends.cpu.get_cpu_capability()
    return f"{platform.machine()} CPU ({capability}), {torch.get_num_threads()} threads"
