"""Where in a Tanner graph failures are likely to lie, and which places are alike."""

from collections.abc import Iterator

import numpy as np

from gbench.decoding.code import Code, Indices
from gbench.decoding.floors.trials import Mask

_GREED = (0.5, 3.0)  # the range of the penalty, in nats, for each check that a bit leaves unmet


def growing_sets(
    code: Code, count: int, largest: int, random: np.random.Generator
) -> Iterator[Mask]:
    """Grows `count` random connected sets of bits, and yields their mask [count, n] at each size.

    Sizes go from 1 to `largest`, and each yield is the same array, changed in place. A set prefers
    the bit that leaves fewest checks unmet, so it closes short cycles and takes in columns of low
    weight. Trapping sets and light codewords are of that kind.
    """
    transposed = code.sparse().T.tocsr().astype(np.float32)
    rows, degrees = np.arange(count), code.column_weights.astype(np.float32)
    greed = random.uniform(*_GREED, (count, 1)).astype(np.float32)
    sets, unmet = np.zeros((count, code.n), bool), np.zeros((code.n_checks, count), bool)
    newest = random.choice(code.counted, count)
    for _ in range(min(largest, code.n)):
        sets[rows, newest] = True
        yield sets
        flipped = transposed[newest].tocoo()
        unmet[flipped.col, flipped.row] ^= True
        mended = np.ascontiguousarray((transposed @ unmet.astype(np.float32)).T)
        odds = np.exp(np.clip(greed * (2 * mended - degrees), -60, 60)) * ((mended > 0) & ~sets)
        totals = odds.cumsum(axis=1)
        drawn = (totals <= random.random((count, 1)) * totals[:, -1:]).sum(axis=1)
        newest = np.where(drawn < code.n, drawn, newest)


def rotations(code: Code) -> Indices:
    """Returns [Z, n]: where each bit goes as a quasi-cyclic code's circulants turn by each step.

    Any other code has only the first row, which moves nothing.

    >>> rotations(Code.from_shifts("", np.array([[0, 1]]), 3)).tolist()
    [[0, 1, 2, 3, 4, 5], [1, 2, 0, 4, 5, 3], [2, 0, 1, 5, 3, 4]]
    """
    bits = np.arange(code.n)
    if code.protograph is None:
        return bits[None]
    _, first, block, sizes = np.unique(code.protograph[1], True, True, True)
    steps = np.arange(sizes.max())[:, None]
    turned: Indices = first[block] + (bits - first[block] + steps) % sizes[block]
    return turned
