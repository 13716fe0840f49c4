"""Looks for copies among inputs of any kind, as they pass by in batches."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gbench.errors import require
from gbench.networks.copies.search import TOLERATED, find_copies
from gbench.networks.datasets.dataset import Labels
from gbench.networks.datasets.labels import Array
from gbench.networks.predictions.models import as_array

_MOST_BYTES = 2**31


class Repeats:
    """Collects inputs to look for near copies, or exact ones if they are text or too large."""

    def __init__(self) -> None:
        self._kept: list[Array] | None = []
        self._hashes: set[bytes] = set()
        self._count = self._bytes = 0

    def add(self, batch: Any) -> None:
        """Records a batch for `check`: each input's hash, and the numbers up to 2 GiB in all."""
        rows = _rows(batch)
        self._count, self._bytes = self._count + len(rows), self._bytes + rows.nbytes
        is_numeric = rows.dtype.kind in "biuf"
        for row in rows:
            # Without its last zeros, a text is the same however far its batch was padded.
            content = row.tobytes().rstrip(b"\0") if is_numeric else str(row).encode()
            self._hashes.add(hashlib.blake2b(content, digest_size=16).digest())
        if self._kept is not None:
            fits = all(kept.shape[1:] == rows.shape[1:] for kept in self._kept[:1])
            self._kept.append(rows)
            if not (is_numeric and fits and self._bytes <= _MOST_BYTES):
                self._kept = None

    def check(self, labels: Labels) -> str:
        """Refuses the added inputs if they hold more copies than chance explains.

        `labels` has each one's class, in the order of adding. It returns a sentence on what it has
        checked.
        """
        require(
            not (copies := self._copies(labels)),
            f"The samples do not look independent: {copies:,} inputs are copies or near copies of "
            "others, beyond what chance explains. Keep one of each, or say which belong together "
            "with group=. If each was really drawn afresh, pass independent=True.",
        )
        kinds = "exact copies" if self._kept is None else "copies or near copies"
        return (
            f"These inputs have no more {kinds} among them than chance explains. That leaves out "
            "mirrored or cropped copies, and copies of training inputs"
        )

    def _copies(self, labels: Labels) -> int:
        if self._kept is None:
            repeated = self._count - len(self._hashes)
            return repeated if repeated > TOLERATED * self._count else 0
        inputs = np.concatenate(self._kept)
        inputs = np.nan_to_num(inputs.astype(np.result_type(inputs, np.uint8)), posinf=0, neginf=0)
        found = find_copies(inputs[:, None] if inputs.ndim == 1 else inputs, labels)
        return 0 if found is None else max(1, self._count - int(found.numbers.max()) - 1)


def _rows(batch: Any) -> Array:
    """Returns a batch as an array with a row for each sample. Of several inputs, it takes one."""
    if isinstance(batch, Mapping):
        first = _rows(batch.get("input_ids", next(iter(batch.values()))))
        is_masked = "attention_mask" in batch and "input_ids" in batch
        return first * as_array(batch["attention_mask"]) if is_masked else first
    if isinstance(batch, pd.DataFrame):
        texts = batch.select_dtypes(exclude=["number", "bool"])
        return np.column_stack([_numbers(x, is_text=name in texts) for name, x in batch.items()])
    if sparse.issparse(batch):
        return np.asarray(batch.toarray())
    if isinstance(batch, list) and len({np.shape(row) for row in batch}) > 1:
        return np.array([np.asarray(row).tobytes() for row in batch], object)
    return as_array(batch)


def _numbers(column: "pd.Series[Any]", *, is_text: bool) -> Array:
    if is_text:  # a hash of 24 bits is a number that float32 holds exactly
        column = pd.util.hash_pandas_object(column, index=False) % 2**24
    return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
