"""Sorts failed frames by their wrong bits and the checks that those leave unsatisfied."""

import numpy as np
from numpy.typing import NDArray
from torch import nn

from gbench.core.files import Arrays, Json
from gbench.decoding.code import Code
from gbench.decoding.frames import Frames
from gbench.decoding.measure import outputs_on

MOST_DRAWN_BITS = 20


def described(decoder: nn.Module, code: Code, failures: Frames, early_stop: bool) -> Arrays:
    """Decodes failed frames, and returns their arrays for failures.npz. All n bits count here.

    "llr", "codewords" and the mask "wrong" are [frames, n]. "wrong_bits" and "unsatisfied_checks"
    count those in each frame. An output of 0 or NaN is wrong.
    """
    # A user's module need not take an empty batch.
    outputs = outputs_on(decoder, code, failures.llr, early_stop) if len(failures) else failures.llr
    wrong = ~(outputs * failures.symbols > 0).numpy()
    return {
        "llr": failures.llr.numpy(),
        "codewords": failures.bits.numpy().astype(np.uint8),
        "wrong": wrong,
        "wrong_bits": wrong.sum(axis=1),
        "unsatisfied_checks": (code.sparse() @ wrong.T % 2).sum(axis=0),
    }


def patterns(code: Code, failures: Arrays) -> list[Json]:
    """Groups failed frames by their numbers of wrong bits and unsatisfied checks, a row a group.

    `failures` is what `described` returns, with each frame's "share" of the FER. A row has its
    group's "frames" and total "share", and the largest share comes first. Its "example" lists one
    frame's wrong bits with their checks, or is None for more than 20 bits.
    """
    counts = np.stack([failures["wrong_bits"], failures["unsatisfied_checks"]], axis=1)
    rows = []
    for bits, checks in np.unique(counts, axis=0).tolist():
        own = np.flatnonzero((counts == (bits, checks)).all(axis=1))
        wrong = failures["wrong"][own[failures["share"][own].argmax()]]
        rows.append(
            {
                "wrong_bits": bits,
                "unsatisfied_checks": checks,
                "share": float(failures["share"][own].sum()),
                "frames": len(own),
                "example": _subgraph(code, wrong) if bits <= MOST_DRAWN_BITS else None,
            }
        )
    return sorted(rows, key=lambda row: -row["share"])


def _subgraph(code: Code, wrong: NDArray[np.bool_]) -> str:
    """Lists each wrong bit with its checks, counted from 1.

    >>> _subgraph(Code.from_matrix([[1, 1, 0], [0, 1, 1]]), np.array([True, True, False]))
    'v1:c1 v2:c1+c2'
    """
    return " ".join(
        f"v{bit + 1}:" + "+".join(f"c{check + 1}" for check in code.check[code.variable == bit])
        for bit in np.flatnonzero(wrong)
    )
