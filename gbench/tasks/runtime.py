"""What every task's job needs: a device, checkpoints, and its stored description."""

import hashlib
import logging
import os
import platform
from collections.abc import Callable
from pathlib import Path

import torch

from gbench.checkpoint import Checkpointer, load_module_arrays
from gbench.errors import DamagedFileError, require
from gbench.files import Json, read_arrays, write_atomically
from gbench.tasks.contract import CHECKPOINT, JobConfig, Session

DESCRIPTION = "description.bin"
CHECKSUM = "description.sha256"

log = logging.getLogger(__name__)


def use_device(config: JobConfig, session: Session) -> torch.device:
    torch.set_num_threads(config.threads or session.threads)
    if config.device == "cpu" or not torch.cuda.is_available():
        require(config.device != "cuda", "device=cuda, but torch sees no GPU. Use device=cpu.")
        return torch.device("cpu")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.backends.cudnn.allow_tf32 = False  # on by default, and it would change measured errors
    device = torch.device("cuda", session.slot % torch.cuda.device_count())
    torch.cuda.set_device(device)
    return device


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)} ({device})"
    capability = torch.backends.cpu.get_cpu_capability()
    return f"{platform.machine()} CPU ({capability}), {torch.get_num_threads()} threads"


def checkpointer(config: JobConfig, session: Session) -> Checkpointer:
    path = session.folder / CHECKPOINT
    return Checkpointer(path, config.checkpoint_s, session.should_stop, session.on_progress)


def load_weights(model: torch.nn.Module, path: Path) -> None:
    require(path.exists(), f"{path} is missing. Delete its folder and run the sweep again.")
    load_module_arrays(model, read_arrays(path)[0])


def training_columns(
    outcome: str, device: torch.device, backend: str, checkpoints: Checkpointer
) -> Json:
    wall_s = checkpoints.elapsed_s
    return {"outcome": outcome, "device": device.type, "backend": backend, "wall_s": wall_s}


def read_description(folder: Path) -> bytes:
    content = (folder / DESCRIPTION).read_bytes()
    if (folder / CHECKSUM).read_bytes().split()[:1] != [_checksum(content).encode()]:
        raise DamagedFileError(f"{folder / DESCRIPTION} does not match its checksum.")
    return content


def certified_description(folder: Path) -> bytes:
    require(
        (folder / DESCRIPTION).exists(),
        f"Job {folder.name} has no certificate. Run or rescore it with certify=true.",
    )
    return read_description(folder)


def stored_description(folder: Path, compress: Callable[[], bytes]) -> bytes:
    """The job's description, made once. It serves every δ, since a certificate covers all."""
    try:
        return read_description(folder)
    except DamagedFileError as error:
        log.warning("%s It is made again.", error)
    except FileNotFoundError:
        pass
    content = compress()
    write_atomically(folder / DESCRIPTION, content)
    write_atomically(folder / CHECKSUM, f"{_checksum(content)}  {DESCRIPTION}\n")
    return read_description(folder)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
