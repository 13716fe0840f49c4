"""Atomic writes, and the JSON and tensor files that gbench stores."""

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gbench.errors import DamagedFileError, InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

FORMAT_VERSION = 3

Json = dict[str, Any]
Arrays = dict[str, "NDArray[Any]"]

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries conf/ inside the package; a checkout has it alongside.
CONF_DIR = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def write_atomically(path: Path, content: bytes | str) -> None:
    """Writes a file so that readers see the old content or the new, never a part of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Json) -> None:
    """Writes `content` atomically as a JSON file, with the key `format_version` added."""
    write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1))


def read_json(path: Path) -> Json:
    """Returns the content of a file from `write_json`, without its `format_version`.

    It raises DamagedFileError if the file is damaged, and InputError if its format is newer.
    """
    try:
        content: Json = json.loads(path.read_bytes())
        version = int(content.pop("format_version"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedFileError(f"{path} is truncated or damaged.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}: upgrade gbench to read it.")
    return content


def write_arrays(path: Path, arrays: Arrays, notes: Json | None = None) -> None:
    """Writes named arrays, and notes about them, as a safetensors file."""
    write_atomically(path, pack_arrays(arrays, notes))


def pack_arrays(arrays: Arrays, notes: Json | None = None) -> bytes:
    """Returns the bytes of the safetensors file that `write_arrays` would write."""
    import safetensors.numpy

    metadata = {"format_version": str(FORMAT_VERSION), "notes": json.dumps(notes or {})}
    contiguous = {name: array.copy(order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, metadata)


def read_arrays(path: Path, *, notes_only: bool = False) -> tuple[Arrays, Json]:
    """Returns the arrays and the notes that `write_arrays` wrote, or raises DamagedFileError.

    With `notes_only`, the dict of arrays is empty.
    """
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, framework="numpy") as file:
            names = [] if notes_only else file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
            return arrays, json.loads(file.metadata()["notes"])
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise DamagedFileError(f"{path} is truncated or damaged.") from error


def digest(content: Any) -> str:
    """Returns a hash, in 16 hex digits, of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def digest_arrays(*arrays: "NDArray[Any]") -> str:
    """Returns a hash, in 32 hex digits, of the arrays' types, shapes and values."""
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(f"{array.dtype.str}{array.shape}".encode())
        hasher.update(array.tobytes())
    return hasher.hexdigest()[:32]


def digest_file(path: Path) -> str:
    """Returns the SHA-256 sum of a file, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
