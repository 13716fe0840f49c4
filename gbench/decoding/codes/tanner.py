"""Tanner's (155, 64) code."""

import numpy as np
from typing_extensions import override

from gbench.decoding.code import Code
from gbench.decoding.codes.spec import CodeSpec


class Tanner(CodeSpec):
    """Tanner's (155, 64) LDPC code: a 3×5 array of 31×31 circulants, with shifts 5^i 2^j mod 31.

    >>> Tanner().code.k
    64
    """

    @override
    def build(self) -> Code:
        return Code.from_shifts("tanner", np.outer(5 ** np.arange(3), 2 ** np.arange(5)) % 31, 31)
