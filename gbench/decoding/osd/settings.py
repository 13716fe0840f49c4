"""The order of OSD, and the work that it takes."""

import math
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from gbench.core.limits import MAX_OSD_WORK
from gbench.core.settings import Settings
from gbench.decoding.code import Code
from gbench.errors import require

if TYPE_CHECKING:
    from torch import nn

_OPERATION_S = 1e-9


class OsdSpec(Settings):
    """The settings under `post`: ordered-statistics decoding (OSD) after the decoder.

    `order` is the most bits of the most reliable basis that a candidate may flip.
    """

    name: ClassVar[str] = "osd"

    order: Annotated[int, Field(ge=0, le=4)] = 2

    def work(self, code: Code) -> int:
        """Returns the most operations on 64-bit words that OSD takes for one frame."""
        candidates = sum(math.comb(code.k, flips) for flips in range(self.order + 1))
        return ((code.n - code.k) * code.n + candidates) * -(-code.n_checks // 64)

    def seconds(self, code: Code) -> float:
        """Returns roughly the longest time for one frame. Pruning usually makes it shorter."""
        return self.work(code) * _OPERATION_S

    def check(self, code: Code) -> None:
        """Raises InputError if OSD of this order takes too much work for a frame of `code`."""
        lower = [x for x in range(self.order) if OsdSpec(order=x).work(code) <= MAX_OSD_WORK]
        fix = f"Use post.order={lower[-1]}." if lower else "This code is too long for any order."
        require(
            self.work(code) <= MAX_OSD_WORK,
            f"OSD of order {self.order} takes up to {self.work(code):.1e} operations, or about "
            f"{self.seconds(code):.2g} s, for each frame of a code with n = {code.n:,} and k = "
            f"{code.k:,}. The limit is {MAX_OSD_WORK:.0e}. {fix}",
        )

    def after(self, decoder: "nn.Module", code: Code) -> "nn.Module":
        """Returns a module that runs `decoder`, and then OSD where that finds no codeword."""
        from gbench.decoding.osd.module import WithOsd

        return WithOsd(decoder, code, self.order).train(decoder.training)
