"""The config groups and their options, read from the YAML files' names alone."""

from pathlib import Path

from gbench.errors import require
from gbench.files import CONF_DIR

GROUPS = ("task", "code", "decoder", "channel", "cnn", "dataset", "sweep", "scale", "launcher")


def group_files(group: str, config_dir: Path | None) -> dict[str, Path]:
    files = {path.stem: path for path in sorted((CONF_DIR / group).glob("*.yaml"))}
    for path in sorted((config_dir / group).glob("*.yaml")) if config_dir else []:
        # Hydra would silently take gbench's file.
        require(path.stem not in files, f"{path} has the name of one of gbench's own. Rename it.")
        files[path.stem] = path
    return files


def summary(path: Path) -> str:
    """The comment at the top of a config file."""
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        if "@package" not in line:
            return line.removeprefix("#").strip() if line.startswith("#") else ""
    return ""
