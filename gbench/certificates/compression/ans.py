"""Asymmetric numeral systems (Duda), with 32-bit words and probabilities in units of 2^-24.

The bytes are those of the constriction library's coder, with no need for a compiled package.
"""

import bisect
from collections.abc import Iterable, Sequence

import numpy as np

_BITS = 24
_TOTAL = 1 << _BITS

# Symbol s owns the units from edges[s] to edges[s + 1].
Edges = Sequence[int]


def uniform(options: int) -> Edges:
    """Returns the cumulative frequencies, from 0 to 2^24, of `options` equally likely symbols.

    The last symbol gets the remainder.
    """
    width = _TOTAL // options
    return [*range(0, width * options, width), _TOTAL]


def categorical(frequencies: np.typing.NDArray[np.float64]) -> Edges:
    """Returns the cumulative `frequencies`, scaled to whole numbers from 0 to 2^24.

    Each symbol gets at least 1, so that any can be coded.
    """
    sums, count = np.cumsum(frequencies), len(frequencies)
    scaled = np.append(0, sums[:-1]) * ((_TOTAL - count) / sums[-1])
    return [*(scaled.astype(np.int64) + np.arange(count)).tolist(), _TOTAL]


class Coder:
    """A stack of coded symbols, which come off in the reverse of the order that they went on.

    >>> coder = Coder()
    >>> coder.push([2, 0, 1], uniform(3))
    >>> Coder(coder.words()).pop(3, uniform(3))
    [1, 0, 2]
    """

    def __init__(self, words: Iterable[int] = ()) -> None:
        self._words, self._state = list(words), 0
        while self._words and self._state < 1 << 32:
            self._state = self._state << 32 | self._words.pop()

    def push(self, symbols: Iterable[int], edges: Edges) -> None:
        """Encodes the symbols onto the stack, by their cumulative frequencies `edges`."""
        state = self._state
        for symbol in symbols:
            start = edges[symbol]
            width = edges[symbol + 1] - start
            if state >> (64 - _BITS) >= width:
                self._words.append(state & 0xFFFFFFFF)
                state >>= 32
            state = (state // width << _BITS) + start + state % width
        self._state = state

    def pop(self, count: int, edges: Edges) -> list[int]:
        """Takes `count` symbols off the stack and returns them, the last pushed first.

        `edges` must be those with which they were pushed.
        """
        state, symbols = self._state, []
        for _ in range(count):
            unit = state & (_TOTAL - 1)
            symbol = bisect.bisect_right(edges, unit) - 1
            state = (state >> _BITS) * (edges[symbol + 1] - edges[symbol]) + unit - edges[symbol]
            if state < 1 << 32 and self._words:
                state = state << 32 | self._words.pop()
            symbols.append(symbol)
        self._state = state
        return symbols

    def words(self) -> list[int]:
        """Returns the coder's content as 32-bit words, of which the last is not 0."""
        halves = [self._state & 0xFFFFFFFF, self._state >> 32]
        return self._words + halves[: -(-self._state.bit_length() // 32)]
