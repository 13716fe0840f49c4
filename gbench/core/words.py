"""English for messages and reports."""

import decimal
from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """Writes a number with its noun, in the plural unless the number is 1.

    >>> counted(1, "job"), counted(0, "job")
    ('1 job', '0 jobs')
    """
    return f"{number} {noun}{'s' * (number != 1)}"


def upper_figure(value: float, digits: int = 4) -> str:
    """Writes a value rounded up to significant `digits`, so that an upper limit stays one.

    >>> upper_figure(0.0341001), upper_figure(0.25)
    ('0.03411', '0.25')
    """
    rounded = decimal.Context(digits, decimal.ROUND_CEILING).create_decimal(repr(float(value)))
    return f"{float(rounded):.{digits}g}"


def listed(names: Sequence[str], most: int = 8) -> str:
    """Joins the first `most` names with commas, and counts the rest.

    >>> listed(["a", "b", "c"], most=2)
    'a, b and 1 more'
    """
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
