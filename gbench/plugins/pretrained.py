"""Tells whether a user's code brings in weights that may have seen the data.

It goes by what the code does. A tensor that torch computes, such as a random layer or a table of
sines, comes from the seed or from a formula. Any other was loaded from a file, or was handed to
torch as numbers. Handed numbers count if no seed changes them and they are too many to be typed
constants.
"""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from typing_extensions import override

from gbench.core.files import digest, digest_arrays
from gbench.core.generators import seeded
from gbench.plugins.components import Component, Findings, input_cache
from gbench.plugins.dependencies import Hashes
from gbench.plugins.reads import Accesses, watching
from gbench.plugins.sources import Source

# Stands among a component's files for the tensors that it brings in.
LOADED = "<loaded tensors>"
_SETTINGS_FILES = (".cfg", ".csv", ".ini", ".json", ".toml", ".txt", ".yaml", ".yml")
_SETTINGS_BYTES = 2048
_TYPED_NUMBERS = 64  # different ones. Code that reads a file may have only those of a mask
_aten = torch.ops.aten


@dataclass
class Intake:
    """A record of the files that a user's code touched, and the tensors that torch did not compute.

    `loaded` has the hashes of tensors from outside, as from a file. `handed` has those of floats
    given to torch as numbers, each with its shape and its count of different values.
    """

    files: Accesses = field(default_factory=Accesses)
    loaded: set[str] = field(default_factory=set)
    handed: dict[str, tuple[torch.Size, int]] = field(default_factory=dict)  # and different values

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Within this, the files and the outside tensors that a user's code uses are added here."""
        with watching(self.files), _Recorder(self):
            yield


class _Recorder(TorchDispatchMode):
    """Marks the memory of each result, and notes each input whose memory has no such mark."""

    def __init__(self, intake: Intake) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.intake = intake

    @override
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        operation = func.overloadpacket
        if operation is _aten.set_:  # it only wraps memory, which may hold a file
            return func(*args, **kwargs or {})
        is_handed = operation is _aten.lift_fresh
        # Before it runs: batch normalisation updates its inputs, with sums that vary by machine.
        for tensor in () if is_handed else _dense((args[operation is _aten.copy_ :], kwargs)):
            if (origin := getattr(tensor.untyped_storage(), "origin", "loaded")) != "computed":
                self._note(tensor, origin)
        for tensor in _dense(result := func(*args, **kwargs or {})):
            tensor.untyped_storage().origin = "handed" if is_handed else "computed"  # type: ignore[attr-defined]
        return result

    def _note(self, tensor: Tensor, origin: str) -> None:
        content = digest_arrays(tensor.detach().cpu().reshape(-1).clone().view(torch.uint8).numpy())
        if origin == "loaded":
            self.intake.loaded.add(content)
        elif tensor.is_floating_point():
            self.intake.handed[content] = tensor.shape, len(tensor.unique())


def _dense(values: Any) -> Iterator[Tensor]:
    for value in tree_leaves(values):
        is_dense = isinstance(value, Tensor) and value.layout == torch.strided
        if is_dense and not value.is_meta and not nn.parameter.is_lazy(value) and value.numel():
            yield value


@input_cache
def intake_on_import(source: Source) -> Intake:
    """Returns the shared record of the files and tensors that this code loads on import.

    It starts empty, and whoever imports the code records into it.
    """
    return Intake()


def findings_of(component: Component, run: Callable[[], object], earlier: Intake) -> Findings:
    """Runs a user's component under two seeds, and returns what it reads and any doubt of it.

    `reads` has each file's hash, and one under `LOADED` for tensors that come from outside. `doubt`
    is the first sign of pretrained weights (a data file, such tensors, a fitted estimator), or "".

    Args:
        component: One that has a source.
        run: Builds it and uses it once, from the global generators. It returns what it built.
        earlier: What the component took in when it ran before, and may have kept in a cache.
    """
    assert component.origin.source is not None
    again, intakes = Intake(), [intake_on_import(component.origin.source), earlier]
    for seed, intake in enumerate((earlier, again)):
        with seeded(seed, "outside weights"), intake.recording():
            built = run()
    reads, shapes = component.hashes(earlier.files), {shape for shape, _ in again.handed.values()}
    fixed = {
        content: count
        for intake in intakes
        for content, (shape, count) in intake.handed.items()
        if count > 2 and (content in again.handed or shape not in shapes)
    }
    files = _data_files(reads)
    if sum(fixed.values()) <= _TYPED_NUMBERS and not files:
        fixed = {}
    tensors = sorted({*fixed, *(content for intake in intakes for content in intake.loaded)})
    large = [
        x for x in files if x.suffix not in _SETTINGS_FILES or x.stat().st_size > _SETTINGS_BYTES
    ]
    causes = [f"it reads {path.name}" for path in large]
    causes += ["it brings in numbers that neither its seed nor torch gives"] * bool(tensors)
    causes += [f"it holds a fitted {type(x).__name__}" for x in _estimators(component, built)]
    return Findings(reads | ({LOADED: digest(tensors)} if tensors else {}), next(iter(causes), ""))


def _data_files(reads: Hashes) -> list[Path]:
    paths = (Path(path) for path, content in reads.items() if content)
    return [path for path in paths if path.suffix != ".py" and path.is_file()]


def _estimators(component: Component, built: object) -> Iterable[object]:
    """Finds fitted models of scikit-learn's kind in the module, or in the globals of its file."""
    holders = [sys.modules.get(component.function.__module__)]
    holders += built.modules() if isinstance(built, nn.Module) else []  # type: ignore[arg-type]
    held = tree_leaves([dict(getattr(holder, "__dict__", {})) for holder in holders])
    return (x for x in held if hasattr(type(x), "fit") and hasattr(x, "n_features_in_"))
