"""Finds the user's optimiser, loss and risks that a job's settings name."""

from pathlib import Path
from typing import TypeVar

from gbench.certificates.catalogue import RiskOption
from gbench.core.files import Json
from gbench.plugins.components import input_cache
from gbench.plugins.functions import Formula
from gbench.training.settings import LossOption, OptimiserOption

Option = TypeVar("Option", bound=Formula)


def with_own_options(values: Json, config_dir: Path | None) -> Json:
    """A job's settings, with the code of each of these that has a file in the user's folder."""
    if config_dir is None:
        return values
    train = values["train"] | {
        f"own_{option.group}": _own(option, config_dir, str(values["train"][option.group]))
        for option in (OptimiserOption, LossOption)
    }
    return values | {"train": train, "own_risks": own_risks(values["risks"], config_dir)}


def own_risks(names: list[str], config_dir: Path) -> list[RiskOption]:
    """Those of these names that have a file in the user's folder."""
    return list(filter(None, (_own(RiskOption, config_dir, name) for name in names)))


@input_cache
def _own(option: type[Option], config_dir: Path, name: str) -> Option | None:
    return next(option.users(config_dir, name), None)
