"""The verdicts of a report: a line for each claim, in the papers' order."""

from collections.abc import Sequence
from dataclasses import dataclass

from gbench.report.analysis.results import Results
from gbench.report.papers.claim import UNSETTLED, VERDICTS, Claim
from gbench.report.text.table import Table
from gbench.store.table import format_csv

PAPERS = {"decoder": "Decoder paper", "cnn": "CNN paper"}
_COLUMNS = ("paper", "figure", "claim", "measured", "verdict", "holds_if", "sweep", "sentence")
# Each verdict's heading at the top of a report, and its sentence.
_WORDS = {
    "holds": ("Reproduced", "This holds"),
    "not violated": ("Not violated", "No gap violates this"),
    "does not hold": ("Not reproduced", "This does not hold"),
    "violated": ("Not reproduced", "A gap violates this"),
    "too noisy to say": ("Too noisy to say", "The runs are too noisy to say"),
    UNSETTLED: ("No verdict, since the runs had not settled", "The runs had not settled"),
}
_TIGHTNESS = {
    "tight in rate": "The gap follows this rate.",
    "not tight: it grows more slowly": "The gap grows more slowly than this.",
    "not tight: it grows faster": "Over this range the gap grows faster, from far below the bound.",
    "not tight: it falls more slowly": "The gap falls more slowly than this.",
    "tightness unknown: the mean falls faster": "The mean gap falls faster than this.",
    "tightness varies": "Whether the gap follows this rate varies between the panels.",
    "": "",
}


@dataclass(frozen=True)
class Verdict:
    """The verdict on one claim in one sweep, joined over the settings of its other swept keys."""

    paper: str  # the task
    figure: str  # empty for a question of our own
    claim: str
    measured: str
    verdict: str
    holds_if: str
    sweep: str
    sentence: str  # the verdict in plain words
    heading: str  # under which a summary lists it

    @property
    def place(self) -> str:
        return f"{PAPERS[self.paper]}, Figure {self.figure}" if self.figure else "Our question"


def verdicts_on(results: Results, claims: Sequence[Claim]) -> list[Verdict]:
    """Returns one verdict for each statement and figure among a sweep's claims.

    Of claims that differ only in their `part`, which is the setting of the other swept keys, the
    least favourable verdict counts.
    """
    alike: dict[tuple[str, str], list[Claim]] = {}
    for claim in claims:
        alike.setdefault((claim.figure, claim.statement), []).append(claim)
    return [_joined(results, each) for each in alike.values()]


def _joined(results: Results, claims: Sequence[Claim]) -> Verdict:
    worst = max(claims, key=lambda claim: VERDICTS.index(claim.verdict))
    tightness = {claim.tightness for claim in claims}
    verdict = [worst.verdict, worst.tightness if len(tightness) == 1 else "tightness varies"]
    heading, sentence = _WORDS[worst.verdict]
    if len({claim.verdict for claim in claims}) > 1:
        verdict[0] += f" at {worst.part}"
        sentence += f" at {worst.part}"
    rate = _TIGHTNESS.get(verdict[1], "Noise hides whether the gap follows this rate.")
    sentence = f"{sentence}. {rate}".strip()
    if worst.figure and not worst.is_papers_setting and worst.verdict != UNSETTLED:
        verdict.append("not the paper's setting")
        sentence += " We ran it with other data or another network than the paper's."
        heading += ", at another setting than the paper's"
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
        sentence,
        heading,
    )


def in_papers_order(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Sorts verdicts by paper and figure, with our own questions last."""
    papers = list(PAPERS)
    return sorted(verdicts, key=lambda v: (not v.figure, papers.index(v.paper), v.figure))


def verdicts_csv(verdicts: Sequence[Verdict]) -> str:
    """Returns the text of verdicts.csv."""
    return format_csv([vars(verdict) for verdict in verdicts], _COLUMNS)


def leading(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Returns the verdicts on each of the papers' figures, from the first sweep that has any.

    Our own questions, which have no figure, are left out.
    """
    firsts = {verdict.place: verdict.sweep for verdict in reversed(verdicts)}
    return [each for each in verdicts if each.figure and firsts[each.place] == each.sweep]


def by_heading(verdicts: Sequence[Verdict]) -> dict[str, list[Verdict]]:
    """Sorts verdicts under their headings: what was reproduced, what was not, and then the rest."""
    order = [heading for heading, _ in _WORDS.values()]
    found: dict[str, list[Verdict]] = {}
    for each in sorted(verdicts, key=lambda v: [*map(v.heading.startswith, order)].index(True)):
        found.setdefault(each.heading, []).append(each)
    return found


def verdicts_table(verdicts: Sequence[Verdict]) -> Table:
    """Tabulates the verdicts for tables/. The page lists them beside their figures."""
    rows = [[v.place, v.claim, v.sweep, v.measured, v.sentence] for v in verdicts]
    headers = ["Figure", "Claim", "Sweep", "Measured [95% interval]", "Verdict"]
    return Table("verdicts", "Claims and their verdicts", headers, rows, keys=3)
