"""Where compiled kernels are kept. It imports no numba, so that planning can ask."""

import functools
import hashlib
import os
from pathlib import Path

import platformdirs


@functools.cache
def cache_folder(sources: Path) -> Path:
    """Returns the folder for the compiled code of the kernels in the folder `sources`.

    It is named by a hash of their text, since numba notices edits to an entry point's file only.
    """
    hasher = hashlib.sha256()
    for source in sorted([*Path(__file__).parent.glob("*.py"), *sources.glob("*.py")]):
        hasher.update(source.read_bytes())
    caches = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("gbench")
    return Path(caches, "kernels", hasher.hexdigest()[:16])


def is_compiled(sources: Path) -> bool:
    """Whether any kernel in the folder `sources` has been compiled and kept, for any CPU."""
    return any(cache_folder(sources).rglob("*.nbc"))
