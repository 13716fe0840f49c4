"""Says why a key is not in the config, and what to type instead."""

from collections.abc import Iterable
from pathlib import Path

from gbench.cli.compose import Composition
from gbench.cli.groups import GROUPS, group_files
from gbench.errors import InputError, suggest


def explain_unknown_key(
    key: str, known: Iterable[str], choices: dict[str, str | None], config_dir: Path | None
) -> str:
    if key in ("bound", "bounds"):
        return "Every bound is always computed. Add your own with --config-dir DIR alone."
    group = key.split(".")[0] if key.split(".")[0] in GROUPS else "task"
    everywhere, options = set(known), []
    for option in group_files(group, config_dir):
        try:
            keys = Composition({group: option} | _task_for(group), [], config_dir).keys()
        except InputError:
            continue
        everywhere |= keys
        if key in keys:
            options.append(f"{group}={option}")
    if options:
        return f"{key} does not apply to {group}={choices[group]}. It needs {' or '.join(options)}."
    return f"Unknown key {key}. {suggest(key, {k for k in everywhere if k[-5:] != '.kind'})}"


def _task_for(group: str) -> dict[str, str]:
    return {"task": "cnn"} if group in ("cnn", "dataset") else {}
