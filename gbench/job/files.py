"""The files that a task keeps in a job's folder, and the checksums of certificates' evidence."""

from pathlib import Path

from gbench.core.files import digest_file, write_atomically
from gbench.errors import DamagedFileError

CHECKPOINT = "checkpoint.safetensors"
WEIGHTS = "weights.safetensors"
INITIAL_WEIGHTS = "init.safetensors"
CODE = "code.npz"
START = "start.safetensors"  # the weights that a decoder took from a file
INPUTS = "inputs.json"
LIVE_CURVE = "curves/live.json"  # the counts so far, while a curve runs


def checksum_path(evidence: Path) -> Path:
    """Returns the path of the .sha256 file that lies beside a certificate's evidence file."""
    return evidence.with_suffix(".sha256")


def write_evidence(path: Path, content: bytes) -> None:
    """Writes a certificate's evidence file, then its checksum in the format of `sha256sum`."""
    write_atomically(path, content)
    write_atomically(checksum_path(path), f"{digest_file(path)}  {path.name}\n")


def check_evidence(path: Path) -> None:
    """Raises DamagedFileError unless an evidence file and its checksum file exist and match."""
    try:
        found, expected = digest_file(path), checksum_path(path).read_bytes().split()[:1]
    except FileNotFoundError as error:
        raise DamagedFileError(f"{error.filename} is missing.") from error
    if expected != [found.encode()]:
        raise DamagedFileError(f"{path} does not match its checksum.")
