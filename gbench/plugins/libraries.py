"""Tells a library's files from a user's own."""

import functools
import importlib.metadata
import sys
import sysconfig
from pathlib import Path

from gbench.core.files import CONF_DIR

_GBENCH = Path(__file__).resolve().parents[1]
_HOMES = (_GBENCH, CONF_DIR, sysconfig.get_path("stdlib"), "/dev", "/proc", "/sys", "/System")
_PREFIXES = ("<", *(f"{home}/" for home in _HOMES))  # Python names its frozen modules <like this>


def is_installed(path: Path | str) -> bool:
    """Whether a file belongs to an installed library, to gbench, to Python or to the system."""
    name = str(path)
    if name.startswith(_PREFIXES) or "/site-packages/" in name or "/dist-packages/" in name:
        return True
    return any(name in _installed_in(home) for home in sys.path if name.startswith(f"{home}/"))


@functools.cache
def _installed_in(folder: str) -> frozenset[str]:
    """Lists the files that `pip install --target` put in a folder. Editable installs put none."""
    found = map(importlib.metadata.PathDistribution, Path(folder).glob("*.dist-info"))
    return frozenset(f"{folder}/{file}" for each in found for file in each.files or ())
