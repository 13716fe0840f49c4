"""Finds and reads option files: gbench's in conf/<group>, and a user's in DIR/<group>.

Nothing here imports the code that a file names, so listing the options is quick.
"""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from gbench.core.files import CONF_DIR, Json
from gbench.errors import InputError, require


class _Loader(yaml.SafeLoader):
    """Reads 1e-6 as a number, as Hydra does and plain YAML does not."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$"), list("-+0123456789.")
)


def option_files(group: str, config_dir: Path = CONF_DIR) -> dict[str, Path]:
    """Finds the file of each option in <config_dir>/<group>, by the option's name."""
    return {path.stem: path for path in sorted((config_dir / group).glob("*.y*ml"))}


def read_option(path: Path) -> Json:
    """Reads the keys in an option's YAML file."""
    try:
        values: Json = yaml.load(path.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error
    require(isinstance(values, dict), f"{path}: expected keys, such as _target_.")
    return values


@functools.cache
def builtin_options(group: str) -> dict[str, Json]:
    """Reads the keys in each of gbench's own files for a group, by the option's name."""
    return {name: read_option(path) for name, path in option_files(group).items()}


def targets_in(node: Any) -> Iterator[str]:
    """Yields every `_target_` in an option's keys, however deep it lies."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from [str(value)] if key == "_target_" else targets_in(value)


@functools.cache
def builtin_targets(group: str = "*") -> frozenset[str]:
    """Returns the targets that gbench's own options name, in one group or by default in all."""
    # Every command needs these, and parsing a hundred YAML files would slow its start.
    texts = (path.read_text(encoding="utf-8") for path in CONF_DIR.glob(f"{group}/*.yaml"))
    return frozenset(x for text in texts for x in re.findall(r"_target_: (\S+)", text))


def replacement_notice(path: Path) -> list[str]:
    """Returns a list of one notice if a user's file replaces an option of gbench's, or else []."""
    builtin = option_files(path.parent.name).get(path.stem)
    if builtin is not None and not builtin.samefile(path):
        return [f"Notice: your {path} is used in place of gbench's own {path.stem}."]
    return []
