"""A claim of a paper, beside what was measured."""

from dataclasses import dataclass
from typing import Literal

from gbench.report.estimates import Verdict

# Halfway between the exponents that the papers tell apart: 0, ½ and 1.
EXPONENT_TOLERANCE = 0.25


@dataclass(frozen=True)
class Claim:
    about: Literal["bound", "gap"]
    statement: str
    where: str  # the sweep, and the part of it
    measured: str
    criterion: str
    verdict: Verdict


def place(name: str, label: str) -> str:
    return f"{name} ({label})" if label else name
