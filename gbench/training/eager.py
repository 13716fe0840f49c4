"""Torch's optimisers, without the wrappers that only `torch.compile` and the profiler need.

The wrappers import torch's compiler, which takes as long as importing torch does. Steps here
always run without gradients and call no hooks, so `differentiable=True` has no effect.
"""

import inspect
from typing import TypeVar, cast

import torch

Kind = TypeVar("Kind", bound=type[torch.optim.Optimizer])


def _unwrapped(kind: Kind) -> Kind:
    names = ("add_param_group", "zero_grad", "state_dict", "load_state_dict", "step")
    methods = {name: inspect.unwrap(getattr(kind, name)) for name in names}
    methods["step"] = torch.no_grad()(methods["step"])
    methods["step"].hooked = True  # or torch would wrap it again
    return cast(Kind, type(kind.__name__, (kind,), methods | {"__module__": __name__}))


SGD, Adam, AdamW = (
    _unwrapped(torch.optim.SGD),
    _unwrapped(torch.optim.Adam),
    _unwrapped(torch.optim.AdamW),
)
