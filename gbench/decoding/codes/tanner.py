"""Tanner's (155, 64) code: a 3×5 array of 31×31 circulants with shifts 5^i 2^j mod 31."""

import numpy as np

from gbench.decoding.code import Code
from gbench.decoding.config import CodeConfig


def build(config: CodeConfig) -> Code:
    return Code.from_shifts("tanner", np.outer(5 ** np.arange(3), 2 ** np.arange(5)) % 31, 31)
