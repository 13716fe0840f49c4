"""Weight sharing, as an index from the places where weights act to the parameters.

A sharing gives each edge and each bit a label, and places with equal labels share a parameter.
Labels mean the same in other codes of a family, which is how weights transfer.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gbench.decoding.code import Code, Indices
from gbench.errors import InputError

Sharing = Literal["none", "iterations", "edges", "all", "protograph", "degree"]
Places = Literal["edges", "pairs", "bits"]


@dataclass(frozen=True)
class Scheme:
    """A way to share weights, which is one value of `decoder.share`."""

    # A label for each check and for each bit. An edge has those of its two ends.
    label: Callable[[Code], tuple[Indices, Indices]]
    names: tuple[str, str]  # of the two labels, in exported files
    across_iterations: bool = False


def _own(code: Code) -> tuple[Indices, Indices]:
    return np.arange(1, code.n_checks + 1), np.arange(1, code.n + 1)


def _same(code: Code) -> tuple[Indices, Indices]:
    return np.zeros(code.n_checks, np.int64), np.zeros(code.n, np.int64)


def _base_entry(code: Code) -> tuple[Indices, Indices]:
    if code.protograph is None:
        raise InputError(
            f"decoder.share=protograph needs a quasi-cyclic code, and the H of {code.name} is not "
            "made of circulants. Use decoder.share=degree."
        )
    return code.protograph[0] + 1, code.protograph[1] + 1


SCHEMES: dict[str, Scheme] = {
    "none": Scheme(_own, ("check", "variable")),
    "iterations": Scheme(_own, ("check", "variable"), across_iterations=True),
    "edges": Scheme(_same, ("check", "variable")),
    "all": Scheme(_same, ("check", "variable"), across_iterations=True),
    "protograph": Scheme(_base_entry, ("base_row", "base_column")),
    "degree": Scheme(
        lambda code: (code.row_weights, code.column_weights), ("check_degree", "variable_degree")
    ),
}


@dataclass(frozen=True, eq=False)
class Grouping:
    """Says which parameter of a weight each edge, pair or bit uses, within one iteration."""

    index: Indices  # the parameter of each place
    labels: Indices  # [parameters, 3]: of the check, the bit and a pair's other check; or 0


@functools.lru_cache(maxsize=32)
def grouping(code: Code, share: str, places: Places) -> Grouping:
    """Groups a code's edges, pairs or bits, as `places` says, by the parameter that they share.

    `share` is a value of `decoder.share`. It raises InputError for "protograph" on a code that is
    not quasi-cyclic.

    >>> grouping(Code.from_matrix([[1, 1, 0], [0, 1, 1]]), "degree", "edges").index.tolist()
    [0, 1, 1, 0]
    """
    checks, bits = SCHEMES[share].label(code)
    if places == "bits":
        labels = [0 * bits, bits, 0 * bits]
    elif places == "edges":
        labels = [checks[code.check], bits[code.variable], 0 * code.check]
    else:
        edge, source = code.pairs
        labels = [checks[code.check[edge]], bits[code.variable[edge]], checks[code.check[source]]]
    key = (labels[0] << 40) + (labels[1] << 20) + labels[2]
    _, first, index = np.unique(key, return_index=True, return_inverse=True)
    found = np.stack(labels, axis=1)[first]
    # Where everything is shared there is one parameter, even for a code with no pairs.
    is_single = SCHEMES[share].label is _same
    return Grouping(index, np.zeros((1, 3), np.int64) if is_single else found)
