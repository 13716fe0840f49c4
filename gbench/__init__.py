"""Train neural decoders and CNNs, measure how they generalize, and test the bounds."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gbench.api import load_job, score_network

__version__ = "0.1.0"
__all__ = ["__version__", "load_job", "score_network"]


def __getattr__(name: str) -> Any:
    # The API needs torch, which the command line must start without.
    if name in __all__:
        from gbench import api

        return getattr(api, name)
    raise AttributeError(f"module 'gbench' has no attribute {name!r}")
