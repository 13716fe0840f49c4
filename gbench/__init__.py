"""Train neural decoders and CNNs, measure how they generalize, and test the bounds."""

import importlib
from typing import TYPE_CHECKING, Any

from gbench.errors import InputError
from gbench.version import __version__

if TYPE_CHECKING:
    from gbench.api import (
        certify,
        certify_holdout,
        load_history,
        load_job,
        load_results,
        run,
        score_network,
        search,
    )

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
    # The functions need torch and pandas, which the command line must start without.
    if name in __all__:
        return getattr(importlib.import_module("gbench.api"), name)
    raise AttributeError(f"module 'gbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
