"""What each paper claims, beside what a sweep measured."""

from gbench.report.analysis.results import Results
from gbench.report.papers.claim import Claim
from gbench.report.papers.cnn import cnn_claims
from gbench.report.papers.decoder import decoder_claims


def claims_on(results: Results) -> list[Claim]:
    """Judges every claim, of the task's paper or of our own, that a sweep bears on."""
    return list({"decoder": decoder_claims, "cnn": cnn_claims}[results.task](results))
