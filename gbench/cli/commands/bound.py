"""Computes decoder bounds with no data or training, so any m costs nothing.

The rows go to runs/<name>/results.csv with the measured columns empty. The default name ends
in -bound.

Example: gbench bound decoder=nnms,nbp m=1e4,1e6,1e9"""

from gbench.cli.display import Bars
from gbench.cli.means import OUTPUTS
from gbench.runner.planning.plan import plan_sweep
from gbench.runner.sweeps import run_sweeps


def main(argv: list[str]) -> int:
    return run_sweeps([plan_sweep(argv, bounds_only=True)], Bars(), OUTPUTS).status
