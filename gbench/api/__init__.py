"""The public functions. The package itself exports them."""

from gbench.api.scoring import NetworkScore, certify, certify_holdout, score_network
from gbench.api.sweeps import load_history, load_job, load_results, run, search

__all__ = [
    "NetworkScore",
    "certify",
    "certify_holdout",
    "load_history",
    "load_job",
    "load_results",
    "run",
    "score_network",
    "search",
]
