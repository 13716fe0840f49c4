"""Has Hydra compose an experiment file or a primary config, and gives the result as overrides.

So the file's keys are checked as typed ones are, and a stored job's command needs no such file.
"""

import dataclasses
from pathlib import Path

from gbench.errors import require, suggest
from gbench.plugins.options import option_files, read_option
from gbench.runner.planning.arguments import Arguments, unquote
from gbench.runner.planning.compose import own_settings
from gbench.runner.planning.values import format_value, leaves, override_text

OPTIONS = ("--config-dir", "--config-name")
_AXES = "hydra.sweeper.params."


def with_experiment(arguments: Arguments) -> Arguments:
    """Returns the arguments with any +experiment or --config-name file's settings as overrides.

    Typed overrides beat the file's. It is looked for in --config-dir, or else the working
    directory.
    """
    typed, options = dict(arguments.overrides), dict(arguments.options)
    folder, primary = arguments.config_dir or Path.cwd(), options.pop("--config-name", None)
    groups = [key for key in typed if key.partition("/")[0] == "experiment"]
    if primary is None and not groups:
        return arguments
    primary = primary and _checked(folder, primary)
    given = {group: unquote(typed.pop(group)) for group in groups}
    chosen = {k: x if x == "null" else _checked(folder / k, x) for k, x in given.items()}
    choices, values = own_settings(folder, primary, chosen)
    plain, axes = dict(choices), {}
    for key, value in leaves(values):
        if key.startswith(_AXES):
            axes[key.removeprefix(_AXES).lstrip("+")] = format_value(value)
        else:
            name = f"++{key}" if key.startswith("hydra.") else key  # Hydra's need not exist yet
            plain[name] = override_text(key, value)
    names = [*filter(None, [primary]), *(f"{k}/{x}" for k, x in chosen.items() if x != "null")]
    if names and axes.keys() & plain.keys():  # a file's own value beats an axis that it builds on
        own = dict(leaves(read_option(folder / f"{names[-1]}.yaml")))
        axes = {key: x for key, x in axes.items() if key not in own or _AXES + key in own}
    return dataclasses.replace(
        arguments,
        overrides=plain | axes | typed,
        options=options,
        fallbacks=frozenset(plain.keys() - axes.keys() - typed.keys()),
        experiment=Path(names[-1]).name if names else "",
    )


def _checked(folder: Path, name: str) -> str:
    """Returns the name without its suffix, and refuses it if the folder has no such YAML file."""
    path = folder / (name := name.removesuffix(".yaml"))
    hint = suggest(path.name, option_files("", path.parent)) or "Name its folder with --config-dir."
    require(Path(f"{path}.yaml").is_file(), f"There is no {path}.yaml. {hint}")
    return name
