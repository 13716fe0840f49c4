"""Tests each quantity at each point for a difference beyond the noise of seeds and samples.

Each gets Welch's test over the seeds, and Student's paired test over the seeds that both sweeps
have. The sharper of the two decides, so each takes half of the quantity's chance of a false alarm.
Where the same seeds gave the same models there is no noise, and nothing may differ.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scipy import special

from gbench.core.files import Json
from gbench.job.columns import is_usable
from gbench.report.analysis.comparison.agreement import CHANGE, Agreement, Difference
from gbench.report.analysis.comparison.outcomes import FAILED_RUNS, compare_outcomes
from gbench.report.analysis.comparison.pair import Pair
from gbench.report.analysis.comparison.quantities import (
    Scale,
    is_compared,
    is_decisive,
    is_of_certificate,
)
from gbench.report.analysis.means import column_mean

# The chance of a false alarm among all these tests. Test errors share one half of it, and the other
# quantities the rest. It is below the promised 5%, since outcomes and verdicts are compared too.
FALSE_ALARMS = 0.03
# One model's numbers come out this much alike on two machines.
TOLERANCE = 0.002
_SAME_MODEL = 1e-3  # how alike its errors and its loss then are
_OF_MODEL = ("train_error", "test_error", "train_loss")
_OF_PREDICTOR = ("certified_train_error", "certified_test_error", "certified_holdout_error")

Seeds = dict[int, Json]  # the usable rows of one point


@dataclass(frozen=True)
class _Estimate:
    """The two sweeps' means on a quantity's scale, and the standard error of their difference."""

    first: float
    second: float
    error: float
    freedom: float | None  # Student's degrees; None where `error` is a plain tolerance

    def reach(self, chance: float) -> float:
        """Returns the one-sided margin that noise exceeds with this chance, or the tolerance."""
        if self.freedom is None:
            return self.error
        return -float(special.stdtrit(self.freedom, chance)) * self.error


@dataclass(frozen=True)
class _Test:
    """The evidence on whether two sweeps differ in one column at one point, ready to be judged."""

    point: str
    column: str
    scale: Scale
    means: tuple[float, float]
    estimates: list[_Estimate]  # none with one seed on each side

    def judged(self, chance: float) -> Difference:
        if not self.estimates:
            first, second = map(self.scale.value, self.means)
            return Difference(self.point, self.column, first, second, None, Agreement.UNCLEAR)
        tail = chance / (2 * len(self.estimates))
        best = min(self.estimates, key=lambda estimate: estimate.reach(tail))
        allowed, found = best.reach(tail), abs(best.first - best.second)
        if found > allowed:
            verdict = Agreement.DIFFERS
        else:
            is_shown = max(allowed, found + best.reach(0.05)) <= math.log(1 + CHANGE)
            verdict = Agreement.AGREES if is_shown or best.freedom is None else Agreement.UNCLEAR
        first, second = map(self.scale.value, (best.first, best.second))
        noise = self.scale.change(allowed)
        return Difference(self.point, self.column, first, second, noise, verdict)


def differences(pair: Pair) -> list[Difference]:
    """Returns whether two sweeps agree in each error, risk, gap, bound and certificate.

    There is a `Difference` for each quantity at each point. The shares of failed runs are compared
    too. A value that one sweep lacks, though it was asked for, differs. Certificates from different
    methods are not compared.
    """
    points = pair.points()
    found, tests = compare_outcomes(points), []
    columns = [name for name in pair.columns if is_compared(name)]
    methods = [any(r.get("certificate_method") for r in x.rows) for x in (pair.first, pair.second)]
    for point, *sides in points:
        first, second = ({r.get("seed") or 0: r for r in rows if is_usable(r)} for rows in sides)
        used = {row.get("certificate_method") for row in (*first.values(), *second.values())}
        for column in columns:
            if is_of_certificate(column) and len(used - {None}) > 1:
                continue
            a = {seed: row for seed, row in first.items() if row.get(column) is not None}
            b = {seed: row for seed, row in second.items() if row.get(column) is not None}
            if a and b:
                tests.append(_test(point, column, a, b))
            elif (a or b) and _was_asked(column, second if a else first, methods[bool(a)]):
                means = [column_mean(seeds.values(), column) for seeds in (a, b)]
                found.append(Difference(point, column, means[0], means[1], None, Agreement.DIFFERS))
    errors = sum(test.column == "test_error" for test in tests)
    for test in tests:
        sharing = errors if test.column == "test_error" else len(tests) - errors
        found.append(test.judged(FALSE_ALARMS / 2 / sharing))
    order = {point: place for place, (point, *_) in enumerate(points)}
    return sorted(found, key=lambda difference: order.get(difference.point, -1))


def overall(found: Sequence[Difference]) -> Agreement:
    """Returns the verdict on two sweeps as a whole, from their `differences`.

    They differ if any quantity does. Otherwise they agree, unless some difference is `undecided`.
    """
    if any(each.verdict == Agreement.DIFFERS for each in found):
        return Agreement.DIFFERS
    return Agreement.UNCLEAR if undecided(found) else Agreement.AGREES


def undecided(found: Sequence[Difference]) -> list[Difference]:
    """Returns the differences with the verdict "cannot tell" that keep two sweeps from agreeing.

    Only test results, certificates and shares of failed runs count, unless `found` has none.
    """
    decisive = [x for x in found if is_decisive(x.quantity) or x.quantity == FAILED_RUNS]
    return [each for each in decisive or found if each.verdict == Agreement.UNCLEAR]


def _was_asked(column: str, rows: Seeds, names_methods: bool) -> bool:
    """Whether these rows, all of which leave the column empty, were meant to fill it.

    A bound was if it has a status. A certificate was if a row names its method, or if the sweep
    names none (`names_methods` is false). Any other column was if there are rows.
    """
    if column.startswith("bound_"):
        column = column.replace("bound", "status", 1)
    elif is_of_certificate(column) and names_methods:
        column = "certificate_method"
    else:
        return bool(rows)
    return any(row.get(column) for row in rows.values())


def _test(point: str, column: str, first: Seeds, second: Seeds) -> _Test:
    scale = Scale.of(column, list(first.values()), list(second.values()))
    a, b = ({seed: scale.place(row[column]) for seed, row in x.items()} for x in (first, second))
    means, shared = (_mean(list(a.values())), _mean(list(b.values()))), sorted(a.keys() & b.keys())
    x, y = [a[seed] for seed in shared], [b[seed] for seed in shared]
    # The relative deviation of a count is 1/√count, so its square is the weight of one error.
    least = max(TOLERANCE, min(scale.floors) ** 2)
    same = (*_OF_MODEL, *_OF_PREDICTOR) if is_of_certificate(column) else _OF_MODEL
    if shared and all(_are_alike(first[seed], second[seed], same) for seed in shared):
        tolerance = TOLERANCE if column.startswith("certificate") else min(least, CHANGE / 2)
        return _Test(point, column, scale, means, [_Estimate(_mean(x), _mean(y), tolerance, None)])
    estimates = [*_welch(list(a.values()), list(b.values()), scale), *_paired(x, y, least)]
    return _Test(point, column, scale, means, estimates)


def _are_alike(first: Json, second: Json, columns: Sequence[str]) -> bool:
    pairs = ((first.get(name), second.get(name)) for name in columns)
    return all(math.isclose(a, b, rel_tol=_SAME_MODEL) for a, b in pairs if None not in (a, b))  # type: ignore[arg-type]


def _welch(first: list[float], second: list[float], scale: Scale) -> Iterator[_Estimate]:
    """Yields Welch's estimate of the difference of two means, given three values or more in all.

    A few seeds can agree by luck, so the pooled spread and the samples' noise are floors.
    """
    if freedom := len(first) + len(second) - 2:
        pooled = (_squares(first) + _squares(second)) / freedom
        parts = []
        for values, floor in zip((first, second), scale.floors, strict=True):
            own = max(len(values) - 1, 1)
            variance = max(_squares(values) / own, pooled, floor**2, TOLERANCE**2)
            parts.append((variance / len(values), own))
        total = sum(part for part, _ in parts)
        degrees = min(freedom, total**2 / sum(part**2 / own for part, own in parts))
        yield _Estimate(_mean(first), _mean(second), math.sqrt(total), degrees)


def _paired(first: list[float], second: list[float], floor: float) -> Iterator[_Estimate]:
    if (freedom := len(first) - 1) > 0:
        spread = _squares([a - b for a, b in zip(first, second, strict=True)]) / freedom
        error = math.sqrt(max(spread, floor**2) / len(first))
        yield _Estimate(_mean(first), _mean(second), error, freedom)


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)


def _squares(values: list[float]) -> float:
    mean = _mean(values)
    return sum((value - mean) ** 2 for value in values)
