"""What a bound can answer."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["proved", "published", "approximate", "refuted"]


class NotApplicable(Exception):
    """Raised by a bound or a measure that does not apply. The message is the reason."""


@dataclass(frozen=True)
class Approximate:
    """A bound's value where it is used just outside its hypotheses, and the reason that it is."""

    value: float
    reason: str


class Refuted(Approximate):
    """Returned by a bound that has a counterexample at settings like these."""


@dataclass(frozen=True)
class BoundScore:
    """A bound's value for one model, or None and the reason that it does not apply."""

    value: float | None
    status: Status
    reason: str = ""
