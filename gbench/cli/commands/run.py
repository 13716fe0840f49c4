"""Runs one job for each sweep point and seed, skipping finished ones."""

from gbench.cli.means import run_and_show
from gbench.runner.planning.plan import plan_sweep


def main(argv: list[str]) -> int:
    return run_and_show(plan_sweep(argv))
