"""The LDPC codes of 5G NR: 3GPP TS 38.212, for one code block and redundancy version 0."""

from typing import Annotated

import numpy as np
from pydantic import Field
from typing_extensions import override

from gbench.core.limits import check_code_size
from gbench.core.settings import Role
from gbench.decoding.code import Code
from gbench.decoding.codes.spec import CodeSpec, Size
from gbench.decoding.codes.tables import base_matrices
from gbench.errors import InputError, require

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
_CORE_BLOCKS = 4  # of parity bits that depend on each other, and so cannot be dropped


class Nr(CodeSpec):
    """The 5G NR code that sends k message bits as n coded bits.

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

    def _check_one_block(self) -> None:
        largest = _LARGEST_K[self.base_graph]
        if self.k > largest:
            chosen = "" if self.graph else ", which NR takes at this size and rate,"
            other = ", or take code.graph=1" if self.k <= _LARGEST_K[1] else ""
            raise InputError(
                f"Base graph {self.base_graph}{chosen} carries at most {largest:,} bits, not "
                f"{self.k:,}. NR splits more into several code blocks. Give code.k and code.n of "
                f"one block{other}."
            )

    @override
    def build(self) -> Code:
        k, n = self.k, self.n
        check_code_size(n)
        require(12 <= k < n, f"NR needs a code.k of at least 12 and below code.n, not {k} of {n}.")
        self._check_one_block()
        lift, number = self.lifting
        base = base_matrices("nr")[f"GRAPH {self.base_graph} SET {number}"]
        whole = Code.from_shifts("nr", np.where(base < 0, -1, base % lift), lift)

        sendable = k - _UNSENT_BLOCKS * lift
        checks = int(np.clip(n - sendable, _CORE_BLOCKS * lift, whole.n_checks))
        columns = np.r_[:k, whole.n - whole.n_checks + np.arange(checks)]
        kept = whole.sparse()[:checks][:, columns].tocsr().sorted_indices().tocoo()
        # What is sent goes round the circular buffer, more than once at the lowest rates.
        buffer = np.arange(_UNSENT_BLOCKS * lift, len(columns))
        sent = np.resize(buffer, n)
        return Code(
            name="nr",
            n=len(columns),
            n_checks=checks,
            check=kept.row.astype(np.int64),
            variable=kept.col.astype(np.int64),
            punctured=np.setdiff1d(np.arange(len(columns)), sent),
            repeated=sent[len(buffer) :],
            base_rows=np.arange(checks) // lift,
            base_columns=columns // lift,
        )
