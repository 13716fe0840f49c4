"""Hamming codes: column j of H is j + 1 in binary."""

import numpy as np

from gbench.decoding.code import Code
from gbench.decoding.config import CodeConfig
from gbench.errors import require
from gbench.limits import check_code_size


def primitive_degree(config: CodeConfig) -> int:
    """r, for a block length of 2^r - 1."""
    n = config.n or 0
    check_code_size(n)
    r = max(2, n.bit_length())
    require(n == 2**r - 1, f"code={config.kind} needs n = 2^r - 1, such as {2**r - 1}, not {n}.")
    return r


def build(config: CodeConfig) -> Code:
    r = primitive_degree(config)
    k = 2**r - 1 - r
    require(config.k in (None, k), f"The Hamming code of length {config.n} has k = {k}.")
    return Code.from_dense(np.arange(1, 2**r) >> np.arange(r)[:, None] & 1, "hamming")
