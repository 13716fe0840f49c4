"""Where an error-rate curve falls to a target, and how far interpolation may be off."""

import itertools
import math
from collections.abc import Sequence

Point = tuple[float, float]  # a position, which rises as the channel gets quieter, and a rate
Span = tuple[float, float]


def crossing_at(points: Sequence[Point], target: float) -> float | None:
    """Returns the x where a curve of (x, y) first falls to the target, taking ln y as linear.

    It is None unless two neighbouring points with y > 0 enclose the target on the way down.

    >>> crossing_at([(1, 1e-1), (2, 1e-2), (4, 1e-4)], 1e-3)
    3.0
    """
    for first, second in itertools.pairwise(sorted(points)):
        if _straddle(first, second, target):
            return round(_on_line(first, second, target), 12)
    return None


def crossing_span(points: Sequence[Point], target: float) -> Span | None:
    """Returns the range of x in which the true curve through the points first falls to the target.

    A curve whose logarithm bends one way lies between the chord of its two points and the lines
    that continue the neighbouring chords. With no neighbour, it may cross anywhere between the two.
    Returns None if the points with y > 0 do not fall through the target.

    >>> crossing_span([(1, 1e-1), (2, 1e-5)], 1e-3)
    (1, 2)
    >>> [round(x, 3) for x in crossing_span([(0, 1), (1, 1e-1), (2, 1e-3), (3, 1e-7)], 1e-2)]
    [1.5, 1.75]
    """
    points = sorted(point for point in points if point[1] > 0)
    for index, (first, second) in enumerate(itertools.pairwise(points)):
        if not _straddle(first, second, target):
            continue
        beside = [points[i : i + 2] for i in (index - 1, index + 1) if 0 <= i < len(points) - 1]
        if not beside:
            return first[0], second[0]
        chord = _on_line(first, second, target)
        # A neighbour that does not fall is as good as level, and so allows the far end.
        lines = (
            _on_line(a, b, target) if a[1] > b[1] else (second if b == first else first)[0]
            for a, b in beside
        )
        offsets = [min(max(x, first[0]), second[0]) - chord for x in lines]
        later = min((x for x in offsets if x >= 0), default=0)
        earlier = max((x for x in offsets if x < 0), default=0)
        return chord + earlier, chord + later
    return None


def _straddle(first: Point, second: Point, target: float) -> bool:
    return first[1] >= target >= second[1] > 0 and first[1] > second[1]


def _on_line(first: Point, second: Point, target: float) -> float:
    (x0, y0), (x1, y1) = first, second
    return x0 + (x1 - x0) * math.log(y0 / target) / math.log(y0 / y1)
