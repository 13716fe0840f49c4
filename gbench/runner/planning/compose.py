"""Composes configs with Hydra: once for each combination of groups, not once for each job."""

import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gbench.core.files import CONF_DIR, Json
from gbench.errors import InputError, require, suggest
from gbench.runner.launchers.settings import LAUNCHER_ADVICE
from gbench.runner.planning.groups import GROUPS, group_files
from gbench.runner.planning.values import TEXT_KEYS, check_assertions, leaves, with_value
from gbench.tasks import TASKS

# Helpers of the YAML files: no part of a job's config.
_HELPER_KEYS = ("hydra", "sizes", "grid", "scale", "arguments")
_USED = ("hydra.launcher.", "hydra.sweeper.params.", "hydra.mode")
# These say where Hydra would write. Every Hydra user's files have them, so they get only a notice.
UNUSED = ("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir", "hydra.job.chdir")
_RECORDS = ("runtime", "overrides", "searchpath")  # what Hydra notes of a composition


@contextmanager
def config_errors() -> Iterator[None]:
    """Within this, an error of Hydra, OmegaConf or YAML is raised as a one-line InputError."""
    try:
        yield
    except RecursionError as error:
        raise InputError("A config file builds on itself, through its defaults.") from error
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeDecodeError) as error:
        cause = f" {error.__cause__}" if error.__cause__ else ""
        message = f"{error}{cause}".split("Config search path")[0]
        if "hydra/launcher" in message:
            message += f" {LAUNCHER_ADVICE}"
        raise InputError(f"The configuration is not valid: {' '.join(message.split())}") from error


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Initialises Hydra for gbench, and afterwards restores any that a notebook had set up."""
    theirs = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        # The primary folder holds no groups, so that a user's folder can come before gbench's.
        with initialize_config_dir(str(CONF_DIR / "primary"), "gbench", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = theirs


def _compose(name: str, overrides: Sequence[str], search_path: Sequence[Path]) -> DictConfig:
    quoted = ("'file://" + str(folder).replace("'", "\\'") + "'" for folder in search_path)
    check_assertions()
    with config_errors(), _own_hydra():
        overrides = [*overrides, f"hydra.searchpath=[{','.join(quoted)}]"]
        return compose(name, overrides, return_hydra_config=True)


def _compose_defaults(
    defaults: Sequence[Any], overrides: Sequence[str] = (), search_path: Sequence[Path] = ()
) -> DictConfig:
    """Composes a primary config that has nothing but this defaults list."""
    ConfigStore.instance().store("gbench_defaults", {"defaults": [*defaults, "_self_"]})
    return _compose("gbench_defaults", overrides, search_path)


def own_settings(folder: Path, primary: str | None, experiments: Json) -> tuple[Json, Json]:
    """Composes a user's config files, and returns what they choose and what they set.

    The first dict has the option of each group that they name. The second has the values that they
    set themselves, nested, except that changes to Hydra's own settings have dotted keys.

    Args:
        folder: The user's folder.
        primary: The name of a primary config in it, which comes first.
        experiments: The option of each group of experiments. It replaces any that `primary` names.
    """
    defaults = [*({group: None} for group in GROUPS), *filter(None, [primary])]
    search_path = [folder, CONF_DIR]
    named = _compose_defaults(defaults, (), search_path).hydra.runtime.choices if primary else {}
    words = [f"~{group}" for group in experiments if group in named]
    defaults += [{f"{k}@_global_": x} for k, x in experiments.items() if x != "null"]
    chosen = _compose_defaults(defaults, words, search_path).hydra.runtime.choices
    choices = {group: chosen[group].removesuffix(".yaml") for group in GROUPS if chosen.get(group)}
    if (launcher := chosen["hydra/launcher"]) != "basic":
        choices["hydra/launcher"] = launcher
    # With those options taken out again, all that is left comes from the user's files.
    own = _compose_defaults(defaults, [*words, *(f"~{group}" for group in GROUPS)], search_path)
    values = {key: value for key, value in _plain(own, False).items() if key != "hydra"}
    for key, value in leaves(values):
        if key in TEXT_KEYS:
            values = with_value(values, key, _from_environment(value))
    return choices, values | dict(_changes_to_hydra(own))


def _from_environment(value: Any) -> Any:
    """Resolves `${oc.env:NAME}` in a name or a path, which may refer to no other key."""
    try:
        return _plain(OmegaConf.create([value]), resolve=True)[0]
    except OmegaConfBaseException as error:
        raise InputError(
            f"gbench cannot resolve {value}. Names and paths take only ${{oc.env:NAME}}."
        ) from error


def _changes_to_hydra(config: DictConfig) -> list[tuple[str, Any]]:
    """Each key under `hydra` whose value is not Hydra's default, with that value."""
    own = {k: x for k, x in _plain(config.hydra, False).items() if k not in _RECORDS}
    own["job"] = {
        k: x for k, x in own["job"].items() if k not in ("config_name", "override_dirname")
    }
    defaults = _hydra_defaults(config.hydra.runtime.choices["hydra/launcher"])
    return [(k, x) for k, x in leaves(own, "hydra.") if k not in defaults or defaults[k] != x]


