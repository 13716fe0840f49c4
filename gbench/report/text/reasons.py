"""Says why bounds, measures and certificates are empty, from the column `declined`."""

import collections
from collections.abc import Callable, Iterator, Sequence

from gbench.core.files import Json
from gbench.core.words import listed
from gbench.job.columns import declined_in

_MOST_REASONS = 6


def reasons(
    rows: Sequence[Json], is_wanted: Callable[[Json, str], bool] = lambda row, column: True
) -> Iterator[str]:
    """Yields a sentence for each of the commonest reasons why columns are empty.

    Only the columns for which `is_wanted(row, column)` holds are counted.
    """
    counts: collections.Counter[tuple[str, str, str]] = collections.Counter()
    for row in rows:
        for columns, reason in declined_in(row):
            if wanted := [column for column in columns if is_wanted(row, column)]:
                counts[listed(wanted, 4), "are" if wanted[1:] else "is", reason] += 1
    for (names, verb, reason), count in counts.most_common(_MOST_REASONS):
        where = "" if count == len(rows) else f" in {count} of {len(rows)} rows"
        yield f"{names} {verb} empty{where}: {reason}."
