"""Keeps a frozen backbone in a job's folder once: with the trained weights, and nowhere else."""

from collections.abc import Callable

import numpy as np
from torch import nn

from gbench.core.files import Arrays, Json, digest_arrays
from gbench.core.modules import module_arrays
from gbench.errors import DamagedFileError


def without_frozen(model: nn.Module, trained: Callable[[], Arrays]) -> tuple[Arrays, Json]:
    """Returns a model's arrays less the frozen weights that `trained()` has too, and a note.

    The note names those, and is empty if there are none. `with_frozen` takes both back.
    """
    arrays, weights = module_arrays(model), model.named_parameters(remove_duplicate=False)
    frozen = [name for name, weight in weights if not weight.requires_grad]
    whole = trained() if frozen else {}
    names = [x for x in frozen if x in whole and np.array_equal(arrays[x], whole[x])]
    if not names:
        return arrays, {}
    note = {"names": names, "hash": digest_arrays(*(whole[name] for name in names))}
    return {name: arrays[name] for name in arrays.keys() - set(names)}, {"frozen": note}


def with_frozen(arrays: Arrays, notes: Json, trained: Callable[[], Arrays]) -> Arrays:
    """Adds to `arrays` the weights that `without_frozen` left out, from what `trained` returns.

    It raises DamagedFileError if those are no longer the same.
    """
    if "frozen" not in notes:
        return arrays
    whole, note = trained(), notes["frozen"]
    frozen = {name: whole[name] for name in note["names"] if name in whole}
    if digest_arrays(*frozen.values()) != note["hash"]:
        raise DamagedFileError("The frozen part of weights.safetensors has changed.")
    return arrays | frozen
