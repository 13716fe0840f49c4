"""Runs one job for each sweep point and seed, skipping finished ones."""

from gbench.cli.display import Bars
from gbench.cli.means import OUTPUTS
from gbench.runner.planning.plan import plan_sweep
from gbench.runner.sweeps import run_sweeps


def main(argv: list[str]) -> int:
    return run_sweeps([plan_sweep(argv)], Bars(), OUTPUTS).status
