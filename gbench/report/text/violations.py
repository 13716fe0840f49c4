"""The sentences on guarantees that are violated or withheld, for the terminal and the report."""

import collections
from collections.abc import Iterator, Sequence

from gbench.core.files import Json
from gbench.job.columns import violated_in

_MOST_REASONS = 3


def violation_notes(rows: Sequence[Json]) -> Iterator[str]:
    """Yields a sentence for each violated bound or certificate, with its count of rows.

    Then it yields one for each of the three commonest reasons why guarantees are withheld.
    """
    counts = collections.Counter(name for row in rows for name in violated_in(row))
    for name, count in counts.items():
        what = f"The {name}" if name.startswith("certificate") else f"The bound {name}"
        yield (
            f"{what} is VIOLATED in {count} of {len(rows)} rows: the test error lies above it by "
            "more than chance allows. Do not quote it."
        )
    # Each failed job has a reason with its own numbers, and a few of those are enough.
    reasons = collections.Counter(row["withheld"] for row in rows if row.get("withheld"))
    for reason, count in reasons.most_common(_MOST_REASONS):
        yield f"Guarantees are withheld in {count} of {len(rows)} rows: {reason}."
