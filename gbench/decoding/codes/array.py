"""Fan's array codes."""

import numpy as np
from typing_extensions import override

from gbench.core.limits import check_code_size
from gbench.decoding.code import Code
from gbench.decoding.codes.spec import CodeSpec, Size
from gbench.errors import require


class Array(CodeSpec):
    """Fan's array LDPC code of length p², for a prime p.

    H has `rows` × p blocks, where block (i, j) is the p × p identity shifted left by i · j.

    >>> Array(p=11, rows=4).code.k
    80
    """

    p: Size
    rows: Size

    @override
    def build(self) -> Code:
        p, rows = self.p, self.rows
        check_code_size(p * p, p * rows, p * p * rows)
        require(p > 1 and all(p % x for x in range(2, p)), f"code.p must be a prime, not {p}.")
        require(rows <= p, f"code.rows can be at most code.p, which is {p}.")
        return Code.from_shifts("array", -np.outer(range(rows), range(p)) % p, p)
