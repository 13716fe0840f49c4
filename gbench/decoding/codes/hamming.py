"""Hamming codes."""

from typing import Annotated

import numpy as np
from typing_extensions import override

from gbench.core.limits import check_code_size
from gbench.core.settings import Count, Role
from gbench.decoding.code import Code
from gbench.decoding.codes.spec import CodeSpec, Size
from gbench.errors import require


class Hamming(CodeSpec):
    """The Hamming code of length n = 2^r - 1: column j of H is j + 1 in binary.

    A `k` is only checked to be n - r.

    >>> Hamming(n=7).code.k
    4
    """

    n: Size
    k: Annotated[Count | None, Role.CONTENT] = None

    @override
    def build(self) -> Code:
        r = primitive_degree("hamming", self.n)
        k = self.n - r
        require(self.k in (None, k), f"The Hamming code of length {self.n} has k = {k}.")
        return Code.from_matrix(np.arange(1, 2**r) >> np.arange(r)[:, None] & 1, "hamming")


def primitive_degree(family: str, n: int) -> int:
    """Returns the r for which n = 2^r - 1, or raises an InputError that names `family`."""
    check_code_size(n)
    r = max(2, n.bit_length())
    require(n == 2**r - 1, f"code={family} needs n = 2^r - 1, such as {2**r - 1}, not {n}.")
    return r
