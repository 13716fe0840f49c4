"""What made a result: versions, commit and platform."""

import functools
import json
import platform
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

from gbench.core.files import Json
from gbench.version import __version__

_LIBRARIES = ("torch", "numpy", "scipy", "numba", "llvmlite", "hydra-core", "pydantic")


@functools.cache
def software() -> Json:
    """Returns gbench's version and commit, the platform, and the main libraries' versions."""
    installed = {
        distribution.name.lower(): distribution for distribution in metadata.distributions()
    }
    return {
        "gbench": __version__,
        "commit": _commit(installed.get("gbench")),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        **{name: metadata.version(name) for name in _LIBRARIES if name in installed},
    }


def _commit(distribution: metadata.Distribution | None) -> str | None:
    """Returns gbench's commit, from the checkout or from pip's record of a git URL, or else None.

    It ends in "-dirty" if the checkout's tracked files have changes.
    """
    checkout = Path(__file__).parents[2]
    if (checkout / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        answer = subprocess.run(command, cwd=checkout, capture_output=True, text=True)
        return answer.stdout.strip() or None
    origin = json.loads((distribution and distribution.read_text("direct_url.json")) or "{}")
    commit: str | None = origin.get("vcs_info", {}).get("commit_id")
    return commit
