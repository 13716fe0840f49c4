"""Turns the keywords of a call from Python into the words of a command line."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gbench.core.shell import as_list
from gbench.errors import require
from gbench.plugins.sources import how_to_save
from gbench.runner.planning.values import PATH_KEYS, leaves, override_text


def words_of(words: Iterable[Any], settings: Mapping[str, Any]) -> list[str]:
    """Returns a command line's arguments: the `words` as text, then key=value for each setting.

    Nested settings get dotted keys, and `config_dir` becomes --config-dir. A value that is a
    function or a class is refused.

    >>> words_of(["scale=smoke"], {"m": range(100, 300, 100), "train": {"milestones": [5, 9]}})
    ['scale=smoke', 'm=[100,200]', 'train.milestones=[5,9]']
    """
    return [*map(str, words), *(_word(key, value) for key, value in leaves(dict(settings)))]


def _word(key: str, value: Any) -> str:
    if key == "config_dir":
        return f"--config-dir={value}"
    value = _plain(key, value)
    if isinstance(value, str) and key not in PATH_KEYS:  # as it would be typed, such as a space
        return f"{key}={value}"
    if isinstance(value, list) and key in PATH_KEYS:
        return f"{key}={as_list(value)[1:-1]}"
    if isinstance(value, list) and value and all(isinstance(each, list) for each in value):
        return f"{key}=" + ",".join(override_text(key, each) for each in value)
    return f"{key}={override_text(key, value)}"


def _plain(key: str, value: Any) -> Any:
    group = key.rpartition(".")[2].removesuffix("s" if key in ("risks", "measures") else "")
    name = getattr(value, "__name__", type(value).__name__)
    require(not callable(value), f"{key} takes the name of an option. {how_to_save(group, name)}")
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    is_several = isinstance(value, Iterable) and not isinstance(value, str)
    return [_plain(key, each) for each in value] if is_several else value
