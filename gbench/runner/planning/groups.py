"""The config groups and their options, read from the YAML files' names alone."""

import codecs
from pathlib import Path

from gbench.errors import require
from gbench.plugins.options import option_files

COMPONENT_GROUPS = ("code", "decoder", "channel", "cnn", "dataset")
GROUPS = ("task", *COMPONENT_GROUPS, "post", "recipe", "sweep", "scale", "launcher")


def group_files(group: str, config_dir: Path | None) -> dict[str, Path]:
    """Returns the file of each option of a config group, by the option's name.

    A .yaml file in `config_dir` adds an option, or replaces gbench's. It is refused if a byte-order
    mark hides its @package line, or if it is a sweep or a scale without that line.
    """
    files, own = option_files(group), option_files(group, config_dir) if config_dir else {}
    for path in (path for path in own.values() if path.suffix == ".yaml"):  # Hydra reads no .yml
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
    """Returns the first line of the comment at the top of a config file, or "" if it has none.

    An @package line is passed over.
    """
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        if "@package" not in line:
            return line.removeprefix("#").strip() if line.startswith("#") else ""
    return ""