@functools.cache
def _hydra_defaults(launcher: str) -> Json:
    config = _compose_defaults([], [f"hydra/launcher={launcher}"])
    return dict(leaves(_plain(config.hydra, False), "hydra."))


class Composition:
    """The config that Hydra composes for one option of each group. Its values can then be set.

    It refuses an unknown option or task, and any setting of Hydra's that gbench does not support.

    Args:
        choices: The option of each group that is not to keep its default.
        hydra: Overrides of Hydra's own keys, as key=value.
        config_dir: The user's folder, which is searched before gbench's.
    """

    def __init__(
        self, choices: dict[str, str], hydra: Sequence[str] = (), config_dir: Path | None = None
    ) -> None:
        for group in GROUPS:
            options, choice = group_files(group, config_dir), choices.get(group)
            yours = "" if config_dir else f" For your own in DIR/{group}/, add --config-dir DIR."
            require(
                choice in (None, *options) or (group, choice) == ("sweep", "null"),
                f"{group}={choice} is not an option. {suggest(str(choice), options)}{yours}",
            )
        self.search_path = [folder for folder in (config_dir, CONF_DIR) if folder]
        overrides = [f"{group}={choice}" for group, choice in choices.items() if choice != "null"]
        self.config = _compose("gbench", [*overrides, *hydra], self.search_path)
        sweeper = self.config.hydra.sweeper["_target_"].rpartition(".")[2]
        require(sweeper == "BasicSweeper", SWEEPER_REFUSAL)
        for key, _ in _changes_to_hydra(self.config) if hydra or config_dir else ():
            require(
                key.startswith((*_USED, *UNUSED)),
                f"gbench runs its jobs itself, so {key} would have no effect. Remove it. "
                "Set any variable of the environment in your shell, which the jobs inherit.",
            )
        self.task: str = self.config.task
        require(self.task in TASKS, f"task={self.task} is not valid. {suggest(self.task, TASKS)}")
        others = (task for name, task in TASKS.items() if name != self.task)
        self._unused = {*_HELPER_KEYS, *(group for task in others for group in task.groups)}
        # Each dotted key that an override may set, with its default.
        self.defaults = dict(leaves(self.values(resolve=False)))

    @functools.cached_property
    def choices(self) -> dict[str, str | None]:
        return {group: self.config.hydra.runtime.choices.get(group) for group in GROUPS}

    def axes(self) -> Json:
        """Returns each key that the sweep file varies, with its values in Hydra's grammar."""
        params = self.config.hydra.sweeper.params
        with config_errors():
            return {str(key).lstrip("+"): str(params[key]) for key in params or ()}

    def get(self, key: str) -> Any:
        """Returns the resolved value of a dotted key."""
        with config_errors():
            return _plain(OmegaConf.select(self.config, key), True)

    def resolved(self, name: str, values: Json) -> Json:
        """Returns `values` with any `${...}` resolved against this config.

        If there is one, the values are stored in the config at `arguments.<name>`, and stay there.
        """
        if "${" not in str(values):
            return values
        self.set(f"arguments.{name}", values)
        return dict(self.get(f"arguments.{name}"))

    def set(self, key: str, value: Any) -> None:
        """Sets a dotted key of this config in place, and adds the key if it is new."""
        with config_errors():
            OmegaConf.update(self.config, key, value, merge=False, force_add=True)

    def values(self, resolve: bool = True) -> Json:
        """Returns the config as plain dicts, without helper keys and the other task's groups."""
        with config_errors():
            nodes = self.config.items_ex(resolve, [k for k in self.config if k not in self._unused])
            return {str(key): _plain(node, resolve) for key, node in nodes}

    def mentions_seed(self) -> bool:
        """Whether any value may interpolate the seed."""
        texts = (str(value) for _, value in leaves(_plain(self.config, False) | {"hydra": ""}))
        return any("${" in text and re.search(r"seed(?!s)", text) for text in texts)


SWEEPER_REFUSAL = (
    "gbench takes no hydra/sweeper. List the values, as in m=100,1000, or use `gbench search`, "
    "which takes the spaces of Hydra's Optuna sweeper."
)


def _plain(node: Any, resolve: bool) -> Any:
    return OmegaConf.to_container(node, resolve=resolve) if OmegaConf.is_config(node) else node
