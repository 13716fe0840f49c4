"""The LDPC codes of Wi-Fi (IEEE 802.11n) and WiMAX (IEEE 802.16e)."""

from collections.abc import Iterable
from fractions import Fraction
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
        require(self.n in (648, 1296, 1944), f"Wi-Fi has code.n=648, 1296 or 1944, not {self.n}.")
        rate = _rate_named(self.rate, ("1/2", "2/3", "3/4", "5/6"), "Wi-Fi")
        shifts = base_matrices("wifi")[f"{self.n} {rate}"]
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
        matrices, lift = base_matrices("wimax"), self.n // _BLOCKS
        rate = _rate_named(self.rate, matrices, "WiMAX")
        shifts = matrices[rate] % lift if rate == "2/3A" else matrices[rate] * lift // 96
        return Code.from_shifts("wimax", np.where(matrices[rate] < 0, -1, shifts), lift)


def _rate_named(typed: str, names: Iterable[str], standard: str) -> str:
    """Returns the one of the rates `names` that `typed` means, such as "5/6" for "0.83".

    If it fits none or several, it raises an InputError that names the `standard`.
    """
    matches = []
    for name in names:
        fraction = name.rstrip("AB")
        decimals = (f"{float(Fraction(fraction)):.{digits}g}" for digits in (2, 3, 4))
        if typed.upper() in (name, fraction, *decimals):
            matches.append(name)
    require(
        len(matches) == 1,
        f"code.rate={typed} is not one code of {standard}. Choose from: "
        f"{', '.join(matches or names)}.",
    )
    return matches[0]
