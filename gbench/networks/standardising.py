"""How a certified predictor standardises its inputs, when that may owe nothing to the samples.

Images have two such numbers, which are paid for. A table has two for each column, which would cost
more than its rows can pay. They are taken from a few rows instead, which the limit does not count.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from typing_extensions import override

from gbench.certificates.compression.modules import ModuleCode
from gbench.certificates.problem import DescriptionCode
from gbench.errors import DamagedFileError
from gbench.networks.datasets.spec import UNCHANGED, Standardisation
from gbench.networks.margins import Input

_MOST_SET_ASIDE = 200  # rows, which give a column's mean to within a tenth of its spread
_MARK = b"\0"  # the header of an empty description, with which no other starts


def rows_to_set_aside(standardisation: Standardisation, m: int) -> int:
    """Returns how many of m rows give the standardisation: a tenth up to 200, or 0 for images."""
    return min(m // 10, _MOST_SET_ASIDE) if isinstance(standardisation[0], list) else 0


def bits_of(standardisation: Standardisation) -> int:
    """Returns the number of bits that it takes to write out a standardisation."""
    numbers = () if tuple(standardisation) == UNCHANGED else Input(*standardisation).buffers()
    return sum(8 * x.element_size() * x.numel() for x in numbers)


class Correction(nn.Module):
    """Takes inputs from a `rough` standardisation to an `exact` one, by weights near 0."""

    def __init__(self, rough: Standardisation, exact: Standardisation) -> None:
        super().__init__()
        (mean, spread), (exact_mean, exact_spread) = (
            torch.tensor(each, dtype=torch.float64) for each in (rough, exact)
        )
        shift, log_gain = (mean - exact_mean) / exact_spread, (spread / exact_spread).log()
        self.weight = nn.Parameter(torch.stack([shift, log_gain]).float())

    @override
    def forward(self, inputs: Tensor) -> Tensor:
        return inputs * self.weight[1].exp() + self.weight[0]


def corrected(network: nn.Module, rough: Standardisation, exact: Standardisation) -> nn.Sequential:
    """Wraps a network that expects the `exact` standardisation, so that it takes plain inputs.

    They get the `rough` standardisation first, and a `Correction` makes up the difference.
    """
    return nn.Sequential(Input(*rough), Correction(rough, exact), network)


@dataclass
class TableCode(DescriptionCode):
    """A code whose descriptions write out the standardisation, or take it from the first `rows`."""

    written_out: ModuleCode
    from_rows: ModuleCode
    rows: int

    @override
    def candidates(self) -> Iterator[bytes]:
        yield from (content for content in self.written_out.candidates() if content != _MARK)
        yield from (_MARK + content for content in self.from_rows.candidates())

    @override
    def decode(self, description: bytes) -> nn.Module:
        if description == _MARK:  # so that the code stays a prefix code
            raise DamagedFileError("The description is empty.")
        if self.set_aside(description):
            return self.from_rows.decode(description.removeprefix(_MARK))
        return self.written_out.decode(description)

    @override
    def set_aside(self, description: bytes) -> int:
        return self.rows if description.startswith(_MARK) else 0
