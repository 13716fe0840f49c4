"""Train neural decoders and CNNs, measure how they generalize, and test the bounds."""

import importlib
from typing import TYPE_CHECKING, Any

from gbench.errors import InputError
from gbench.version import __version__

if TYPE_CHECKING:
    from gbench.api.scoring import certify, certify_holdout, score_network
    from gbench.api.sweeps import load_history, load_job, load_results, run, search

__all__ = [
    "InputError",
    "__version__",
    "certify",
    "certify_holdout",
    "load_history",
    "load_job",
    "load_results",
    "run",
    "score_network",
    "search",
]


def __getattr__(name: str) -> Any:
    # The command line must start without pandas, and reading results needs no torch.
    for module in ("sweeps", "scoring") if name in __all__ else ():
        if function := getattr(importlib.import_module(f"gbench.api.{module}"), name, None):
            return function
    raise AttributeError(f"module 'gbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
