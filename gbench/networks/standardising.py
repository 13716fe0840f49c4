"""How a certified predictor standardises its inputs, when that may owe nothing to the samples.

Images have two such numbers, which are paid for. A table has two for each column, which would cost
more than its rows can pay. They are taken from a few rows instead, which the limit does not count.
"""

import math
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
    """Returns how many of m rows a certificate may standardise by, and then not count.

    That is a tenth, up to 200, if `standardisation` has a mean for each column, and otherwise 0.
    """
    return min(m // 10, _MOST_SET_ASIDE) if isinstance(standardisation[0], list) else 0


def standardisation_cost(standardisation: Standardisation, set_aside: int) -> float:
    """Returns the nats that PAC-Bayes pays for having one prior for each (mean, spread).

    Each number takes 32 bits, or 64 if float32 cannot hold all the means, or all the spreads. The
    pair (0, 1) is free, and so is any that comes from rows that were `set_aside`.
    """
    if set_aside or tuple(standardisation) == UNCHANGED:
        return 0.0
    bits = sum(8 * x.element_size() * x.numel() for x in Input(*standardisation).buffers())
    return math.log(2) * bits


class Correction(nn.Module):
    """Turns inputs that were standardised by `rough` into those that `exact` would have given.

    Its trainable weight holds each column's shift and log gain, which are 0 where the two agree.
    """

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
    """A prefix code for a table's model, which joins two codes.

    A description in `written_out` holds the standardisation. One in `from_rows` starts with a zero
    byte and takes it from the first `rows` samples, which the certificate then does not count.
    """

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
