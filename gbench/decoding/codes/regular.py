"""Seeded regular LDPC codes with exact degrees, and no 4-cycles where a search finds none.

Edges start in a random arrangement. Each edge that lies on a 4-cycle then swaps its check with
another edge, which keeps every degree, until none is left or the search runs out of tries.
"""

import math
import random
from typing import Annotated

import numpy as np
from typing_extensions import override

from gbench.core.limits import check_code_size
from gbench.core.seeds import derive_seed, permutation
from gbench.core.settings import Count, Role
from gbench.decoding.code import Code
from gbench.decoding.codes.spec import CodeSpec, Size
from gbench.errors import require

_SPARE_TRIES = 150_000
_TRIES_AN_EDGE = 20
_TEMPERATURE = 0.12
_MAX_WORK = 60_000_000


class Regular(CodeSpec):
    """A seeded random LDPC code with d_v checks at each bit and d_c bits at each check.

    d_c is 2 d_v unless it or k is given. k only sets the number of checks to n - k, so dependent
    checks make the true dimension larger. A search removes as many 4-cycles as it can.

    >>> Regular(n=96, d_v=3).code.n_checks
    48
    """

    n: Size
    d_v: Size
    d_c: Annotated[Count | None, Role.CONTENT] = None
    k: Annotated[Count | None, Role.CONTENT] = None
    seed: Annotated[int, Role.CONTENT] = 0

    @override
    def build(self) -> Code:
        return _search(self.n, self.d_v, _check_degree(self), self.seed)


def _search(n: int, d_v: int, d_c: int, seed: int) -> Code:
    n_checks = n * d_v // d_c
    # Dealing checks out in turn gives exact degrees and no repeated edge.
    variable = np.repeat(permutation(n, seed, "columns"), d_v)
    graph = _Graph(n, n_checks, variable.tolist(), [e % n_checks for e in range(n * d_v)])
    # Only random() is promised to stay the same between Python releases.
    rng = random.Random(derive_seed(seed, "regular code"))
    for edge in [*range(n * d_v)] * 3:
        other = int(rng.random() * n * d_v)
        if graph.can_swap(edge, other):
            graph.swap(edge, other)
    if _may_avoid_cycles(n, d_v, d_c):
        _remove_four_cycles(graph, rng, tries=_SPARE_TRIES + _TRIES_AN_EDGE * n * d_v // d_c)
    return Code.from_edges("regular", (n_checks, n), graph.check, graph.variable)


def _may_avoid_cycles(n: int, d_v: int, d_c: int) -> bool:
    """Whether there are enough checks for a graph with no 4-cycles, which does not promise one.

    Without 4-cycles, each check meets d_c (d_v - 1) distinct others.
    """
    return d_c * (d_v - 1) <= n * d_v // d_c - 1


def _check_degree(config: Regular) -> int:
    """Returns d_c, and refuses sizes for which no code exists or the search is too slow."""
    n, d_v, d_c = config.n, config.d_v, config.d_c
    check_code_size(n, edges=n * d_v)
    if config.k is not None:
        require(config.k < n, f"code.k must be below n = {n}.")
        implied, remainder = divmod(n * d_v, n - config.k)
        require(
            not remainder and d_c in (None, implied),
            f"code.k={config.k} needs d_c = n d_v / (n - k) = {n * d_v / (n - config.k):g}: "
            "choose code.k so that this is a whole number, or give code.d_c alone.",
        )
        d_c = implied
    d_c = d_c or 2 * d_v
    require(d_v < d_c <= n, f"code=regular needs d_v < d_c ≤ n, not {d_v}, {d_c} and {n}.")
    step = d_c // math.gcd(d_v, d_c)
    require(
        n % step == 0,
        f"n d_v = {n * d_v} edges do not fill checks of degree {d_c}. "
        f"Try code.n={n + step - n % step}.",
    )
    check_code_size(n, n * d_v // d_c)
    require(
        n * d_v * (20 + d_v * d_c * _may_avoid_cycles(n, d_v, d_c) // 8) <= _MAX_WORK,
        f"A regular code with n = {n:,}, d_v = {d_v} and d_c = {d_c} is past the limit of the "
        "random search, which would take minutes. Lower code.n or code.d_v, or use code=file.",
    )
    return d_c


class _Graph:
    def __init__(self, n: int, n_checks: int, variable: list[int], check: list[int]) -> None:
        self.variable, self.check = variable, check
        self.checks_of: list[set[int]] = [set() for _ in range(n)]
        self.variables_of: list[set[int]] = [set() for _ in range(n_checks)]
        for v, c in zip(variable, check, strict=True):
            self.checks_of[v].add(c)
            self.variables_of[c].add(v)

    def can_swap(self, a: int, b: int) -> bool:
        return (
            self.check[a] not in self.checks_of[self.variable[b]]
            and self.check[b] not in self.checks_of[self.variable[a]]
        )

    def swap(self, a: int, b: int) -> None:
        old_a, old_b = self.check[a], self.check[b]
        for edge, old, new in ((a, old_a, old_b), (b, old_b, old_a)):
            v = self.variable[edge]
            self.checks_of[v] ^= {old, new}
            self.variables_of[old].remove(v)
            self.variables_of[new].add(v)
            self.check[edge] = new

    def cycles_through(self, edge: int) -> int:
        own = self.check[edge]
        members, count = self.variables_of[own], 0
        for other in self.checks_of[self.variable[edge]]:
            if other != own:
                count += len(members & self.variables_of[other]) - 1
        return count


def _remove_four_cycles(graph: _Graph, rng: random.Random, tries: int) -> None:
    edges = range(len(graph.check))
    while tries > 0 and (on_cycles := [edge for edge in edges if graph.cycles_through(edge)]):
        for edge in on_cycles * (1 + len(edges) // (4 * len(on_cycles))):
            other = int(rng.random() * len(edges))
            if tries <= 0 or not (own := graph.cycles_through(edge)):
                continue
            tries -= 1
            if graph.can_swap(edge, other):
                before = own + graph.cycles_through(other)
                graph.swap(edge, other)
                added = graph.cycles_through(edge) + graph.cycles_through(other) - before
                # A rare step uphill gets out of dead ends in small, tight codes.
                if added > 0 and rng.random() > math.exp(-added / _TEMPERATURE):
                    graph.swap(edge, other)
