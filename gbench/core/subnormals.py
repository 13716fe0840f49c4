"""Counts numbers below 1e-38 as 0, as weight decay drives a dead filter's weights there.

An Intel CPU computes with such subnormal numbers so slowly that a step can take 20 times as long.
"""

import contextlib
import sys
from collections.abc import Iterator

import torch


@contextlib.contextmanager
def flushed_subnormals() -> Iterator[None]:
    """Within this, the calling thread counts subnormal numbers as 0, in every library."""
    were_flushed = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(were_flushed)
