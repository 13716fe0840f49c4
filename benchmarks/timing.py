"""Times two pieces of work in turn, so that a drifting machine slows both alike."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

ROUNDS = 5

# Returns the seconds that one piece of work takes.
Timer = Callable[[], float]


def timer(work: Callable[[], object], sync: Callable[[], object] = lambda: None) -> Timer:
    """Repeats the work for at least a tenth of a second, after one call to warm up."""
    work()

    def measure() -> float:
        sync()
        calls, start = 0, time.perf_counter()
        while not calls or time.perf_counter() - start < 0.1:
            work()
            calls += 1
        sync()
        return (time.perf_counter() - start) / calls

    return measure


@dataclass(frozen=True)
class Ratio:
    """The first time over the second: the median and range over rounds."""

    median: float
    low: float
    high: float
    first_s: float
    second_s: float


def ratio(first: Timer, second: Timer, rounds: int = ROUNDS) -> Ratio:
    pairs = [(first(), second()) for _ in range(rounds)]
    ratios = [a / b for a, b in pairs]
    times = (statistics.median(side) for side in zip(*pairs, strict=True))
    return Ratio(statistics.median(ratios), min(ratios), max(ratios), *times)


def report(
    work: str,
    found: Ratio,
    detail: str = "",
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> None:
    target = ""
    if at_least is not None:
        target = f"≥ {at_least:g}: {'met' if found.median >= at_least else 'MISSED'}"
    if at_most is not None:
        target = f"≤ {at_most:g}: {'met' if found.median <= at_most else 'MISSED'}"
    spread = f"{found.median:.3g} ({found.low:.3g} to {found.high:.3g})"
    print(f"| {work} | {spread} | {target} | {detail} |", flush=True)
