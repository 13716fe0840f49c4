"""Primitive narrow-sense BCH codes, with H made of the cyclic shifts of the check polynomial."""

import itertools

import numpy as np
from typing_extensions import override

from gbench.core.limits import check_code_size
from gbench.decoding.code import Code, Indices
from gbench.decoding.codes.hamming import primitive_degree
from gbench.decoding.codes.spec import CodeSpec, Size
from gbench.errors import InputError


class Bch(CodeSpec):
    """The primitive narrow-sense BCH code of length n = 2^r - 1 with k message bits.

    H is n - k shifts of the check polynomial. A k that no such code has is refused.

    >>> Bch(n=63, k=45).code.edges
    432
    """

    n: Size
    k: Size

    @override
    def build(self) -> Code:
        n, k = self.n, self.k
        r = primitive_degree("bch", n)
        roots_of_generator = _generator_roots(n, k)
        powers = _field_powers(r)
        logarithms = np.zeros(n + 1, np.int64)
        logarithms[powers] = np.arange(n)

        # h(x) = Π (x + α^i) over the roots of x^n + 1 that g(x) lacks, highest power first.
        h = np.ones(1, np.int64)
        for exponent in sorted(set(range(n)) - roots_of_generator):
            scaled = np.where(h > 0, powers[(logarithms[h] + exponent) % n], 0)
            h = np.append(h, 0) ^ np.append(0, scaled)

        taps, rows = np.flatnonzero(h), np.arange(n - k)
        check_code_size(n, len(rows), len(rows) * len(taps))
        columns = (rows[:, None] + taps).ravel()
        return Code.from_edges("bch", (n - k, n), np.repeat(rows, len(taps)), columns)


def _generator_roots(n: int, k: int) -> set[int]:
    """Returns the exponents i with g(α^i) = 0, for the generator g of the (n, k) BCH code.

    They are the whole cyclotomic cosets of 1, 2, 3, ... It raises InputError if no such code
    exists.
    """
    roots: set[int] = set()
    dimensions = set()
    for exponent in range(1, n):
        while exponent not in roots:
            roots.add(exponent)
            exponent = 2 * exponent % n
        dimensions.add(n - len(roots))
        if n - len(roots) == k:
            return roots
    nearest = sorted(sorted(dimensions, key=lambda option: abs(option - k))[:4])
    raise InputError(f"No BCH code has n = {n} and k = {k}. Set code.k to one of {nearest}.")


def _field_powers(r: int) -> Indices:
    """Returns α^0, α^1, ... in GF(2^r), built on the smallest primitive polynomial."""
    for polynomial in itertools.count(2**r + 1, 2):
        powers, value = [1], 2
        while value != 1:
            powers.append(value)
            value = value << 1 ^ (polynomial if value >> (r - 1) else 0)
        if len(powers) == 2**r - 1:
            break
    return np.array(powers)
