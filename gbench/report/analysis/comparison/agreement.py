"""What a comparison says of one number."""

from dataclasses import dataclass
from enum import StrEnum

# A test that could not have seen a change by this share has not shown agreement.
CHANGE = 0.25


class Agreement(StrEnum):
    """Whether two sweeps agree, differ or are too noisy to tell, as compare.csv spells it."""

    AGREES = "agrees"
    DIFFERS = "differs"
    UNCLEAR = "cannot tell"


@dataclass(frozen=True)
class Difference:
    """Two sweeps' means of one quantity at one point, and the verdict on whether they agree.

    Means that were tested are geometric, except for gaps and shares of failed runs. A mean is None
    if its sweep has no value.
    """

    point: str
    quantity: str
    first: float | None
    second: float | None
    allowed: float | None  # what noise explains: a difference of gaps, and otherwise a factor
    verdict: Agreement
