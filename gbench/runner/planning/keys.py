"""Says why a key is not in the config, and what to type instead."""

from collections.abc import Iterable
from pathlib import Path

from gbench.errors import InputError, suggest, suggest_key
from gbench.runner.planning.compose import Composition
from gbench.runner.planning.functions import Functions
from gbench.runner.planning.groups import GROUPS, group_files
from gbench.tasks import TASKS


def task_of(key: str) -> str | None:
    """Returns the task to whose config groups a dotted key belongs, or None if there is none.

    For example, `cnn.width` gives "cnn", `code.n` gives "decoder", and `train.lr` gives None.
    """
    return next((name for name, task in TASKS.items() if key.split(".")[0] in task.groups), None)


def explain_unknown_key(
    key: str, known: Iterable[str], choices: dict[str, str | None], config_dir: Path | None
) -> str:
    """Returns the error message for an override whose key is not among the `known` ones.

    It names the options that have the key, or else the nearest key. `choices` has the option that
    the command chose for each group.
    """
    if key in ("bound", "bounds"):
        return "Every bound is always computed. Add your own with --config-dir DIR alone."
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
    """Returns the error message for a key, such as `loss.gama`, that no `chosen` function takes.

    It suggests an argument that exists.
    """
    prefix, _, name = key.rpartition(".")
    if function := chosen.get(prefix):
        hint = suggest(name, function.arguments)
        return f"{key} does not apply: {function.name} takes no argument {name}. {hint}".strip()
    known = [f"{start}.{each}" for start, own in chosen.items() for each in own.arguments]
    return f"{key} is an argument of nothing that these jobs use. {suggest(key, known)}".strip()
