"""Composes configs with Hydra: once for each combination of groups, not once for each job."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gbench.cli.groups import GROUPS, group_files
from gbench.cli.values import leaf_keys
from gbench.errors import InputError, require, suggest
from gbench.files import CONF_DIR, Json
from gbench.tasks import TASKS, task_plan

# Keys of the whole command, and helpers of the YAML files: no part of a job's config.
COMMAND_KEYS = ("name", "root", "report", "seeds", "launcher")
_HELPER_KEYS = ("hydra", "sizes", "grid", "scale")


@contextmanager
def config_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeDecodeError) as error:
        cause = f" {error.__cause__}" if error.__cause__ else ""
        message = f"{error}{cause}".split("Config search path")[0]
        raise InputError(f"The configuration is not valid: {' '.join(message.split())}") from error


class Composition:
    """The config for one choice of each group."""

    def __init__(self, choices: dict[str, str], hydra: list[str], config_dir: Path | None) -> None:
        for group in GROUPS:
            options = group_files(group, config_dir)
            choice = choices.get(group)
            require(
                choice in (None, *options) or (group, choice) == ("sweep", "null"),
                f"{group}={choice} is not an option. {suggest(str(choice), options)}",
            )
        overrides = [f"{group}={choice}" for group, choice in choices.items() if choice != "null"]
        if config_dir:
            quoted = str(config_dir).replace("'", "\\'")
            overrides.append(f"hydra.searchpath=['file://{quoted}']")
        with config_errors(), initialize_config_dir(str(CONF_DIR), "gbench", version_base="1.3"):
            self.config = compose("config", [*overrides, *hydra], return_hydra_config=True)
        self.task: str = self.config.task
        others = [task for task in TASKS if task != self.task]
        self._unused = {*_HELPER_KEYS, *(g for task in others for g in task_plan(task).GROUPS)}

    @property
    def choices(self) -> dict[str, str | None]:
        return {group: self.config.hydra.runtime.choices.get(group) for group in GROUPS}

    def axes(self) -> Json:
        """What the sweep file varies: text in Hydra's sweep grammar."""
        params = self.config.hydra.sweeper.params
        with config_errors():
            return {str(key).lstrip("+"): str(params[key]) for key in params or ()}

    def set(self, key: str, value: Any) -> None:
        with config_errors():
            OmegaConf.update(self.config, key, value, merge=False)

    def values(self, resolve: bool = True) -> Json:
        """The keys that this task uses."""
        with config_errors():
            nodes = self.config.items_ex(resolve, [k for k in self.config if k not in self._unused])
            return {
                str(key): OmegaConf.to_container(node, resolve=resolve)
                if OmegaConf.is_config(node)
                else node
                for key, node in nodes
            }

    def keys(self) -> frozenset[str]:
        return frozenset(leaf_keys(self.values(resolve=False)))

    def hydra(self) -> DictConfig:
        """Hydra's own settings, with the launcher's resolved."""
        with config_errors():
            OmegaConf.resolve(self.config.hydra.launcher)
        settings: DictConfig = self.config.hydra
        return settings
