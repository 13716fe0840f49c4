"""The verdicts of a report: a line for each claim, in the papers' order."""

from collections.abc import Sequence
from dataclasses import dataclass

from gbench.report.analysis.results import Results
from gbench.report.papers.claim import UNSETTLED, Claim
from gbench.report.text.table import Table
from gbench.store.table import format_csv

PAPERS = {"decoder": "Decoder paper", "cnn": "CNN paper"}
_COLUMNS = ("paper", "figure", "claim", "measured", "verdict", "holds_if", "sweep")
# From the most favourable to the least.
_ORDER = ("holds", "not violated", "too noisy to say", UNSETTLED, "does not hold", "violated")


@dataclass(frozen=True)
class Verdict:
    """A claim, over all the panels of one sweep."""

    paper: str  # the task
    figure: str  # empty for a question of our own
    claim: str
    measured: str
    verdict: str
    holds_if: str
    sweep: str

    @property
    def place(self) -> str:
        return f"{PAPERS[self.paper]}, Figure {self.figure}" if self.figure else "Our question"


def verdicts_on(results: Results, claims: Sequence[Claim]) -> list[Verdict]:
    """Joins the claims that differ only in their panel. The least favourable verdict counts."""
    alike: dict[tuple[str, str], list[Claim]] = {}
    for claim in claims:
        alike.setdefault((claim.figure, claim.statement), []).append(claim)
    return [_joined(results, each) for each in alike.values()]


def _joined(results: Results, claims: Sequence[Claim]) -> Verdict:
    worst = max(claims, key=lambda claim: _ORDER.index(claim.verdict))
    tightness = {claim.tightness for claim in claims}
    verdict = [worst.verdict, worst.tightness if len(tightness) == 1 else "tightness varies"]
    if len({claim.verdict for claim in claims}) > 1:
        verdict[0] += f" at {worst.part}"
    if worst.figure and not worst.is_papers_setting and worst.verdict != UNSETTLED:
        verdict.append("not the paper's setting")
    parts = [
        f"{claim.part}: {claim.measured}" if claim.part else claim.measured for claim in claims
    ]
    return Verdict(
        results.task,
        worst.figure,
        worst.statement,
        ". ".join(parts),
        "; ".join(filter(None, verdict)),
        worst.criterion,
        results.name,
    )


def in_papers_order(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Sorts verdicts by paper and figure, with our own questions last."""
    papers = list(PAPERS)
    return sorted(verdicts, key=lambda v: (not v.figure, papers.index(v.paper), v.figure))


def verdicts_csv(verdicts: Sequence[Verdict]) -> str:
    """Returns the text of verdicts.csv."""
    return format_csv([vars(verdict) for verdict in verdicts], _COLUMNS)


def leading(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Returns the verdicts on each of the papers' figures, from the first sweep that has any."""
    firsts = {verdict.place: verdict.sweep for verdict in reversed(verdicts)}
    return [each for each in verdicts if each.figure and firsts[each.place] == each.sweep]


def verdicts_table(verdicts: Sequence[Verdict]) -> Table:
    """Tabulates the verdicts for tables/. The page has a table of its own, with links."""
    rows = [[v.place, v.claim, v.sweep, v.measured, v.verdict] for v in verdicts]
    headers = ["Figure", "Claim", "Sweep", "Measured [95% interval]", "Verdict"]
    return Table("verdicts", "Claims and their verdicts", headers, rows, keys=3)
