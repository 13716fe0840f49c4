"""A prefix code for models: small whole numbers and arrays of integer weights.

A file is its payload's length (LEB128), then the payload: one stream of an ANS
coder. No file is the start of another, so its length in bits is a valid K for a certificate.
Changing any model below changes what stored files mean.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from gbench.certificates.compression import ans
from gbench.core import progress
from gbench.errors import DamagedFileError

Integers = NDArray[np.int64]

_uniform = functools.lru_cache(64)(ans.uniform)
_FREQUENCY_CLASSES = 24
# Levels of a table have frequencies 2^(-class / 2); literals keep them the same on every libm.
_FREQUENCIES = np.array([(1.0, 0.707)[c % 2] / 2 ** (c // 2) for c in range(_FREQUENCY_CLASSES)])


class Writer:
    """Collects values, and codes them as one description in `finish`."""

    def __init__(self) -> None:
        self._pending: list[tuple[list[int], ans.Edges]] = []

    def choice(self, value: int, options: int) -> None:
        """Writes a value from 0 to `options` - 1, in log2(options) bits."""
        if not 0 <= value < options:
            raise ValueError(f"{value} is not below {options}")
        if options > 1:
            self._pending.append(([int(value)], _uniform(options)))

    def natural(self, value: int) -> None:
        """Writes a whole number from 0 up, in Elias's gamma code."""
        length = (value + 1).bit_length() - 1
        for more in [1] * length + [0]:
            self.choice(more, 2)
        self.choice(value + 1 - 2**length, 2**length)

    def real(self, value: float) -> None:
        """Writes a float32, in 32 bits."""
        for half in np.array([value], "<f4").view("<u2"):
            self.choice(int(half), 2**16)

    def integers(self, values: Integers) -> None:
        """Writes an array of whole numbers without its shape, which the reader must know.

        They are coded uniformly over their range, or by a table of frequencies if that is shorter.
        """
        low = int(values.min())
        symbols = (values.ravel() - low).astype(np.int32)
        counts = np.bincount(symbols)
        self.natural(2 * abs(low) - (low < 0))
        self.natural(len(counts) - 1)
        if len(counts) == 1:
            return
        classes = np.rint(2 * np.log2(counts.max() / np.maximum(counts, 1e-9)))
        classes = np.minimum(classes, _FREQUENCY_CLASSES - 1).astype(int)
        shares = _FREQUENCIES[classes] / _FREQUENCIES[classes].sum()
        table_bits = len(counts) * math.log2(_FREQUENCY_CLASSES) - counts @ np.log2(shares)
        use_table = bool(table_bits < symbols.size * math.log2(len(counts)))
        self.choice(use_table, 2)
        for frequency_class in classes if use_table else []:
            self.choice(int(frequency_class), _FREQUENCY_CLASSES)
        self._pending.append(
            (symbols.tolist(), _table(classes) if use_table else _uniform(len(counts)))
        )

    def finish(self) -> bytes:
        """Codes all that was written, and returns the file's content."""
        coder = ans.Coder()
        for symbols, edges in reversed(self._pending):
            coder.push(reversed(symbols), edges)
            progress.advance()
        payload = np.array(coder.words(), "<u4").tobytes().rstrip(b"\0")
        header, length = bytearray(), len(payload)
        while length >= 128:
            header.append(128 | length % 128)
            length //= 128
        return bytes([*header, length]) + payload


class Reader:
    """Gives back a `Writer`'s values, when asked for them in the same order.

    It raises DamagedFileError if the content's length does not match its header.
    """

    def __init__(self, content: bytes) -> None:
        last = next((i for i, byte in enumerate(content[:8]) if byte < 128), -1)
        length = sum((byte % 128) << (7 * i) for i, byte in enumerate(content[: last + 1]))
        payload = content[last + 1 :]
        if last < 0 or length != len(payload) or payload.endswith(b"\0"):
            raise DamagedFileError("The description's length does not match its header.")
        words = np.frombuffer(payload + bytes(-length % 4), "<u4")
        self._coder = ans.Coder(words.tolist())

    def choice(self, options: int) -> int:
        """Reads a value from 0 to `options` - 1."""
        return self._coder.pop(1, _uniform(options))[0] if options > 1 else 0

    def natural(self) -> int:
        """Reads a whole number from 0 up. Raises DamagedFileError if it is 2^21 - 1 or more."""
        length = 0
        while self.choice(2):
            length += 1
            if length > 20:
                raise DamagedFileError("The description holds a number that is out of range.")
        return (1 << length) + self.choice(1 << length) - 1

    def real(self) -> float:
        """Reads a float32."""
        return float(np.array([self.choice(2**16) for _ in range(2)], "<u2").view("<f4")[0])

    def integers(self, shape: tuple[int, ...]) -> Integers:
        """Reads an array of whole numbers with this shape."""
        folded = self.natural()
        low = -(folded + 1) // 2 if folded % 2 else folded // 2
        levels = self.natural() + 1
        if levels == 1:
            return np.full(shape, low, np.int64)
        if self.choice(2):
            model = _table(np.array([self.choice(_FREQUENCY_CLASSES) for _ in range(levels)]))
        else:
            model = _uniform(levels)
        symbols = np.array(self._coder.pop(math.prod(shape), model), np.int64)
        return symbols.reshape(shape) + low

    def finish(self) -> None:
        """Raises DamagedFileError if the description holds more than was read."""
        if self._coder.words():
            raise DamagedFileError("The description has bits left over.")


def _table(classes: Integers) -> ans.Edges:
    return ans.categorical(_FREQUENCIES[classes])
