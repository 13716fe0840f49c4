"""Runs what a stored sweep still lacks, and makes any lost or damaged file of its jobs again.

The jobs are those that the sweep's folder records, so it works after the store has moved or a
config file has changed. They go to the launcher that the sweep last used, unless you give
launcher=. You may also give device=, threads=, and code.path= or dataset.path= if a file moved.

Example: gbench resume nnms-T launcher=local"""

from gbench.cli.means import run_and_show
from gbench.runner.planning.stored import plan_stored


def main(argv: list[str]) -> int:
    return run_and_show(plan_stored(argv, resuming=True))
