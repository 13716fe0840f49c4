"""The standards' base matrices."""

import configparser
import functools
from pathlib import Path

import numpy as np

from gbench.decoding.code import Indices


@functools.cache
def base_matrices(standard: str) -> dict[str, Indices]:
    """Returns the base matrices of "nr", "wifi" or "wimax", by their names in upper case.

    An entry is a circulant's shift, or -1 for a zero block.

    >>> base_matrices("wimax")["1/2"][0, :4].tolist()
    [-1, 94, 73, -1]
    """
    tables = configparser.ConfigParser()
    tables.read(Path(__file__).with_name(f"{standard}.ini"), encoding="utf-8")
    return {name.upper(): _matrix(text) for name, text in tables["matrices"].items()}


def _matrix(text: str) -> Indices:
    lines = enumerate(text.strip().splitlines())
    entries = [(row, *map(int, entry.split(":"))) for row, line in lines for entry in line.split()]
    rows, columns, shifts = np.transpose(entries)
    matrix = np.full((rows.max() + 1, columns.max() + 1), -1)
    matrix[rows, columns] = shifts
    return matrix
