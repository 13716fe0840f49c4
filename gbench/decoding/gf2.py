"""Gaussian elimination over GF(2), which gives a code's dimension and an encoder."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gbench.decoding.kernels.compiler import kernel


class Encoder(NamedTuple):
    """Bit `parity_bits[r]` is the XOR of the other bits that row r of `rows` holds."""

    message_bits: NDArray[np.int32]
    parity_bits: NDArray[np.int32]
    rows: NDArray[np.uint64]  # H in reduced echelon form, 64 columns a word

    def encode(self, messages: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """[frames, k] to [frames, n]."""
        codewords = np.zeros((len(messages), len(self.message_bits) + len(self.rows)), np.uint8)
        codewords[:, self.message_bits] = messages
        codewords[:, self.parity_bits] = messages.astype(np.float32) @ self.parity_matrix() % 2
        return codewords

    def parity_matrix(self) -> NDArray[np.uint8]:
        """[k, n - k]: which message bits each parity bit sums."""
        bits = np.unpackbits(self.rows.view(np.uint8), axis=1, bitorder="little")
        return bits[:, self.message_bits].T


def systematic_encoder(
    n_checks: int, n: int, check: NDArray[np.int64], variable: NDArray[np.int64]
) -> Encoder:
    rows = np.zeros((n_checks, -(-n // 64)), np.uint64)
    np.bitwise_or.at(rows, (check, variable // 64), 1 << (variable % 64).astype(np.uint64))
    pivots = np.zeros(n, np.int32)
    rank = _eliminate(rows, pivots)
    message_bits = np.setdiff1d(np.arange(n, dtype=np.int32), pivots[:rank])
    return Encoder(message_bits, pivots[:rank], rows[:rank].copy())


@kernel
def _eliminate(rows: NDArray[np.uint64], pivots: NDArray[np.int32]) -> int:
    rank = 0
    # From the right, where standard codes keep a sparse parity part: there is less fill-in.
    for column in range(len(pivots) - 1, -1, -1):
        word, bit = column // 64, np.uint64(1) << np.uint64(column % 64)
        found = rank
        while found < len(rows) and not rows[found, word] & bit:
            found += 1
        if found == len(rows):
            continue
        pivot = rows[rank]
        for i in range(word + 1):
            pivot[i], rows[found, i] = rows[found, i], pivot[i]
        for other in range(len(rows)):
            if other != rank and rows[other, word] & bit:
                row = rows[other]
                for i in range(word + 1):
                    row[i] ^= pivot[i]
        pivots[rank] = column
        rank += 1
    return rank
