"""Seeds the global random generators, from which users' code and torch's layers draw."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np
import torch

from gbench.core.seeds import derive_seed


@contextlib.contextmanager
def seeded(seed: int, *names: str | int) -> Iterator[None]:
    """Seeds the global generators of torch's CPU, NumPy and Python, and then puts them back.

    Each list of `names` gives another stream for the same `seed`.
    """
    derived = derive_seed(seed, *names)
    of_numpy, of_python = np.random.get_state(), random.getstate()
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derived)
            np.random.seed(derived % 2**32)
            random.seed(derived)
            yield
    finally:
        np.random.set_state(of_numpy)
        random.setstate(of_python)


def seed_step(seed: int, step: int) -> None:
    """Seeds torch's global generators from `seed` and the training step, and leaves them so.

    A resumed run then draws the same numbers in that step, such as its dropout.
    """
    derived = derive_seed(seed, "step", step)
    torch.default_generator.manual_seed(derived)
    if torch.cuda.is_initialized():  # or torch queues the call, which outlasts a small step
        torch.cuda.manual_seed_all(derived)
