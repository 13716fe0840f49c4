"""Untrained copies of a user's module, and the check that its stored weights are all of it."""

import copy
import itertools
from collections.abc import Callable

import torch
from torch import Tensor, nn

from gbench.core.generators import seeded
from gbench.core.modules import evaluating, load_module_arrays, module_arrays
from gbench.errors import InputError, require

Build = Callable[[], nn.Module]


class FreshModules:
    """A callable that returns a new module from `build`, which shares no weight with any other.

    Making one builds twice, and refuses lazy layers and a result that is no module. If the two
    share memory (`keeps_parts`), every module is deep-copied. A part that is made on import, or
    kept in a cache, would else carry one job's training into the next.
    """

    def __init__(self, build: Build) -> None:
        self.build = build
        with seeded(0, "kept parts"):
            first, second = build(), build()
        require(
            isinstance(first, nn.Module),
            f"it must return a torch.nn.Module, not {type(first).__name__}.",
        )
        lazy = [p for p in first.parameters() if nn.parameter.is_lazy(p)]
        require(not lazy, "it has lazy layers. Give each layer its size.")
        self.keeps_parts = bool(_storages(first) & _storages(second))

    def __call__(self) -> nn.Module:
        """Builds a new module, which draws its weights from the global generators."""
        module = copy.deepcopy(self.build()) if self.keeps_parts else self.build()
        for weight in filter(_has_gaps, module.parameters()):
            weight.data = weight.data.clone()  # fused optimisers ignore strides
        return module


def _storages(module: nn.Module) -> set[int]:
    tensors = itertools.chain(module.parameters(), module.buffers())
    dense = (tensor for tensor in tensors if tensor.layout == torch.strided and tensor.numel())
    return {tensor.untyped_storage().data_ptr() for tensor in dense}


def _has_gaps(weight: Tensor) -> bool:
    """Whether it is a slice of a larger tensor, and not one block of memory."""
    return not weight.is_contiguous() and torch.empty_like(weight).stride() != weight.stride()


@torch.no_grad()
def outputs_in_eval(module: nn.Module, inputs: Tensor) -> Tensor:
    """Runs a module on a copy of one batch [batch, ...], in eval mode and without gradients."""
    with evaluating(module):
        outputs: Tensor = module(inputs.clone())
    return outputs


def agree(first: Tensor, second: Tensor) -> bool:
    """Whether two outputs are equal but for rounding, with NaN equal to NaN.

    Each value may be off by a thousandth of `second`'s, plus a thousandth of its mean magnitude.
    """
    tolerance = 1e-3 * float(second[second.isfinite()].abs().sum() / second.numel())
    return torch.allclose(first, second, rtol=1e-3, atol=tolerance, equal_nan=True)


def check_storable(trained: nn.Module, build: Build, inputs: Tensor, untrained: Tensor) -> None:
    """Refuses a `trained` module whose outputs a new build with its stored weights would not give.

    `build` must give the module as it was before training. Unless that build's outputs for `inputs`
    are `untrained`, it is refused too.
    """
    again = build().to(inputs.device)
    require(
        agree(outputs_in_eval(again, inputs), untrained),
        "the module does not come out the same when it is built again, so its stored weights "
        "would not give this job's outputs. Draw random numbers from torch's or NumPy's global "
        "generator, and keep what training changes in the module and not in a global.",
    )
    load_module_arrays(again, module_arrays(trained))
    if agree(outputs_in_eval(again, inputs), outputs_in_eval(trained, inputs)):
        return
    stored = dict(again.named_buffers())
    lost = [k for k, x in trained.named_buffers() if k not in stored or not x.equal(stored[k])]
    raise InputError(
        f"training changes {', '.join(lost) or 'something'} outside the module's state_dict, so "
        "its stored weights would not give this job's outputs. Make it a parameter, or a buffer "
        "with persistent=True."
    )
