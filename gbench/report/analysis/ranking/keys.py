"""Finds the keys of a user's table, or refuses it where a column may be a result instead."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gbench.core.files import Json
from gbench.core.shell import list_override
from gbench.errors import InputError, require
from gbench.store.table import NUMERIC

NO_KEYS = ("seed", "gap", "gap_se", "train_error", "test_error", "n_params", "job_id")
_INDEX = re.compile(r"unnamed: \d+", re.IGNORECASE)  # what pandas calls an index that it read back


def other_columns(row: Json) -> list[str]:
    """Returns the columns of a row that may be keys: all but the seed, ids and known results."""
    return [n for n in row if not (n in NO_KEYS or n.startswith(NUMERIC) or _INDEX.fullmatch(n))]


def infer_keys(rows: Sequence[Json], source: Path) -> list[str]:
    """Returns the columns that vary, if each is needed, with the seed, to tell the runs apart.

    It refuses a table with a varying column that is not needed, such as a run's duration. It also
    refuses a lone blank or word among a key's numbers, which would split a setting's runs.
    """
    table = pd.DataFrame([{name: str(cell) for name, cell in row.items()} for row in rows])
    counts = table.nunique()
    keys = [name for name in other_columns(rows[0]) if counts[name] > 1]
    # Seeds that all differ would tell the runs apart with no key at all.
    seed = ["seed"] if counts.get("seed", len(rows)) < len(rows) else []
    override = list_override("keys", keys)

    def distinct(columns: list[str]) -> int:
        return len(table.drop_duplicates(columns)) if columns else 1

    for key in keys:
        others = [name for name in keys if name != key]
        require(
            distinct(others + seed) < distinct(keys + seed),
            f"{source}: not all columns that vary are needed to tell the runs apart, so some may "
            f"be results. Name the keys, by leaving any results out of: {override}",
        )
        strays = [row[key] for row in rows if not isinstance(row[key], int | float)]
        if len(strays) == 1 and distinct(keys) < len(rows):
            cell = "empty" if strays[0] is None else repr(strays[0])
            raise InputError(
                f"{source}: {key} is {cell} in one row, and a number in all the others. Mend that "
                f"cell. If it is a setting of its own, add: {override}"
            )
    return keys
