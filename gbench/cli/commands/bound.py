"""Computes decoder bounds with no data or training, so any m costs nothing.

The rows go to runs/<name>/results.csv with the measured columns empty. The default name ends
in -bound.

Example: gbench bound decoder=nnms,nbp m=1e4,1e6,1e9"""

from gbench.cli.means import run_and_show
from gbench.runner.planning.plan import plan_sweep


def main(argv: list[str]) -> int:
    return run_and_show(plan_sweep(argv, bounds_only=True))
