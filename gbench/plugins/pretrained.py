"""Tells whether a user's module starts from weights that may have seen the data."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from gbench.core.files import digest_arrays
from gbench.core.generators import seeded
from gbench.plugins import watch
from gbench.plugins.builds import Build
from gbench.plugins.dependencies import Dependencies
from gbench.plugins.sources import imports_of

_WEIGHT_FILES = (".bin", ".ckpt", ".h5", ".npy", ".npz", ".pkl", ".pt", ".pth", ".safetensors")
_SETTINGS_FILES = (".cfg", ".csv", ".ini", ".json", ".toml", ".txt", ".yaml", ".yml")
_SETTINGS_BYTES = 2048
# Code with one of these names may load or fit weights without a file that Python sees.
_RESTORERS = {"from_pretrained", "load_file", "load_state_dict", "safe_open"}
_LOADERS = _RESTORERS | {"b64decode", "backward", "fit", "lstsq"}
_FITTING_LIBRARIES = {"catboost", "lightgbm", "sklearn", "xgboost"}
_TYPED_NUMBERS = 64  # more than this in the code are taken for pasted weights


def reads_data(dependencies: Dependencies) -> str:
    """Names a file that the code reads and that is no short text of settings, or is ""."""
    for path in _own_files(dependencies):
        if path.suffix not in _SETTINGS_FILES or path.stat().st_size > _SETTINGS_BYTES:
            return f"it reads {path.name}"
    return ""


def _own_files(dependencies: Dependencies) -> list[Path]:
    files = dependencies.data_files
    return [path for path in files if path.suffix in _WEIGHT_FILES or not watch.is_installed(path)]


def outside_source(build: Build, dependencies: Dependencies) -> str:
    """Where the module's initial values seem to come from, or "" if from its seed and its code.

    Any data file counts, unless it is a short text whose numbers the module does not hold. So
    does a model that a library fits, and code that loads or fits numbers which no seed changes.
    """
    if cause := reads_data(dependencies):
        return cause
    files = _own_files(dependencies)
    nodes = [node for tree in dependencies.code for node in ast.walk(tree)]
    loaders = _LOADERS & _calls(dependencies)
    imported = {name.partition(".")[0] for tree in dependencies.code for name in imports_of(tree)}
    if "fit" in loaders and imported & _FITTING_LIBRARIES:
        return f"it fits a model with {min(imported & _FITTING_LIBRARIES)}"
    numbers = sum(isinstance(getattr(node, "value", None), float) for node in nodes)
    is_suspect = files or loaders or numbers > _TYPED_NUMBERS
    if not is_suspect or not len(fixed := _fixed_values(build, _real_arrays)):
        return ""
    for path in files:
        typed = {float(x) for x in re.findall(r"\d*\.\d+(?:e[+-]?\d+)?", path.read_text("latin-1"))}
        if sum(bool(fixed.abs().isclose(torch.tensor(x), 1e-6).any()) for x in typed) > 2:
            return f"it takes weights from {path.name}"
    if loaders:
        return f"it calls {min(loaders)}"
    return f"its code holds {numbers} numbers" if numbers > _TYPED_NUMBERS else ""


def unseen_weights(build: Build, dependencies: Dependencies) -> str:
    """A hash of the weights that the code restores from a file which no one saw it open, or "".

    Safetensors and HDF5 are opened outside Python, and a computed path is named nowhere.
    """
    is_seen = any(path.suffix in _WEIGHT_FILES for path in dependencies.data_files)
    if is_seen or not _RESTORERS & _calls(dependencies):
        return ""
    fixed = _fixed_values(build, lambda module: module.state_dict().values())
    return digest_arrays(fixed.numpy()) if len(fixed) else ""


def _calls(dependencies: Dependencies) -> set[str]:
    nodes = (node for tree in dependencies.code for node in ast.walk(tree))
    called = (node.func for node in nodes if isinstance(node, ast.Call))
    return {getattr(each, "attr", getattr(each, "id", "")) for each in called}


def _fixed_values(build: Build, arrays: Callable[[nn.Module], Iterable[Tensor]]) -> Tensor:
    """Those that two seeds both give. Masks and layers that start at one value do not count."""
    modules = []
    for seed in (0, 1):
        with seeded(seed, "outside weights"):
            modules.append(build())
    fixed = [
        first.float().flatten()
        for first, second in zip(*map(arrays, modules), strict=False)
        if first.shape == second.shape and first.equal(second) and len(first.unique()) > 2
    ]
    return torch.cat([torch.zeros(0), *fixed])


def _real_arrays(module: nn.Module) -> Iterator[Tensor]:
    attributes = (value for part in module.modules() for value in vars(part).values())
    for value in (*module.parameters(), *module.buffers(), *attributes):
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            yield torch.tensor(value)
        elif torch.is_tensor(value) and value.is_floating_point() and value.layout == torch.strided:
            yield value.detach()
