"""Composes configs with Hydra: once for each combination of groups, not once for each job."""

import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gbench.core.files import CONF_DIR, Json
from gbench.errors import InputError, require, suggest
from gbench.runner.launchers.settings import LAUNCHER_ADVICE
from gbench.runner.planning.groups import GROUPS, group_files
from gbench.runner.planning.values import check_assertions, leaves
from gbench.tasks import TASKS

# Helpers of the YAML files: no part of a job's config.
_HELPER_KEYS = ("hydra", "sizes", "grid", "scale")


@contextmanager
def config_errors() -> Iterator[None]:
    """Turns the errors of Hydra and of YAML into one message."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeDecodeError) as error:
        cause = f" {error.__cause__}" if error.__cause__ else ""
        message = f"{error}{cause}".split("Config search path")[0]
        if "hydra/launcher" in message:
            message += f" {LAUNCHER_ADVICE}"
        raise InputError(f"The configuration is not valid: {' '.join(message.split())}") from error


@contextmanager
def _own_hydra() -> Iterator[None]:
    """A notebook may have initialised Hydra for its own configs, and gets that back."""
    theirs = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        # The primary folder holds no groups, so that a user's folder can come before gbench's.
        with initialize_config_dir(str(CONF_DIR / "primary"), "gbench", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = theirs


class Composition:
    """The config for one choice of each group."""

    def __init__(
        self, choices: dict[str, str], hydra: Sequence[str] = (), config_dir: Path | None = None
    ) -> None:
        check_assertions()
        for group in GROUPS:
            options, choice = group_files(group, config_dir), choices.get(group)
            yours = "" if config_dir else f" For your own in DIR/{group}/, add --config-dir DIR."
            require(
                choice in (None, *options) or (group, choice) == ("sweep", "null"),
                f"{group}={choice} is not an option. {suggest(str(choice), options)}{yours}",
            )
        self.search_path = [folder for folder in (config_dir, CONF_DIR) if folder]
        quoted = ("'file://" + str(folder).replace("'", "\\'") + "'" for folder in self.search_path)
        overrides = [f"{group}={choice}" for group, choice in choices.items() if choice != "null"]
        overrides.append(f"hydra.searchpath=[{','.join(quoted)}]")
        with config_errors(), _own_hydra():
            self.config = compose("config", [*overrides, *hydra], return_hydra_config=True)
        sweeper = self.config.hydra.sweeper["_target_"].rpartition(".")[2]
        require(sweeper == "BasicSweeper", SWEEPER_REFUSAL)
        self.task: str = self.config.task
        require(self.task in TASKS, f"task={self.task} is not valid. {suggest(self.task, TASKS)}")
        others = (task for name, task in TASKS.items() if name != self.task)
        self._unused = {*_HELPER_KEYS, *(group for task in others for group in task.groups)}
        self.defaults = dict(leaves(self.values(resolve=False)))

    @functools.cached_property
    def choices(self) -> dict[str, str | None]:
        return {group: self.config.hydra.runtime.choices.get(group) for group in GROUPS}

    @property
    def keys(self) -> frozenset[str]:
        """The keys that an override may set."""
        return frozenset(self.defaults)

    def axes(self) -> Json:
        """What the sweep file varies: text in Hydra's sweep grammar."""
        params = self.config.hydra.sweeper.params
        with config_errors():
            return {str(key).lstrip("+"): str(params[key]) for key in params or ()}

    def set(self, key: str, value: Any) -> None:
        """Overrides one value."""
        with config_errors():
            OmegaConf.update(self.config, key, value, merge=False, force_add=True)

    def values(self, resolve: bool = True) -> Json:
        """The keys that this task uses."""
        with config_errors():
            nodes = self.config.items_ex(resolve, [k for k in self.config if k not in self._unused])
            return {str(key): _plain(node, resolve) for key, node in nodes}

    def mentions_seed(self) -> bool:
        """Whether any value may interpolate the seed."""
        texts = (str(value) for _, value in leaves(_plain(self.config, False) | {"hydra": ""}))
        return any("${" in text and re.search(r"seed(?!s)", text) for text in texts)

    def hydra(self, key: str, resolve: bool = True) -> Json:
        """One of Hydra's own groups of settings, such as "launcher"."""
        with config_errors():
            node: Json = _plain(self.config.hydra[key], resolve)
        return node


SWEEPER_REFUSAL = (
    "gbench plans every job before any runs, so it takes no hydra/sweeper. List the values "
    "instead, as in m=100,1000; or call gbench.run from your optimiser's loop."
)


def _plain(node: Any, resolve: bool) -> Any:
    return OmegaConf.to_container(node, resolve=resolve) if OmegaConf.is_config(node) else node
