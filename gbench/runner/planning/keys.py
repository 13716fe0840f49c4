"""Says why a key is not in the config, and what to type instead."""

from collections.abc import Iterable
from pathlib import Path

from gbench.errors import InputError, suggest, suggest_key
from gbench.runner.planning.compose import Composition
from gbench.runner.planning.functions import KINDS, SINGLE, Functions
from gbench.runner.planning.groups import GROUPS, group_files
from gbench.tasks import TASKS


def task_of(key: str) -> str | None:
    """The task whose groups the key belongs to, if any."""
    return next((name for name, task in TASKS.items() if key.split(".")[0] in task.groups), None)


def explain_unknown_key(
    key: str, known: Iterable[str], choices: dict[str, str | None], config_dir: Path | None
) -> str:
    """Names the options that have the key, or else the nearest key."""
    if key in ("bound", "bounds"):
        return "Every bound is always computed. Add your own with --config-dir DIR alone."
    if chooser := SINGLE.get(KINDS.get(key)):  # type: ignore[arg-type]
        return f"Choose the {key} with {chooser}=NAME."
    group = key.split(".")[0] if key.split(".")[0] in GROUPS else "task"
    task = {"task": owner} if (owner := task_of(key)) else {}
    everywhere, owners = set(known), []
    for option in group_files(group, config_dir):
        try:
            keys = Composition({group: option} | task, (), config_dir).defaults
        except InputError:
            continue
        everywhere.update(keys)
        if key in keys:
            owners.append(f"{group}={option}")
    if owners:
        return f"{key} does not apply to {group}={choices[group]}. It needs {' or '.join(owners)}."
    settable = {each for each in everywhere if not each.endswith("._target_")}
    return f"Unknown key {key}. {suggest_key(key, settable)}"


def explain_unknown_argument(key: str, chosen: Functions) -> str:
    """Says that no chosen function takes this argument, and suggests one that exists."""
    prefix, _, name = key.rpartition(".")
    if function := chosen.get(prefix):
        hint = suggest(name, function.arguments)
        return f"{key} does not apply: {function.name} takes no argument {name}. {hint}".strip()
    known = [f"{start}.{each}" for start, own in chosen.items() for each in own.arguments]
    return f"{key} is an argument of nothing that these jobs use. {suggest(key, known)}".strip()
