"""Where two sweeps lead to different conclusions: opposite verdicts, or a violation in one."""

from collections.abc import Iterator

from gbench.job.columns import violated_in
from gbench.report.analysis.comparison.pair import Pair
from gbench.report.papers import claims_on
from gbench.report.papers.claim import Claim

_OPPOSITES = (
    {"holds", "does not hold"},
    {"violated", "not violated"},
    {"tight in rate", "not tight"},
)


def reversed_verdicts(pair: Pair) -> Iterator[str]:
    """Yields a sentence for each claim on whose truth or tightness two sweeps say the opposite.

    "Too noisy to say" opposes nothing.
    """
    others = {(claim.statement, claim.part): claim for claim in claims_on(pair.second)}
    for claim in claims_on(pair.first):
        if other := others.get((claim.statement, claim.part)):
            for answers in zip(_answers(claim), _answers(other), strict=True):
                if set(answers) in _OPPOSITES:
                    where = f" ({claim.part})" if claim.part else ""
                    yield (
                        f"REVERSED: {claim.statement}{where}: {answers[0]} in {pair.first.name}, "
                        f"but {answers[1]} in {pair.second.name}."
                    )


def _answers(claim: Claim) -> tuple[str, str]:
    return claim.verdict, claim.tightness.partition(":")[0]


def lone_violations(pair: Pair) -> Iterator[str]:
    """Yields a sentence for each bound or certificate that is violated in only one sweep."""
    sweeps = (pair.first, pair.second)
    found = [{name for row in results.rows for name in violated_in(row)} for results in sweeps]
    for results, own, other in zip(sweeps, found, found[::-1], strict=True):
        for name in sorted(own - other):
            yield f"VIOLATED: {name}, in {results.name} only."
