"""Calls Hydra's launcher plugins on work that is already planned."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from hydra._internal.callbacks import Callbacks
from hydra.core.config_loader import ConfigLoader
from hydra.types import HydraContext
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf, open_dict


class _NumberedLoader:
    """Stands in for Hydra's loader, which would read the YAML files again for every job."""

    def load_sweep_config(self, config: DictConfig, overrides: list[str]) -> DictConfig:
        numbered = copy.deepcopy(config)
        with open_dict(numbered):
            numbered.number = int(overrides[0].partition("=")[2])
        return numbered


def launch_numbered(
    hydra: DictConfig, work: Callable[[int], Any], numbers: range, folder: Path, **settings: Any
) -> list[Any]:
    """Runs `work(number)` for each number through the launcher, and returns the results.

    `folder` takes the launcher's own files, and `settings` override its config.
    """
    config = OmegaConf.create({"hydra": hydra, "number": 0})
    OmegaConf.set_struct(config.hydra, False)
    literal = str(folder).replace("${", r"\${")
    silent = {"version": 1, "incremental": True, "root": None}
    config.hydra.update(hydra_logging=silent, job_logging=silent, output_subdir=None)
    config.hydra.sweep.update(dir=literal, subdir=".")
    config.hydra.job.chdir = False
    if "submitit_folder" in config.hydra.launcher:
        config.hydra.launcher.submitit_folder = literal
    config.hydra.launcher.update({k: v for k, v in settings.items() if k in config.hydra.launcher})

    launcher = instantiate(config.hydra.launcher)
    context = HydraContext(cast(ConfigLoader, _NumberedLoader()), Callbacks())
    launcher.setup(hydra_context=context, task_function=lambda job: work(job.number), config=config)
    returns = launcher.launch([[f"number={number}"] for number in numbers], numbers.start)
    return [result.return_value for result in returns]
