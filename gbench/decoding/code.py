"""A binary linear code, given by its parity-check matrix."""

import dataclasses
import functools
import io
import itertools
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gbench.core.files import digest, digest_arrays, write_atomically
from gbench.core.limits import check_code_size
from gbench.errors import InputError, require

if TYPE_CHECKING:
    from gbench.decoding.kernels.elimination import Encoder

Indices = NDArray[np.int64]


def _no_indices() -> Indices:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Code:
    """A code as the Tanner graph of H.

    Edges are H's ones in row-major order, and redundant rows are kept. Indices start at 0.
    """

    name: str
    n: int
    n_checks: int
    check: Indices  # [edges]: each edge's row of H
    variable: Indices  # [edges]: each edge's column of H
    punctured: Indices  # bits that are not sent
    repeated: Indices = field(default_factory=_no_indices)  # a bit, for each extra transmission
    # For a code cut from a quasi-cyclic one: each check's base row, and each bit's base column.
    base_rows: Indices = field(default_factory=_no_indices)
    base_columns: Indices = field(default_factory=_no_indices)
    # If it is known, Z and the number of each check and each bit in the H that it was cut from.
    lift: int = 0
    uncut_rows: Indices = field(default_factory=_no_indices)
    uncut_columns: Indices = field(default_factory=_no_indices)
    order: Indices = field(default_factory=_no_indices)  # of the sent bits, if not the usual one
    interleaved: int = 0  # the number of transmissions, if each goes through a bit interleaver
    information_only: bool = False  # whether errors are counted on the message bits alone
    # Where the message is, if the code says so: at these places of a codeword, or else in the sums
    # of its bits that the rows of `readout` [k, n] mark.
    information: Indices = field(default_factory=_no_indices)
    readout: NDArray[np.uint8] = field(default_factory=lambda: np.zeros((0, 0), np.uint8))

    @classmethod
    def from_edges(
        cls,
        name: str,
        shape: tuple[int, int],
        check: ArrayLike,
        variable: ArrayLike,
        punctured: ArrayLike = (),
    ) -> "Code":
        """Builds a code from the row (`check`) and column (`variable`) of each one in H, from 0.

        `shape` is (checks, n), and `punctured` lists the bits that are not sent. It raises
        InputError if H is too large, has no ones or lists one twice, or if every bit is punctured.
        """
        n_checks, n = map(int, shape)
        cells = np.asarray(check, np.int64) * n + np.asarray(variable, np.int64)
        check_code_size(n, n_checks, len(cells))
        require(len(cells), "the parity-check matrix has no ones.")
        ordered = np.unique(cells)
        require(len(ordered) == len(cells), "the parity-check matrix lists an entry twice.")
        unsent = np.unique(np.asarray(punctured, np.int64))
        require(len(unsent) < n, "every bit is punctured.")
        return cls(name, n, n_checks, ordered // n, ordered % n, unsent)

    @classmethod
    def from_matrix(cls, matrix: Any, name: str = "H") -> "Code":
        """Builds a code from an H [checks, n] of zeros and ones, dense or SciPy sparse.

        >>> code = Code.from_matrix([[1, 1, 0], [0, 1, 1]])
        >>> code.n, code.k, code.edges
        (3, 1, 4)
        """
        if hasattr(matrix, "tocoo"):
            entries = matrix.tocoo(copy=True)
            entries.sum_duplicates()
            entries.eliminate_zeros()
            (rows, columns), values = (entries.row, entries.col), entries.data
        else:
            matrix = np.asarray(matrix)
            require(
                matrix.ndim == 2 and matrix.dtype.kind in "biuf",
                f"H must be a matrix of 0 and 1, not {matrix.dtype} of shape {matrix.shape}.",
            )
            check_code_size(matrix.shape[1], edges=int(np.count_nonzero(matrix)))
            (rows, columns), values = np.nonzero(matrix), matrix[matrix != 0]
        if (wrong := values[values != 1]).size:
            raise InputError(f"H has {wrong[0]:g} where 0 or 1 belongs.")
        return cls.from_edges(name, matrix.shape, rows, columns)

    @classmethod
    def from_shifts(
        cls, name: str, shifts: Indices, lift: int, punctured_blocks: ArrayLike = ()
    ) -> "Code":
        """Builds a quasi-cyclic code from a base matrix, with blocks of `lift` × `lift`.

        In `shifts`, -1 is a zero block, and s puts row r's one in column r + s mod `lift`.
        `punctured_blocks` lists the base columns whose bits are not sent.
        """
        rows, columns = np.nonzero(shifts >= 0)
        shape = (shifts.shape[0] * lift, shifts.shape[1] * lift)
        check_code_size(shape[1], shape[0], len(rows) * lift)
        within = np.arange(lift)
        check = rows[:, None] * lift + within
        variable = columns[:, None] * lift + (within + shifts[rows, columns][:, None]) % lift
        punctured = np.asarray(punctured_blocks, np.int64)[:, None] * lift + within
        return cls.from_edges(name, shape, check.ravel(), variable.ravel(), punctured)

    @property
    def edges(self) -> int:
        return len(self.check)

    @functools.cached_property
    def column_weights(self) -> Indices:
        return np.bincount(self.variable, minlength=self.n)

    @functools.cached_property
    def row_weights(self) -> Indices:
        return np.bincount(self.check, minlength=self.n_checks)

    @property
    def d_v(self) -> int:
        return int(self.column_weights.max())

    @property
    def d_c(self) -> int:
        return int(self.row_weights.max())

    @functools.cached_property
    def encoder(self) -> "Encoder":
        from gbench.decoding.gf2 import systematic_encoder

        return systematic_encoder(self.n_checks, self.n, self.check, self.variable)

    @property
    def k(self) -> int:
        return len(self.encoder.message_bits)

    @functools.cached_property
    def sent(self) -> Indices:
        """The index of each bit that goes through the channel, in order before any interleaver.

        A punctured bit is missing, and a repeated one is there more than once.
        """
        if len(self.order):
            return self.order
        return np.concatenate([np.setdiff1d(np.arange(self.n), self.punctured), self.repeated])

    def in_symbols(self, size: int) -> Indices:
        """Returns the sent bits' indices in the order in which they fill symbols of `size` bits.

        Without an interleaver that is `sent`. The interleaver is that of TS 38.212, 5.4.2.2, which
        writes `size` rows and reads columns. With it, a transmission that does not fill whole
        symbols raises InputError.
        """
        if not self.interleaved:
            return self.sent
        require(
            len(self.sent) % (size * self.interleaved) == 0,
            f"The bit interleaver needs whole symbols of {size} bits, and a transmission has "
            f"{len(self.sent) / self.interleaved:g} bits. Send a multiple of {size}, or add "
            "code.interleave=false.",
        )
        return self.sent.reshape(self.interleaved, size, -1).mT.ravel()

    def digest_in_symbols(self, size: int) -> str:
        """Returns a hash of the code and of the order of its bits in symbols of `size` bits.

        It equals `digest` unless an interleaver moves a bit.
        """
        if np.array_equal(order := self.in_symbols(size), self.sent):
            return self.digest
        return digest([self.digest, digest_arrays(order)])

    def sending(self, sent: Indices) -> "Code":
        """Returns a copy of the code that sends the bits with the indices `sent`, in that order.

        A bit that is not listed is punctured, and one that is listed many times is repeated.
        """
        once, first = np.unique(sent, return_index=True)
        unsent, again = np.setdiff1d(np.arange(self.n), once), np.delete(sent, first)
        order = sent[:0] if np.array_equal(sent, np.concatenate([once, again])) else sent
        return dataclasses.replace(self, punctured=unsent, repeated=again, order=order)

    def cut(self, rows: Indices, columns: Indices) -> "Code":
        """Returns a new code with only these rows and columns of H, numbered again from 0.

        It keeps the name and any quasi-cyclic structure. Puncturing, repetition, the interleaver
        and the message's positions are dropped.
        """
        kept = self.sparse()[rows][:, columns].tocsr().sorted_indices().tocoo()
        edges = kept.row.astype(np.int64), kept.col.astype(np.int64)
        code = Code(self.name, len(columns), len(rows), *edges, _no_indices())
        if self.lifting is None:
            return code
        lift, rows, columns = self.lifting[0], self.lifting[1][rows], self.lifting[2][columns]
        code = dataclasses.replace(code, base_rows=rows // lift, base_columns=columns // lift)
        return dataclasses.replace(code, lift=lift, uncut_rows=rows, uncut_columns=columns)

    @property
    def rate(self) -> float:
        """The number of message bits per bit sent."""
        return self.k / len(self.sent)

    @functools.cached_property
    def counted(self) -> Indices:
        """The indices of the bits on which errors are counted: `message_bits`, or else all n.

        It is the former if `information_only`. If the message is read through `readout`, only the
        length, k, means anything.
        """
        return self.message_bits if self.information_only else np.arange(self.n)

    @property
    def message_bits(self) -> Indices:
        """The k positions that determine a codeword: `information`, or else the encoder's."""
        return np.asarray(
            self.information if len(self.information) else self.encoder.message_bits, np.int64
        )

    @functools.cached_property
    def digest(self) -> str:
        shape = np.array([self.n_checks, self.n], np.int64)
        repeats = [self.repeated] if len(self.repeated) else []
        graph = digest_arrays(shape, self.check, self.variable, self.punctured, *repeats)
        others = {name: getattr(self, name) for name in ("order", "information", "readout")}
        given = {name: digest_arrays(x) for name, x in others.items() if len(x)}
        return digest([graph, given]) if given else graph

    @functools.cached_property
    def protograph(self) -> tuple[Indices, Indices] | None:
        """Each check's base row and each bit's base column, or None if H is not quasi-cyclic."""
        if len(self.base_rows):
            return self.base_rows, self.base_columns
        cells, common = self.check * self.n + self.variable, math.gcd(self.n, self.n_checks)
        for lift in (size for size in range(common, 1, -1) if common % size == 0):
            rows, columns = (x - x % lift + (x + 1) % lift for x in (self.check, self.variable))
            if np.array_equal(np.sort(rows * self.n + columns), cells):
                return np.arange(self.n_checks) // lift, np.arange(self.n) // lift
        return None

    @functools.cached_property
    def lifting(self) -> tuple[int, Indices, Indices] | None:
        """The circulant size Z, each check's row and each bit's column in the uncut quasi-cyclic H.

        It is None if H is not quasi-cyclic and was not cut from such a matrix.
        """
        if self.lift:
            return self.lift, self.uncut_rows, self.uncut_columns
        if self.protograph is None:
            return None
        lift = int(np.bincount(self.protograph[1]).max())
        rows, columns = (x * lift + np.arange(len(x)) - x.searchsorted(x) for x in self.protograph)
        return lift, rows, columns

    @functools.cached_property
    def layers(self) -> list[slice]:
        """Slices that split the checks into consecutive runs, within which no two share a bit."""
        starts, taken, edge = [0], np.full(self.n, -1), 0
        for check, weight in enumerate(self.row_weights.tolist()):
            bits, edge = self.variable[edge : edge + weight], edge + weight
            if (taken[bits] == len(starts)).any():
                starts.append(check)
            taken[bits] = len(starts)
        return [slice(*ends) for ends in itertools.pairwise([*starts, self.n_checks])]

    @functools.cached_property
    def edges_of_check(self) -> Indices:
        """The edges at each check, as [checks, d_c], padded with the number of edges."""
        return _grouped(self.check, self.row_weights)

    @functools.cached_property
    def edges_of_variable(self) -> Indices:
        """The edges at each bit, as [n, d_v], padded with the number of edges."""
        return _grouped(self.variable, self.column_weights)

    @functools.cached_property
    def pairs(self) -> tuple[Indices, Indices]:
        """Two arrays, `edge` and `other`, that list each ordered pair of distinct edges at one bit.

        They are sorted by `edge`. Neural BP has a weight for each pair.
        """
        others = self.edges_of_variable[self.variable]
        edge, slot = np.nonzero((others < self.edges) & (others != np.arange(self.edges)[:, None]))
        return edge, others[edge, slot]

    @functools.cached_property
    def pairs_of_edge(self) -> Indices:
        """Each edge's places in `pairs`, as [edges, d_v - 1], padded with the number of pairs."""
        return _grouped(self.pairs[0], self.column_weights[self.variable] - 1)

    def sparse(self) -> Any:
        """Returns H as a SciPy CSR array [checks, n]."""
        import scipy.sparse

        ones = np.ones(self.edges, np.int64)
        return scipy.sparse.csr_array((ones, (self.check, self.variable)), (self.n_checks, self.n))

    def save(self, path: Path) -> None:
        """Writes the code to an .npz file."""
        content = io.BytesIO()
        np.savez_compressed(content, **asdict(self))
        write_atomically(path, content.getvalue())

    @classmethod
    def load(cls, path: Path | io.BytesIO) -> "Code":
        """Reads the code that `save` wrote. Fields that the file lacks take their defaults."""
        with np.load(path) as file:
            return cls(**{key: x if x.ndim else x.item() for key, x in file.items()})


def _grouped(node: Indices, degrees: Indices) -> Indices:
    order = np.argsort(node, kind="stable")
    slots = np.arange(len(node)) - np.repeat(np.cumsum(degrees) - degrees, degrees)
    table = np.full((len(degrees), degrees.max()), len(node))
    table[node[order], slots] = order
    return table
