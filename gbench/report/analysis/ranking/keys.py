"""Tells a table's keys from its other columns, such as a training loss or a row's number."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gbench.core.files import Json
from gbench.core.shell import list_override
from gbench.errors import InputError
from gbench.store.table import NUMERIC

NO_KEYS = ("seed", "gap", "gap_se", "train_error", "test_error", "n_params", "job_id")
_INDEX = re.compile(r"unnamed: \d+", re.IGNORECASE)  # what pandas calls an index that it read back


def other_columns(row: Json) -> list[str]:
    """Returns the columns of a row that may be keys: all but the seed, ids and known results."""
    return [n for n in row if not (n in NO_KEYS or n.startswith(NUMERIC) or _INDEX.fullmatch(n))]


def infer_keys(rows: Sequence[Json], source: Path) -> tuple[list[str], list[str]]:
    """Returns a table's keys and its other varying columns, and refuses one that could be either.

    The keys are the columns that, with the seed, tell the runs apart. Any other is a result of the
    run if it differs in every row, or has more values than there are settings and seeds.
    """
    table = pd.DataFrame([{name: str(cell) for name, cell in row.items()} for row in rows])
    counts = table.nunique()
    varying = [name for name in other_columns(rows[0]) if counts[name] > 1]
    # Seeds that all differ would tell the runs apart with no key at all.
    seed = ["seed"] if counts.get("seed", len(rows)) < len(rows) else []

    def distinct(columns: list[str]) -> int:
        return len(table.drop_duplicates(columns)) if columns else 1

    keys, runs = varying, distinct(varying + seed)
    for name in sorted(varying, key=lambda name: (counts[name], varying.index(name)), reverse=True):
        fewer = [key for key in keys if key != name]
        keys = fewer if distinct(fewer + seed) == runs else keys
    extra = [name for name in varying if name not in keys]
    repeating = [name for name in varying if counts[name] < len(rows)]
    if extra and (unique := [key for key in keys if key not in repeating]):
        raise _unclear(source, unique[0], "differs in every row", repeating or extra, varying)
    most = max(distinct(keys), distinct(seed))
    if unclear := [name for name in extra if name in repeating and counts[name] <= most]:
        cause = "varies, but is not needed to tell the runs apart"
        raise _unclear(source, unclear[0], cause, keys, varying)
    if distinct(keys) < len(rows):
        for key in keys:
            _refuse_a_stray_cell([row[key] for row in rows], key, keys, source)
    return keys, extra


def _refuse_a_stray_cell(cells: list[object], key: str, keys: list[str], source: Path) -> None:
    """Refuses a lone blank or word among a key's numbers, which would split a setting's runs."""
    strays = [cell for cell in cells if not isinstance(cell, int | float)]
    if len(strays) == 1:
        cell = "empty" if strays[0] is None else repr(strays[0])
        raise InputError(
            f"{source}: {key} is {cell} in one row, and a number in all the others. Mend that "
            f"cell. If it is a setting of its own, add: {list_override('keys', keys)}"
        )


def _unclear(source: Path, name: str, cause: str, keys: list[str], order: list[str]) -> InputError:
    including = [column for column in order if column in (*keys, name)]
    return InputError(
        f"{source}: the column {name} {cause}, so it may be a key or a result. Name the keys.\n"
        f"If it is a result, add: {list_override('keys', keys)}\n"
        f"If it is a key, add: {list_override('keys', including)}"
    )
