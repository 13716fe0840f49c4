"""Spreads kernel calls, which release the GIL, over torch's number of threads."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


@functools.cache
def _pool(threads: int) -> ThreadPoolExecutor:
    # A thread would otherwise keep the arithmetic of whichever caller happened to start it.
    return ThreadPoolExecutor(threads, initializer=torch.set_flush_denormal, initargs=(False,))


def spread(function: Callable[[Sequence[Item]], Result], items: Sequence[Item]) -> list[Result]:
    """Calls `function` on consecutive slices of `items` in parallel, and lists its results.

    There is one slice for each of torch's threads, or for each item if those are fewer.
    """
    count = max(1, min(torch.get_num_threads(), len(items)))
    if count == 1:
        return [function(items)]
    shares = [items[i * len(items) // count : (i + 1) * len(items) // count] for i in range(count)]
    others = [_pool(torch.get_num_threads()).submit(function, share) for share in shares[1:]]
    return [function(shares[0]), *(future.result() for future in others)]


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Makes torch and the kernels use one thread within the `with` block."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
