"""Polar and Reed-Muller codes, which keep some rows of the Kronecker power G of [[1, 0], [1, 1]].

A codeword is x = uG, and G is its own inverse. So each column of G gives one bit of u, and the
columns of the frozen bits are the rows of H.
"""

import dataclasses
import functools
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from typing_extensions import override

from gbench.core.limits import MAX_SHORT_CODE
from gbench.core.settings import Role
from gbench.decoding.code import Code, Indices
from gbench.decoding.codes.spec import CodeSpec, Size
from gbench.errors import require


class Polar(CodeSpec):
    """The (n, k) polar code, with no CRC and no rate matching.

    `design` picks the frozen bits: by Bhattacharyya parameters at an Es/N0 of `design_db`, or by 5G
    NR's sequence. `systematic` matters only with `errors=information`, where it takes the message
    from the codeword's own bits.

    >>> Polar(n=64, k=32).code.edges
    576
    """

    n: Size
    k: Size
    design: Annotated[Literal["bhattacharyya", "nr"], Role.CONTENT] = "bhattacharyya"
    design_db: Annotated[float, Field(ge=-20, le=20), Role.CONTENT] = 4.0  # an Es/N0
    systematic: Annotated[bool, Role.CONTENT] = False

    @override
    def build(self) -> Code:
        n, k = self.n, self.k
        require(
            2 <= n <= MAX_SHORT_CODE and n.bit_count() == 1,
            f"A polar code's code.n is a power of 2, up to {MAX_SHORT_CODE:,}, and not {n}.",
        )
        require(k < n, f"code.k must be below code.n, which is {n}.")
        order = _nr_order(n) if self.design == "nr" else _bhattacharyya_order(n, self.design_db)
        # The field's database of matrices lists the rows by their bit-reversed indices.
        frozen = sorted(order[: n - k], key=lambda bit: f"{bit:0{n.bit_length()}b}"[::-1])
        free = np.sort(order[n - k :])
        code = Code.from_matrix(_columns(n)[frozen], "polar")
        if self.errors != "information":
            return code
        if self.systematic:  # the message is the codeword's own bits at those places
            return dataclasses.replace(code, information=free)
        return dataclasses.replace(code, readout=_columns(n)[free])


class ReedMuller(CodeSpec):
    """The Reed-Muller code of order r and length 2^m.

    >>> ReedMuller(r=2, m=5).code.k
    16
    """

    r: Annotated[int, Field(ge=0), Role.CONTENT]
    m: Annotated[int, Field(ge=1, le=MAX_SHORT_CODE.bit_length() - 1), Role.CONTENT]

    @override
    def build(self) -> Code:
        require(self.r < self.m, f"code.r must be below code.m, which is {self.m}.")
        is_frozen = np.bitwise_count(np.arange(2**self.m)) < self.m - self.r
        return Code.from_matrix(_columns(2**self.m)[is_frozen], "reed_muller")


def _columns(n: int) -> NDArray[np.uint8]:
    """Returns the transpose [n, n] of G, the Kronecker power of [[1, 0], [1, 1]]."""
    kernel = np.array([[1, 1], [0, 1]], np.uint8)
    return functools.reduce(np.kron, [kernel] * (n.bit_length() - 1))


def _bhattacharyya_order(n: int, esn0_db: float) -> Indices:
    """Returns the n bit channels' indices from the worst Bhattacharyya parameter to the best.

    The first split decides an index's lowest bit, as in the field's database of matrices.
    """
    logs = np.array([-(10 ** (esn0_db / 10))])
    while len(logs) < n:
        logs = np.concatenate([logs + np.log1p(-np.expm1(logs)), 2 * logs])  # 2z - z², and z²
    return np.argsort(-logs, kind="stable")


def _nr_order(n: int) -> Indices:
    order = np.loadtxt(Path(__file__).parent / "tables" / "nr_polar.txt", np.int64).ravel()
    return order[order < n]
