"""Whether runs diverge or collapse more often in one sweep than in the other."""

import math
from collections.abc import Sequence

from gbench.core.files import Json
from gbench.job.columns import is_usable
from gbench.report.analysis.comparison.agreement import CHANGE, Agreement, Difference

FAILED_RUNS = "share of failed runs"
_FALSE_ALARMS = 0.02


def compare_outcomes(points: Sequence[tuple[str, list[Json], list[Json]]]) -> list[Difference]:
    """Compares two sweeps' shares of runs that diverged or collapsed, by Pearson's test.

    `points` holds each point's label, with its rows in either sweep. Returns a `Difference` for
    each point with a failed run, and one for those points pooled if there are several.
    """
    tested = [point for point in points if not all(map(is_usable, [*point[1], *point[2]]))]
    if tested[1:]:
        first, second = ([row for _, *sides in tested for row in sides[i]] for i in (0, 1))
        tested.append(("all points with failed runs", first, second))
    return [_judged(*point, _FALSE_ALARMS / len(tested)) for point in tested]


def _judged(point: str, first: list[Json], second: list[Json], chance: float) -> Difference:
    a, b, both = (1 - sum(map(is_usable, x)) / len(x) for x in (first, second, first + second))
    error = math.sqrt(both * (1 - both) * (1 / len(first) + 1 / len(second)))
    if error and math.erfc(abs(a - b) / error / math.sqrt(2)) < chance:
        verdict = Agreement.DIFFERS
    else:
        verdict = Agreement.AGREES if abs(a - b) <= CHANGE else Agreement.UNCLEAR
    return Difference(point, FAILED_RUNS, a, b, None, verdict)
