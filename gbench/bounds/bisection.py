"""A root finder that never answers below the root, as a library's may and a limit must not."""

from collections.abc import Callable


def upper_root(
    is_beyond: Callable[[float], bool], low: float, absolute: float = 1e-12, relative: float = 0.0
) -> float:
    """Returns the point from `low` to 1 at which `is_beyond` turns true, rounded upward.

    It bisects to within the larger of the `absolute` and `relative` tolerances, and returns 1 if
    `is_beyond` is never true.
    """
    high = 1.0
    while high - low > max(absolute, relative * high):
        middle = (low + high) / 2
        if is_beyond(middle):
            high = middle
        else:
            low = middle
    return high
