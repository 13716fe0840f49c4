"""Checks each stored bound and certificate against the test error of its own predictor.

Both sides are noisy: a guarantee fails with probability δ, and a test error is an estimate. So
the guarantee is taken again at a far smaller δ, and set against a limit from below at that δ.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from gbench.core.files import Json
from gbench.job.columns import STRICT_DELTAS


@dataclass(frozen=True)
class Violation:
    """A limit that a test error contradicts beyond chance."""

    name: str  # a bound's, or a certificate's column
    limit: float
    error: float
    # Whether it is proved and fails even at the strictest δ, so that an assumption is false.
    is_decisive: bool
    method: str = ""

    def __str__(self) -> str:
        what = f"the {self.method} {self.name}" if self.method else f"the bound {self.name}"
        return f"{what} gave {self.limit:.4g} for a test error of {self.error:.4g}"


def limit_at(limit: Json, delta: float) -> float:
    """Returns the limit that a `Limit`'s stored fields give at failure probability `delta`."""
    from gbench.bounds.limits import Limit  # slow to import, and most rows need none

    return Limit(**limit).at(delta)


def of_certificate(record: Json) -> Iterator[Violation]:
    """Yields a violation for each limit in a certificate's record that its test error contradicts.

    The limit must lie below the error's 95% interval, and also below its lower limit when both are
    taken at the first of `STRICT_DELTAS`. At the second, the violation is decisive.
    """
    columns, limits = record.get("columns", {}), record.get("details", {}).get("limits", {})
    for name in limits or ["certificate"]:
        test = f"certified_test_{name.partition('_')[2] or 'error'}"
        value, error, low = (columns.get(key) for key in (name, test, f"{test}_lo"))
        if value is not None and low is not None and value < low:
            delta, limit = record["settings"]["delta"], limits.get(name)
            strict = limit and [limit_at(limit, min(delta, each)) for each in STRICT_DELTAS]
            fails, is_decisive = _fails(strict or [value, None], error, low)
            if fails:
                yield Violation(name, value, error, is_decisive, columns["certificate_method"])


def first_decisive(records: list[Json]) -> Violation | None:
    """Returns the first decisive violation in these certificates' records, if there is one."""
    return next((x for record in records for x in of_certificate(record) if x.is_decisive), None)


def of_bounds(records: dict[str, Json], row: Json, base: str) -> Iterator[Violation]:
    """Yields a violation for each of a row's bounds that its test error contradicts beyond chance.

    `records` are its evaluators', by name. A bound limits the error once it is added to the column
    `base`. Only a built-in bound with the status "proved" can give a decisive violation.
    """
    error, low = row.get("test_error"), row.get("test_error_lo")
    if error is None or low is None or row.get(base) is None:
        return
    for column, record in records.items():
        value = row.get(column) if column.startswith("bound_") else None
        if value is not None and value + row[base] < low:
            name, strict = column.removeprefix("bound_"), record.get("details", {}).get("strict")
            limits = [None if x is None else x + row[base] for x in strict or [value, None]]
            fails, is_decisive = _fails(limits, error, low)
            # A user's status is only their claim.
            is_users = "source" in record.get("settings", {})
            is_proved = row[f"status_{name}"] == "proved" and not is_users
            if fails:
                yield Violation(name, value + row[base], error, is_decisive and is_proved)


def _fails(limits: list[float | None], error: float, low: float) -> list[bool]:
    """Returns, for each of `STRICT_DELTAS`, whether its limit is below the error's lower limit.

    `error` is the test error, and `low` the start of its 95% interval. A limit of None gives False.
    """
    return [
        limit is not None and limit < _lower_limit(error, low, delta)
        for limit, delta in zip(limits, STRICT_DELTAS, strict=True)
    ]


def _lower_limit(error: float, low: float, delta: float) -> float:
    """Returns Clopper and Pearson's lower limit on a measured `error` rate, at level `delta`.

    The number of samples is the one whose 95% interval would start at `low`. For a classifier that
    is the size of its test set. For a BER it is the number of coin tosses that would be as precise.

    >>> from scipy.stats import beta
    >>> print(round(_lower_limit(0.2, beta.ppf(0.025, 20, 81), 1e-6) / beta.ppf(1e-6, 20, 81), 6))
    1.0
    """
    from scipy import optimize, special  # slow to import

    def limit(log_count: float, alpha: float) -> float:
        count = 2**log_count
        return float(special.betaincinv(error * count, (1 - error) * count + 1, alpha))

    if limit(50, 0.025) <= low:
        return low
    return limit(optimize.brentq(lambda x: limit(x, 0.025) - low, -10, 50), delta)
