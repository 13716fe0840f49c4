"""Joins the failed frames of a curve's points and jobs, for failures.npz."""

import io
from collections.abc import Sequence

import numpy as np

from gbench.core.files import Arrays


def joined(parts: Sequence[Arrays]) -> Arrays:
    """Joins sets of failed frames, by concatenating the arrays of each name along the frames.

    Arrays [frames, n] of a shorter code are padded with zeros to the largest n.
    """
    n = max(part["llr"].shape[1] for part in parts)

    def filled(array: np.ndarray) -> np.ndarray:
        return array if array.ndim == 1 else np.pad(array, ((0, 0), (0, n - array.shape[1])))

    return {name: np.concatenate([filled(part[name]) for part in parts]) for name in parts[0]}


def as_npz(by_job: dict[str, Arrays]) -> bytes:
    """Returns the bytes of failures.npz, given the arrays of each job's failed frames by its id.

    The jobs' frames are concatenated, and an added array "job_id" says whose each one is.
    """
    parts = [own | {"job_id": np.full(len(own["llr"]), job)} for job, own in by_job.items()]
    content = io.BytesIO()
    np.savez_compressed(content, **joined(parts))  # type: ignore[arg-type]
    return content.getvalue()
