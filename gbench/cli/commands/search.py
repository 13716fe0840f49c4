"""Searches for the settings with the least validation error, and scores the winner once.

Give each searched key its values in one of these forms, in quotes for the shell:

  choice(6,12,24) or 6,12,24      one of these
  range(1,5)                      1, 2, 3 or 4
  interval(0,0.5)                 any number between these; int(interval(1,8)) for whole ones
  tag(log,interval(1e-4,1e-1))    the same, spread evenly in the logarithm

  trials=20          how many settings to try; a larger number continues the search
  validation=0.1     the share of the training samples by which the trials are compared
  certify=holdout    keep the share holdout= from every trial, and certify the winner on it
  certify=fresh      certify the winner on the test samples, or a decoder on new frames

No trial sees the test or the held-out samples. The same command resumes after an interruption.

Example: gbench search cnn=lenet 'train.lr=tag(log,interval(1e-4,1e-1))' certify=holdout"""

from gbench.cli.display import Bars
from gbench.cli.means import OUTPUTS
from gbench.runner.planning.search import plan_search
from gbench.runner.search.loop import run_search


def main(argv: list[str]) -> int:
    return run_search(plan_search(argv), Bars(), OUTPUTS).status
