"""The LDPC codes of 5G NR: 3GPP TS 38.212, for one code block and a full circular buffer."""

import dataclasses
from typing import Annotated

import numpy as np
from pydantic import Field
from typing_extensions import override

from gbench.core.limits import check_code_size
from gbench.core.settings import Role
from gbench.decoding.code import Code
from gbench.decoding.codes.spec import CodeSpec, Size
from gbench.decoding.codes.tables import base_matrices
from gbench.errors import require

# Each lifting size, with the number of its set.
_LIFTS = sorted(
    (odd << power, number)
    for number, odd in enumerate((2, 3, 5, 7, 9, 11, 13, 15))
    for power in range(8)
    if odd << power <= 384
)
_LARGEST_K = {1: 8448, 2: 3840}
_CRC_BITS = 16  # of a payload of up to 3,824 bits; above that, its size decides nothing
_UNSENT_BLOCKS = 2  # the first ones
_STARTS = {1: (0, 17, 33, 56), 2: (0, 13, 25, 43)}  # of each redundancy version, in blocks
_CORE_BLOCKS = 4  # of parity bits that depend on each other, and so cannot be dropped


class Nr(CodeSpec):
    """The 5G NR code that sends k message bits as n coded bits, in each redundancy version of `rv`.

    k is all that enters the encoder, so it includes the CRC. The base graph is the standard's
    for the payload without it, unless `graph` names one.

    H lacks the filler bits, which are known zeros, and the checks whose parity bit is never sent.

    >>> code = Nr(k=512, n=1024).code
    >>> code.n, code.n_checks // 64, code.edges // 64
    (1152, 10, 59)
    """

    k: Size
    n: Size
    graph: Annotated[int | None, Field(ge=1, le=2), Role.CONTENT] = None
    rv: Annotated[tuple[Annotated[int, Field(ge=0, le=3)], ...], Role.CONTENT] = (0,)
    interleave: Annotated[bool, Role.CONTENT] = True

    message_comes_first = True

    @property
    @override
    def transmissions(self) -> int:
        return len(self.rv)

    @property
    def base_graph(self) -> int:
        """The base graph, 1 or 2: `graph` if it is set, or else that of clause 7.2.2."""
        if self.graph is not None:
            return self.graph
        payload, rate = self.k - _CRC_BITS, self.k / self.n
        return 2 if payload <= 292 or (payload <= 3824 and rate <= 0.67) or rate <= 0.25 else 1

    @property
    def lifting(self) -> tuple[int, int]:
        """The lifting size Z, and the number of the set that it belongs to."""
        steps = ((640, 10), (560, 9), (192, 8), (0, 6))
        blocks = 22 if self.base_graph == 1 else next(x for above, x in steps if self.k > above)
        return next((lift, number) for lift, number in _LIFTS if blocks * lift >= self.k)

    @override
    def build(self) -> Code:
        k, n = self.k, self.n
        require(self.rv, "code.rv needs a redundancy version.")
        check_code_size(total := n * len(self.rv))
        require(
            12 <= k < total,
            f"NR needs a code.k of at least 12 and below code.n, not {k} of {total}.",
        )
        require(
            k <= _LARGEST_K[self.base_graph],
            f"code.k={k} is too large for base graph {self.base_graph}. One code block carries at "
            f"most {_LARGEST_K[2]:,} bits with code.graph=2, and {_LARGEST_K[1]:,} with "
            "code.graph=1. NR splits more into several code blocks, so give the sizes of one.",
        )
        lift, number = self.lifting
        base = base_matrices("nr")[f"GRAPH {self.base_graph} SET {number}"]
        whole = Code.from_shifts("nr", np.where(base < 0, -1, base % lift), lift)

        rows, columns = np.arange(whole.n_checks), np.arange(whole.n)
        whole = dataclasses.replace(whole, lift=lift, uncut_rows=rows, uncut_columns=columns)
        # What is sent goes round the circular buffer, more than once at the lowest rates.
        parity = whole.n - whole.n_checks
        buffer = np.r_[_UNSENT_BLOCKS * lift : k, parity : whole.n]
        blocks = np.array(_STARTS[self.base_graph])[list(self.rv)] + _UNSENT_BLOCKS
        sent = buffer.take(buffer.searchsorted(blocks * lift)[:, None] + np.arange(n), mode="wrap")
        rows = np.union1d(np.arange(_CORE_BLOCKS * lift), sent[sent >= parity] - parity)
        columns = np.r_[:k, parity + rows]
        return whole.cut(rows, columns).sending(columns.searchsorted(sent.ravel()))
