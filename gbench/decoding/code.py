"""A binary linear code, given by its parity-check matrix."""

import functools
import importlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gbench.decoding.config import CodeConfig, DecoderConfig
from gbench.errors import InputError, require
from gbench.files import digest_arrays, write_atomically
from gbench.limits import check_code_size

if TYPE_CHECKING:
    from gbench.decoding.gf2 import Encoder

Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Code:
    """The Tanner graph of H. Edges are H's ones in row-major order; redundant rows stay."""

    name: str
    n: int
    n_checks: int
    check: Indices  # of each edge
    variable: Indices  # of each edge
    punctured: Indices  # bits that are not sent

    @classmethod
    def from_edges(
        cls,
        name: str,
        shape: tuple[int, int],
        check: ArrayLike,
        variable: ArrayLike,
        punctured: ArrayLike = (),
    ) -> "Code":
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
    def from_dense(cls, matrix: ArrayLike, name: str = "H") -> "Code":
        dense = np.asarray(matrix)
        return cls.from_edges(name, dense.shape, *np.nonzero(dense))

    @classmethod
    def from_shifts(
        cls, name: str, shifts: Indices, lift: int, punctured_blocks: ArrayLike = ()
    ) -> "Code":
        """A quasi-cyclic code: -1 is a zero block, and s puts row r's one in column r + s."""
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

    @property
    def rate(self) -> float:
        """Message bits for each bit sent."""
        return self.k / (self.n - len(self.punctured))

    @functools.cached_property
    def digest(self) -> str:
        shape = np.array([self.n_checks, self.n], np.int64)
        return digest_arrays(shape, self.check, self.variable, self.punctured)

    @functools.cached_property
    def edges_of_check(self) -> Indices:
        """[checks, d_c], padded with `edges`."""
        return _grouped(self.check, self.row_weights)

    @functools.cached_property
    def edges_of_variable(self) -> Indices:
        """[n, d_v], padded with `edges`."""
        return _grouped(self.variable, self.column_weights)

    @functools.cached_property
    def pairs(self) -> tuple[Indices, Indices]:
        """Every (edge, other edge at the same variable), in order: NBP weights each."""
        others = self.edges_of_variable[self.variable]
        edge, slot = np.nonzero((others < self.edges) & (others != np.arange(self.edges)[:, None]))
        return edge, others[edge, slot]

    @functools.cached_property
    def pairs_of_edge(self) -> Indices:
        """[edges, d_v - 1], padded with the number of pairs."""
        return _grouped(self.pairs[0], self.column_weights[self.variable] - 1)

    def weight_shapes(self, config: DecoderConfig) -> dict[str, tuple[int, ...]]:
        """The shape of each of a decoder's learned weights; an axis that is shared has size 1."""
        if not config.trained:
            return {}
        iterations = config.T if config.share in ("none", "edges") else 1
        n_pairs = int((self.column_weights * (self.column_weights - 1)).sum())
        sizes = (self.edges, self.n, n_pairs)
        edges, n, pairs = sizes if config.share in ("none", "iterations") else (1, 1, 1)
        inner: dict[str, dict[str, tuple[int, ...]]] = {
            "nnms": {"scale": (iterations, edges)},
            "noms": {"offset": (iterations, edges)},
            "nbp": {"channel": (iterations, edges), "pair": (iterations, pairs)},
        }
        return inner[config.kind] | {"output_edge": (edges,), "output_channel": (n,)}

    def dense(self) -> NDArray[np.uint8]:
        matrix = np.zeros((self.n_checks, self.n), np.uint8)
        matrix[self.check, self.variable] = 1
        return matrix

    def save(self, path: Path) -> None:
        content = io.BytesIO()
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        np.savez_compressed(content, **fields)
        write_atomically(path, content.getvalue())

    @classmethod
    def load(cls, path: Path) -> "Code":
        with np.load(path) as file:
            shape = (file["n_checks"], file["n"])
            parts = (file[key] for key in ("check", "variable", "punctured"))
            return cls.from_edges(str(file["name"]), shape, *parts)


def _grouped(node: Indices, degrees: Indices) -> Indices:
    order = np.argsort(node, kind="stable")
    slots = np.arange(len(node)) - np.repeat(np.cumsum(degrees) - degrees, degrees)
    table = np.full((len(degrees), degrees.max()), len(node))
    table[node[order], slots] = order
    return table


@functools.lru_cache(maxsize=16)
def build_code(config: CodeConfig) -> Code:
    try:
        family = importlib.import_module(f"gbench.decoding.codes.{config.kind}")
    except ModuleNotFoundError as error:
        raise InputError(f"code.kind={config.kind} is not a family of codes.") from error
    code: Code = family.build(config)
    if code.n_checks >= code.n or len(code.punctured):
        require(code.k, f"{code.name} has rank n, so it carries no message. Is H transposed?")
        require(code.rate <= 1, f"{code.name} sends fewer bits than its message has.")
    return code
