"""The config groups and their options, read from the YAML files' names alone."""

import codecs
from pathlib import Path

from gbench.errors import require
from gbench.files import CONF_DIR

GROUPS = ("task", "code", "decoder", "channel", "cnn", "dataset", "sweep", "scale", "launcher")


def group_files(group: str, config_dir: Path | None) -> dict[str, Path]:
    files = {path.stem: path for path in sorted((CONF_DIR / group).glob("*.yaml"))}
    for path in sorted((config_dir / group).glob("*.yaml")) if config_dir else []:
        # Hydra would silently take gbench's file.
        require(path.stem not in files, f"{path} has the name of one of gbench's own. Rename it.")
        content = path.read_bytes()
        require(
            not (content.startswith(codecs.BOM_UTF8) and b"@package" in content),
            f"{path} starts with a byte-order mark, which hides its @package line from Hydra. "
            "Save it as UTF-8 without one.",
        )
        require(
            b"@package" in content or group not in ("sweep", "scale"),
            f"{path} must start with the line `# @package _global_`.",
        )
        files[path.stem] = path
    return files


def summary(path: Path) -> str:
    """The comment at the top of a config file."""
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        if "@package" not in line:
            return line.removeprefix("#").strip() if line.startswith("#") else ""
    return ""
