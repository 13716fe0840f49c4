"""Some axes, such as `delta`, only score a model again. These functions count each model once."""

import collections
from collections.abc import Sequence

from gbench.core.files import Json


def rescoring_keys(rows: Sequence[Json], keys: Sequence[str]) -> list[str]:
    """Returns the keys that only score a model again: two rows of one job differ in them.

    >>> rows = [{"job_id": "a", "m": 9, "delta": delta} for delta in (0.05, 0.01)]
    >>> rescoring_keys(rows, ["m", "delta"])
    ['delta']
    """
    trained = [row for row in rows if row.get("job_id")]
    jobs = {row["job_id"] for row in trained}
    return [k for k in keys if len({(row["job_id"], row.get(k)) for row in trained}) > len(jobs)]


def each_model_once(rows: Sequence[Json]) -> list[Json]:
    """Returns one row of each job, in order. A row with no `job_id` is a model of its own.

    All jobs are scored alike where they can be: in the way that fills the most cells, so that
    `measures=none,all` keeps its measures, and otherwise in the first.
    """
    filled: collections.Counter[str | None] = collections.Counter()
    for row in rows:
        filled[row.get("score_id")] += sum(value is not None for value in row.values())
    places = {score: place for place, (score, _) in enumerate(filled.most_common())}
    chosen: dict[str | int, int] = {}
    for index in sorted(range(len(rows)), key=lambda index: places[rows[index].get("score_id")]):
        chosen.setdefault(rows[index].get("job_id") or index, index)
    return [rows[index] for index in sorted(chosen.values())]
