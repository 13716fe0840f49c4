"""The short LDPC codes for telecommands, from CCSDS 231.1-O-1."""

import numpy as np
from typing_extensions import override

from gbench.decoding.code import Code
from gbench.decoding.codes.spec import CodeSpec, Size
from gbench.errors import require

# The shift of each block, with -1 for a zero block. Those on the diagonal also get the identity.
_SHIFTS = {
    128: (
        (7, 2, 14, 6, -1, 0, 13, 0),
        (6, 15, 0, 1, 0, -1, 0, 7),
        (4, 1, 15, 14, 11, 0, -1, 3),
        (0, 1, 9, 13, 14, 1, 0, -1),
    ),
    256: (
        (31, 15, 25, 0, -1, 20, 12, 0),
        (28, 30, 29, 24, 0, -1, 1, 20),
        (8, 0, 28, 1, 29, 0, -1, 21),
        (18, 30, 1, 30, 25, 26, 0, -1),
    ),
    512: (
        (63, 30, 50, 25, -1, 43, 62, 0),
        (56, 61, 50, 23, 0, -1, 37, 26),
        (16, 0, 55, 27, 56, 0, -1, 43),
        (35, 56, 62, 11, 58, 3, 0, -1),
    ),
}


class Ccsds(CodeSpec):
    """The CCSDS telecommand LDPC code of rate 1/2 and length n = 128, 256 or 512.

    >>> Ccsds(n=256).code.k
    128
    """

    message_comes_first = True

    n: Size

    @override
    def build(self) -> Code:
        require(self.n in _SHIFTS, f"CCSDS has code.n=128, 256 or 512, not {self.n}.")
        blocks = Code.from_shifts("ccsds", np.array(_SHIFTS[self.n]), self.n // 8)
        return Code.from_matrix(blocks.sparse() + np.eye(self.n // 2, self.n), "ccsds")
