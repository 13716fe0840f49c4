"""What a comparison says of one number."""

from dataclasses import dataclass
from enum import StrEnum

# A test that could not have seen a change by this share has not shown agreement.
CHANGE = 0.25


class Agreement(StrEnum):
    """The three answers, as compare.csv spells them."""

    AGREES = "agrees"
    DIFFERS = "differs"
    UNCLEAR = "cannot tell"


@dataclass(frozen=True)
class Difference:
    """One quantity's means at one point. They are geometric, except for a gap's."""

    point: str
    quantity: str
    first: float | None
    second: float | None
    allowed: float | None  # what noise explains: a difference of gaps, and otherwise a factor
    verdict: Agreement
