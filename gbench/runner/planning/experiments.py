"""Reads Hydra's experiment files, and primary configs, as the overrides that they stand for.

So their keys are checked as typed ones are, and a stored job's command needs no such file.
"""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gbench.core.files import Json
from gbench.errors import InputError, require, suggest
from gbench.plugins.options import option_files
from gbench.runner.planning.arguments import Arguments, unquote
from gbench.runner.planning.compose import config_errors
from gbench.runner.planning.groups import GROUPS
from gbench.runner.planning.values import TEXT_KEYS, format_override, format_value, leaves

OPTIONS = ("--config-dir", "--config-name")
_AXES = "hydra.sweeper.params."


def with_experiment(arguments: Arguments) -> Arguments:
    """The command line, with the settings of the files that it names beneath its own."""
    typed, options = dict(arguments.overrides), dict(arguments.options)
    primary, experiment = options.pop("--config-name", None), typed.pop("experiment", None)
    if primary is None and experiment is None:
        return arguments
    files, settings = _Files(arguments.config_dir or Path(), experiment), dict[str, _Setting]()
    if primary is not None:
        settings |= files.settings(files.find(primary))
    if experiment not in (None, "null"):
        require("," not in str(experiment), "experiment takes one name. Run a command for each.")
        settings |= files.settings(files.find(f"experiment/{unquote(str(experiment))}"))
    plain = {key for key, setting in settings.items() if not setting.is_axis}
    return dataclasses.replace(
        arguments,
        overrides={key: setting.text for key, setting in settings.items()} | typed,
        options=options,
        fallbacks=frozenset(plain - typed.keys()),
        experiment=files.last,
    )


class _Setting(NamedTuple):
    text: str  # as it would be typed
    is_axis: bool = False


@dataclasses.dataclass
class _Files:
    folder: Path
    typed_experiment: str | None  # it replaces any that a primary config names
    last: str = ""  # the name of the last file that was read to its end

    def find(self, name: str, folder: Path | None = None) -> Path:
        path = (folder or self.folder) / re.sub(r"\.ya?ml$", "", name)
        options = option_files("", path.parent)
        hint = suggest(path.name, options) or "Name its folder with --config-dir."
        require(path.name in options, f"There is no {path}.yaml. {hint}")
        return options[path.name]

    def settings(self, path: Path, within: tuple[Path, ...] = ()) -> dict[str, _Setting]:
        """By key. The file's own values beat those of the files it builds on."""
        require(path.resolve() not in within, f"{path} builds on itself, through its defaults.")
        values, settings = _read(path), dict[str, _Setting]()
        defaults = values.pop("defaults", None) or []
        require(isinstance(defaults, list), f"{path}: defaults must be a list.")
        for group, option in _entries(defaults, path):
            if group in GROUPS or group.startswith("hydra/"):
                settings[group] = _Setting(format_value(option))
            elif base := self._base(group, option, path):
                settings |= self.settings(base, (*within, path.resolve()))
        for key, value in sorted(leaves(values), key=lambda item: item[0].startswith(_AXES)):
            if key.startswith(_AXES):
                settings[key.removeprefix(_AXES).lstrip("+")] = _Setting(format_value(value), True)
            else:
                value = _without_references(value, path) if key in TEXT_KEYS else value
                # Hydra's own keys need not exist yet.
                name = f"++{key}" if key.startswith("hydra.") else key
                settings[name] = _Setting(format_override(key, value).partition("=")[2])
        self.last = path.stem
        return settings

    def _base(self, group: str, option: Any, path: Path) -> Path | None:
        """The user's file that an entry of a defaults list names, if it names one."""
        if group == "experiment":
            is_chosen = option is not None and self.typed_experiment is None
            return self.find(f"experiment/{option}") if is_chosen else None
        require(not group, f"{path}: {group} is not a group. {suggest(group, GROUPS)}")
        folder, name = self.folder if option.startswith("/") else path.parent, option.lstrip("/")
        # gbench's own primary config lies beneath every command already.
        is_ours = name == "config" and (path.stem == name or not (folder / "config.yaml").exists())
        return None if is_ours or name == "_self_" else self.find(name, folder)


def _read(path: Path) -> Json:
    try:
        with config_errors():
            values = OmegaConf.to_container(OmegaConf.create(path.read_text(encoding="utf-8-sig")))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    require(isinstance(values, dict), f"{path}: expected keys, such as `m: 1000`.")
    return {str(key): value for key, value in dict[Any, Any](values).items()}  # type: ignore[arg-type]


def _without_references(value: Any, path: Path) -> Any:
    """A name or a path is not resolved for each job, so it cannot follow another key."""
    try:
        return OmegaConf.to_container(OmegaConf.create([value]), resolve=True)[0]  # type: ignore[index]
    except OmegaConfBaseException as error:
        raise InputError(
            f"{path}: cannot resolve {value}. Names and paths take only ${{oc.env:NAME}}."
        ) from error


def _entries(defaults: list[Any], path: Path) -> Iterator[tuple[str, Any]]:
    """Each group with its option. The name of a file alone has no group."""
    for entry in defaults:
        if isinstance(entry, str):
            yield "", entry
        elif isinstance(entry, dict):
            yield from ((str(key).split()[-1].lstrip("/"), name) for key, name in entry.items())
        else:
            raise InputError(f"{path}: {entry} in defaults is neither a file nor `group: option`.")
