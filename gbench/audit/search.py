"""Raises a case's size until a claim could be contradicted, or the budget ends.

The budget is a list of sizes, each with a fixed number of steps, so it is the same work on every
machine. A larger case is built only if the two before it forecast that a claim comes within reach.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from gbench.audit.attempt import Attempt, Fit, generator_for
from gbench.bounds import DecoderFacts
from gbench.bounds.catalogue import Bound

_OPTIMISM = 1.5  # a larger model may overfit this many times more than its forecast


@dataclass(frozen=True)
class Search:
    """A way to build overfitted models, with the sample counts m at which the audit may try it."""

    name: str
    sizes: tuple[int, ...]  # of m, each the same multiple of the one before
    limits: str  # what else the largest case spends
    fit: Callable[[int, torch.Generator], Fit]

    @property
    def title(self) -> str:
        return f"Search: {self.name}. Budget: m = {self.sizes[-1]:,}, {self.limits}"


def search_attempts(search: Search, bounds: Sequence[Bound], seed: int) -> Iterator[Attempt]:
    """Tests the bounds on the search's models at ever larger m, and yields one attempt for each.

    It is the attempt that broke the bound, or else that at the largest m at which the bound
    applied. A bound that never applied has none. The search ends early once the forecast says that
    no larger size could break a bound.
    """
    found: dict[str, Attempt] = {}
    fits: list[Fit] = []
    for m in search.sizes:
        if not bounds:
            break
        fits.append(search.fit(m, generator_for(seed, f"{search.name}/{m}")))
        left = len(search.sizes) - len(fits) if len(fits) > 1 else 0  # a forecast needs two fits
        ahead = [forecast(fits[-2], fits[-1], steps) for steps in range(1, left + 1)]
        outlook = {bound.name: _outlook(bound, ahead) for bound in bounds}
        for bound in bounds:
            if attempt := _hardest(bound, fits[-1], search.title):
                claims = [] if attempt.is_broken else [claim for claim, _ in outlook[bound.name]]
                found[bound.name] = dataclasses.replace(attempt, forecast=min(claims, default=None))
        bounds = [b for b in bounds if not (b.name in found and found[b.name].is_broken)]
        if ahead and not any(claim < reach for b in bounds for claim, reach in outlook[b.name]):
            break
    yield from found.values()


def _hardest(bound: Bound, fit: Fit, case: str = "") -> Attempt | None:
    """Returns the attempt, among those on each of `fit.facts`, that comes nearest to a break.

    That is the first which breaks the bound, or else that with the least claim. It is None if the
    bound applies to none of them.
    """
    attempts = []
    for presentation, facts in fit.facts.items():
        attempt = Attempt.of(case, bound, fit, presentation)
        if attempt.claimed is not None:
            reached = ", ".join(filter(None, [f"m = {facts.m:,}", fit.size, presentation]))
            attempts.append(dataclasses.replace(attempt, reached=reached))
    # Claims that differ only by rounding are a tie, which the plain presentation wins.
    least = min(attempts, key=lambda attempt: float(f"{attempt.claimed:.6g}"), default=None)
    return next((attempt for attempt in attempts if attempt.is_broken), least)


def _outlook(bound: Bound, ahead: Sequence[Fit]) -> list[tuple[float, float]]:
    """Lists the bound's claim and the largest plausible gap, for each forecast fit in `ahead`.

    Fits to which the bound does not apply are left out.
    """
    attempts = (_hardest(bound, fit) for fit in ahead)
    return [
        (attempt.claimed, min(attempt.ceiling, _OPTIMISM * attempt.attained))
        for attempt in attempts
        if attempt and attempt.claimed is not None
    ]


def forecast(before: Fit, last: Fit, steps: int) -> Fit:
    """Predicts the fit `steps` sizes after `last`, from how each number grew since `before`.

    Each number is taken to be a power of m, and the gap is capped at the true error. The facts are
    carried forward, and not the claims, so a bound may have any form.
    """
    gap = min(_grown(before.gap, last.gap, steps), last.true_error)
    facts = {key: _grown(before.facts[key], each, steps) for key, each in last.facts.items()}
    for key, each in facts.items():
        if isinstance(each, DecoderFacts):
            facts[key] = dataclasses.replace(each, train_error=last.true_error - gap)
    return Fit(facts, gap, last.true_error)


def _grown(before: Any, last: Any, steps: int) -> Any:
    if dataclasses.is_dataclass(last) and not isinstance(last, type):
        names = (field.name for field in dataclasses.fields(last))
        grown = {name: _grown(getattr(before, name), getattr(last, name), steps) for name in names}
        return dataclasses.replace(last, **grown)
    if isinstance(last, tuple):
        return tuple(_grown(*pair, steps) for pair in zip(before, last, strict=True))
    if before == last or not all(isinstance(x, int | float) and x > 0 for x in (before, last)):
        return last
    value = last * (last / before) ** steps
    return round(value) if isinstance(last, int) else value
