"""The LDPC codes of Wi-Fi (IEEE 802.11n) and WiMAX (IEEE 802.16e)."""

from typing import Annotated

import numpy as np
from typing_extensions import override

from gbench.core.settings import Role
from gbench.decoding.code import Code
from gbench.decoding.codes.spec import CodeSpec, Size
from gbench.decoding.codes.tables import base_matrices
from gbench.errors import require

_BLOCKS = 24  # columns of every base matrix


class Wifi(CodeSpec):
    """An IEEE 802.11n code, at one of three lengths and four rates.

    >>> Wifi(n=648, rate="5/6").code.k
    540
    """

    message_comes_first = True

    n: Size
    rate: Annotated[str, Role.CONTENT]

    @override
    def build(self) -> Code:
        rates = "1/2", "2/3", "3/4", "5/6"
        require(self.rate in rates, f"Wi-Fi has code.rate={', '.join(rates)}, not {self.rate}.")
        require(self.n in (648, 1296, 1944), f"Wi-Fi has code.n=648, 1296 or 1944, not {self.n}.")
        shifts = base_matrices("wifi")[f"{self.n} {self.rate}"]
        return Code.from_shifts("wifi", shifts, self.n // _BLOCKS)


class Wimax(CodeSpec):
    """An IEEE 802.16e code, from one of six base matrices at one of nineteen lengths.

    >>> Wimax(n=576, rate="3/4A").code.k
    432
    """

    message_comes_first = True

    n: Size
    rate: Annotated[str, Role.CONTENT]

    @override
    def build(self) -> Code:
        require(
            self.n in range(576, 2305, 96),
            f"WiMAX has code.n from 576 to 2304 in steps of 96, not {self.n}.",
        )
        matrices, lift, rate = base_matrices("wimax"), self.n // _BLOCKS, self.rate.upper()
        require(rate in matrices, f"WiMAX has code.rate={', '.join(matrices)}, not {self.rate}.")
        shifts = matrices[rate] % lift if rate == "2/3A" else matrices[rate] * lift // 96
        return Code.from_shifts("wimax", np.where(matrices[rate] < 0, -1, shifts), lift)
