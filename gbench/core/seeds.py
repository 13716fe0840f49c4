"""Random streams derived by name, so that adding one never shifts another."""

import hashlib

import numpy as np


def derive_seed(seed: int, *names: str | int) -> int:
    """Returns a 63-bit seed that depends on `seed` and on every name."""
    digest = hashlib.sha256("/".join(map(str, (seed, *names))).encode()).digest()
    return int.from_bytes(digest[:8], "little") >> 1


def permutation(size: int, seed: int, *names: str | int) -> np.typing.NDArray[np.int64]:
    """Returns a shuffle of range(size) that depends on `seed` and on every name.

    It is the same in every NumPy release, which `Generator.permutation` need not be.
    """
    keys = np.random.PCG64(derive_seed(seed, *names)).random_raw(size)
    return np.argsort(keys)
